"""Exact questions about any model: cheap arguments first, and then a solver."""
