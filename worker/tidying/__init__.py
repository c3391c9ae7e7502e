"""Removals and the time limit on photos, which change both the database and the bucket."""
