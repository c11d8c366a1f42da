"""Other libraries' trained models as functree models."""
