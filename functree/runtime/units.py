"""Turning one function into machine code: once, for given types, and cached on disk."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import caching, codegen, compiler, event
from numba.core.compiler_lock import global_compiler_lock

from functree.errors import FunctreeError
from functree.runtime.collector import collector_paused

_IMPORT = r"(?m)^from (functree\S*) import (\([^)]*|.*)"
# Kernels allocate nothing, so they can do without reference counts (`_nrt`).
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _ForLinking(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised only as part of a kernel.

    Left alone, numba optimises each function and makes machine code of it once for every caller
    above it, which triples the wait after installing.
    """

    _finalized: bool

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy
        self._finalized = False
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _ForRunning(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised once. numba's earlier rounds are for reference counts."""

    _optimize_functions = _ForLinking._optimize_functions

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class InnerCompiler(compiler.Compiler):  # type: ignore[misc]
    library: Any = _ForLinking

    def define_pipelines(self) -> Any:
        self.state.library = self.library(
            self.state.targetctx.codegen(), self.state.func_id.func_qualname
        )
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _UnitCompiler(InnerCompiler):
    library = _ForRunning


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache that is damaged, or cannot be written, costs a compilation and nothing else."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


def unit(function: Callable[..., Any], signature: Any, variant: int = 0, **options: bool) -> Any:
    """A dispatcher that holds `function` for this signature alone, loaded or else compiled."""
    if numba.config.DISABLE_JIT:
        raise FunctreeError("functree's kernels must be compiled: unset NUMBA_DISABLE_JIT")
    with _settings(), event.install_listener("numba:compile", _Announcer()):
        cached = _cache_of(function, variant)
        dispatcher = numba.njit(function, pipeline_class=_UnitCompiler, **OPTIONS, **options)
        dispatcher._cache = cached or dispatcher._cache
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def awaits_caching(function: Callable[..., Any]) -> bool:
    """Whether a function has a place in the cache, and nothing there yet."""
    with global_compiler_lock, contextlib.suppress(Exception):
        cached = _cache_of(inspect.unwrap(function), 0)
        return cached is not None and not cached._cache_file._load_index()
    return False


def _cache_of(function: Callable[..., Any], variant: int) -> _Cache | None:
    # numba's cache misses edits to a callee in another file, so the name carries them. Each
    # variant has its own files, which two processes could otherwise mix up.
    function.__qualname__ = f"{function.__name__}_{variant}_{_checksum(function.__module__)}"
    try:
        return _Cache(function)
    except RuntimeError:  # nowhere to write: compile in every process
        return None


@contextlib.contextmanager
def _settings() -> Iterator[None]:
    """LLVM's settings while a kernel compiles. They affect speed alone.

    It must not turn `min` and `max` into branches, which data makes unpredictable. Most loops here
    are too short to gain from unrolling, which would add a third to the time to compile.
    """
    with global_compiler_lock, collector_paused():
        binding.set_option("", "-x86-cmov-converter=false")
        binding.set_option("", "-unroll-runtime=false")
        try:
            yield
        finally:
            binding.set_option("", "-x86-cmov-converter=true")
            binding.set_option("", "-unroll-runtime=true")


@cache
def _checksum(module: str) -> str:
    """A digest of a module's source, and of every functree module that it imports."""
    found = [module]
    for name in found:
        found += [other for other in _imports(name) if other not in found]
    return f"{zlib.crc32(b''.join(map(_source, found))):08x}"


@cache
def _imports(module: str) -> list[str]:
    """A name that is imported may be a module, as in `from functree.arrays import flat`."""
    named = []
    for source, names in re.findall(_IMPORT, _source(module).decode()):
        named += [source, *(f"{source}.{name}" for name in re.findall(r"\w+", names))]
    return [name for name in dict.fromkeys(named) if name in sys.modules]


@cache
def _source(module: str) -> bytes:
    return Path(inspect.getfile(sys.modules[module])).read_bytes()


@cache
def _announce() -> None:
    print("functree: compiling its kernels, which happens once after installing", file=sys.stderr)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass
