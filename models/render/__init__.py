"""Synthetic leaves and scenes with exact labels, for training and for the demo."""
