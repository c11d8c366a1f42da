"""Verifying an export, and shrinking a model to a byte budget."""
