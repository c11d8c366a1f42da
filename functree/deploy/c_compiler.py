"""Moved to `exporters/c/compiler.py`; this goes once `shrink` imports from there."""

from functree.exporters.c.compiler import flash_bytes

__all__ = ["flash_bytes"]
