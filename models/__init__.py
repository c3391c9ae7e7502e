"""Pixels in, findings out: decoding, networks, pipeline, training and evaluation."""
