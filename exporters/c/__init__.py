"""Freestanding C99."""
