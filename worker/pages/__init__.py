"""The live pages of `leafscout serve` and `leafscout open`."""
