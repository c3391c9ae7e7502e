"""Adapts a bundle to a farm's reviewed leaves, without training any network."""
