"""Checks of everything that kernels and exporters trust about a model."""
