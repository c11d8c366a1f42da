"""Decision trees as immutable values. The public names are listed in `__init__.pyi`."""

import os

import lazy_loader

# Names load on first use, so that a command pays only for what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# In a clone, `exporters` is a link to the folder beside this one. Git for Windows makes it a file.
if os.path.isfile(os.path.join(__path__[0], "exporters")):
    __path__.append(os.path.dirname(__path__[0]))
