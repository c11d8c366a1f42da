"""Decision trees as immutable values. The public names are listed in `__init__.pyi`."""

import lazy_loader

# Names load on first use, so that a command pays only for what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
