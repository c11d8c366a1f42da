"""How kernels are compiled: once, for the types in their annotations, and cached on disk."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import cache, wraps
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_type_hints

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import caching, cgutils, codegen, compiler, event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from functree.errors import FunctreeError
from functree.runtime.collector import collector_paused
from functree.runtime.threads import stop_if_abandoned

Function = TypeVar("Function", bound=Callable[..., Any])


def array_of(dtype: Any, dimensions: int = 1, *, readonly: bool = False) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=readonly)


Ints: TypeAlias = Annotated[NDArray[np.int32], array_of(np.int32)]
Floats: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64)]
ConstInts: TypeAlias = Annotated[NDArray[np.int32], array_of(np.int32, readonly=True)]
ConstLongs: TypeAlias = Annotated[NDArray[np.int64], array_of(np.int64, readonly=True)]
ConstFloats: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64, readonly=True)]
# The user's own array, as it is: either float type, in any memory order.
Matrix: TypeAlias = Annotated[
    NDArray[Any],
    numba.types.Array(numba.float32, 2, "A", readonly=True, aligned=False),
    numba.types.Array(numba.float64, 2, "A", readonly=True, aligned=False),
]
# One element of a structured array, whose fields kernels read and write as attributes.
Record: TypeAlias = Any

# An unsigned index spares numba's test for counting from the end.
unsigned: Callable[[Any], int] = cast(Any, np.uint64)
signed: Callable[[Any], int] = cast(Any, np.int64)
low_half: Callable[[Any], int] = cast(Any, np.uint32)
as_float32: Callable[[Any], Any] = cast(Any, np.float32)

_IMPORT = r"(?m)^from (functree\S*) import (\([^)]*|.*)"
# Kernels allocate nothing, so they can do without reference counts (`_nrt`).
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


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


class _InnerCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _ForLinking(
            self.state.targetctx.codegen(), self.state.func_id.func_qualname
        )
        return super().define_pipelines()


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


def inner(function: Function, **options: bool) -> Function:
    """A function that only kernels call."""
    return cast(
        Function, register_jitable(pipeline_class=_InnerCompiler, **_OPTIONS, **options)(function)
    )


def inlined(function: Function) -> Function:
    """An inner function that is part of its callers' hot loops."""
    return inner(function, forceinline=True)


def kernel(function: Function) -> Function:
    """A function that Python calls. Its first call loads or compiles every type it takes."""

    @cache
    def compiled() -> Any:
        if numba.config.DISABLE_JIT:
            raise FunctreeError("functree's kernels must be compiled: unset NUMBA_DISABLE_JIT")
        # numba's cache misses edits to a callee in another file, so the name carries them.
        function.__qualname__ = f"{function.__name__}_{_checksum(function.__module__)}"
        dispatcher = numba.njit(function, **_OPTIONS)
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
            dispatcher._cache = _Cache(function)
        hints = get_type_hints(function, include_extras=True)
        choices = [_numba_types(hints[name]) for name in inspect.signature(function).parameters]
        with event.install_listener("numba:compile", _Announcer()), _settings():
            for signature in product(*choices):
                dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    @wraps(function)
    def call(*arguments: Any) -> Any:
        result = compiled()(*arguments)
        stop_if_abandoned()  # after, since a kernel that notices leaves its work half done
        return result

    vars(call)["compiled"] = compiled
    return cast(Function, call)


def unchecked(call: Function) -> Function:
    """A kernel of one signature, without the microseconds that checking its arguments takes."""
    (overload,) = vars(call)["compiled"]().overloads.values()
    return cast(Function, overload.entry_point)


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


def _numba_types(hint: Any) -> tuple[Any, ...]:
    if hint in (int, float, bool):
        return (numba.typeof(hint()),)
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return (numba.types.BaseTuple.from_types([_numba_types(f)[0] for f in fields], hint),)
    return tuple(hint.__metadata__)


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


def _prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(matrix)(context, builder, arguments[0])
        cell = cgutils.get_item_pointer(context, builder, matrix, array, arguments[1:])
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(cell, cgutils.voidptr_t), word(0), word(3), word(1)])

    return numba.void(matrix, numba.intp, numba.intp), emit


# Ask for matrix[row, column] to be brought into the cache.
prefetch: Callable[[Any, int, int], None] = intrinsic(_prefetch)
