"""SQL expressions."""
