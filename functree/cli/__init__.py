"""The functree command."""
