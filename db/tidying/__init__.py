"""Renames, merges and removes fields, deletes photos, and accounts for the copies of photos."""
