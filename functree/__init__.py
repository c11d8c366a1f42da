"""Decision trees as immutable values. The public names are listed in `__init__.pyi`."""

import importlib
import sys
import types

import lazy_loader

# Names load on first use, so that a command pays only for what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# lazy_loader stops the `predict` subpackage from hiding the function by changing this module's
# class, which cloudpickle, and so Dask, cannot pickle. Only the first import needs stopping.
importlib.import_module("functree.predict")
sys.modules[__name__].__class__ = types.ModuleType
