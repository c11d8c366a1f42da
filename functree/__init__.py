"""Decision trees as immutable values. The public names are listed in `__init__.pyi`."""

import importlib

import lazy_loader

# Names load on first use, so that a command pays only for what it runs.
_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Python binds a subpackage to its name at its first import. Get that over with, so that
# `functree.predict` is always the function.
importlib.import_module("functree.predict")
del globals()["predict"]


def __getattr__(name: str) -> object:
    value = globals()[name] = _find(name)
    return value
