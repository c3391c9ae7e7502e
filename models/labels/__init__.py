"""Reads a user's own labelled photos, as annotation tools export them."""
