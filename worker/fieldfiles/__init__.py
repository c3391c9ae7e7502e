"""Reads field boundaries and camera lists as mapping programs and spreadsheets save them."""
