"""Turns a video into the few sharp frames that cover what it shows."""
