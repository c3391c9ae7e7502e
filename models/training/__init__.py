"""Makes a bundle from labelled photos."""
