"""The four kinds of compiled function, and the types that their annotations stand for.

kernel    called from Python      compiled and cached on its own
part      called from kernels     compiled and cached on its own
inner     called from kernels     compiled into each caller
inlined   called from kernels     compiled into each place that calls it
"""

from __future__ import annotations

import ctypes
import inspect
from collections.abc import Callable
from functools import cache, wraps
from itertools import product
from typing import Annotated, Any, TypeAlias, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, register_jitable
from numpy.typing import NDArray

from functree.runtime.references import Reference
from functree.runtime.threads import stop_if_abandoned
from functree.runtime.units import OPTIONS, InnerCompiler, unit

Function = TypeVar("Function", bound=Callable[..., Any])


def array_of(dtype: Any, dimensions: int = 1, *, readonly: bool = False) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=readonly)


def record_of(dtype: Any) -> Any:
    return numba.from_dtype(dtype)


Ints: TypeAlias = Annotated[NDArray[np.int32], array_of(np.int32)]
Floats: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64)]
Grid: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64, 2)]
ConstInts: TypeAlias = Annotated[NDArray[np.int32], array_of(np.int32, readonly=True)]
ConstLongs: TypeAlias = Annotated[NDArray[np.int64], array_of(np.int64, readonly=True)]
ConstFloats: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64, readonly=True)]
# The user's own array, as it is: either float type, in any memory order.
Matrix: TypeAlias = Annotated[
    NDArray[Any],
    numba.types.Array(numba.float32, 2, "A", readonly=True, aligned=False),
    numba.types.Array(numba.float64, 2, "A", readonly=True, aligned=False),
]
Sortable: TypeAlias = Annotated[NDArray[np.uint64], array_of(np.uint64)]
Seed: TypeAlias = Annotated[Any, numba.uint64]
# One element of a structured array, whose fields kernels read and write as attributes.
Record: TypeAlias = Any

# An unsigned index spares numba's test for counting from the end.
unsigned: Callable[[Any], int] = cast(Any, np.uint64)
signed: Callable[[Any], int] = cast(Any, np.int64)
low_half: Callable[[Any], int] = cast(Any, np.uint32)
as_float32: Callable[[Any], Any] = cast(Any, np.float32)

# For each kernel and part, what compiles it: for every type that it takes, without what it calls.
builders: dict[Callable[..., Any], Callable[[], object]] = {}
_needed_parts: set[Callable[..., Any]] = set()


def inner(function: Function, **options: bool) -> Function:
    """A function that only kernels call."""
    return cast(
        Function, register_jitable(pipeline_class=InnerCompiler, **OPTIONS, **options)(function)
    )


def inlined(function: Function) -> Function:
    """An inner function that is part of its callers' hot loops."""
    return inner(function, forceinline=True)


def kernel(function: Function) -> Function:
    """A function that Python calls. It is loaded or compiled by its first call on each type."""

    @cache
    def choices() -> tuple[list[int], list[list[Any]]]:
        """The arguments that may have several types, and each variant's element types for them."""
        every = _signatures(function)
        varying = [i for i, kinds in enumerate(zip(*every, strict=True)) if len(set(kinds)) > 1]
        return varying, [[np.dtype(kinds[i].dtype.name) for i in varying] for kinds in every]

    @cache
    def built(variant: int) -> Any:
        return unit(function, _signatures(function)[variant], variant)

    @cache
    def compiled(variant: int = 0) -> Any:
        for callee in parts_of(function):
            builders[callee]()
        return built(variant)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        varying, variants = choices()
        variant = variants.index([arguments[i].dtype for i in varying]) if varying else 0
        result = compiled(variant)(*arguments)
        stop_if_abandoned()  # after, since a kernel that notices leaves its work half done
        return result

    vars(call)["compiled"] = compiled
    builders[call] = lambda: list(map(built, range(len(choices()[1]))))
    return cast(Function, call)


def unchecked(call: Function) -> Function:
    """A kernel of one signature, without the microseconds that checking its arguments takes."""
    (overload,) = vars(call)["compiled"]().overloads.values()
    return cast(Function, overload.entry_point)


def part(function: Function) -> Function:
    """A large inner function. Its callers share one copy, and two processes can share the work."""
    _needed_parts.add(function)
    return optional_part(function)


def optional_part(function: Function) -> Function:
    """A part that only some tables or learners need, and that Python must first `link`."""
    (kinds,) = _signatures(function)
    arguments = [Reference(kind) if hasattr(kind, "instance_class") else kind for kind in kinds]
    signature = _numba_types(get_type_hints(function)["return"])[0](*arguments)
    # Callers find it through a named pointer, since a cached caller cannot hold its address.
    name, pointer = f"{function.__module__}.{function.__name__}", ctypes.c_void_p()
    binding.add_symbol(name, ctypes.addressof(pointer))

    @cache
    def built() -> Any:
        dispatcher = unit(function, signature, no_cpython_wrapper=True)
        (made,) = dispatcher.overloads.values()
        pointer.value = made.library.get_pointer_to_function(made.fndesc.llvm_func_name)
        return dispatcher

    typing = templates.make_concrete_template(name, function, [signature])
    templates.infer_global(function, numba.types.Function(typing))

    @lower_builtin(function, *arguments)  # type: ignore[untyped-decorator]
    def _call(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention, returns = context.call_conv, signature.return_type
        kind = convention.get_function_type(returns, arguments).as_pointer()
        named = builder.module.globals.get(name) or ir.GlobalVariable(builder.module, kind, name)
        callee = builder.load(named)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, callee)):
            convention.return_user_exc(builder, RuntimeError, (f"{name} is not linked",))
        status, result = convention.call_function(builder, callee, returns, arguments, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    builders[function] = built
    return function


@cache
def link(function: Callable[..., Any]) -> None:
    """Make a part ready to be called."""
    for callee in (*parts_of(function), function):
        builders[callee]()


def parts_of(function: Callable[..., Any]) -> list[Callable[..., Any]]:
    """The parts that a function calls, however indirectly, other than through optional ones."""
    found = [inspect.unwrap(function)]
    for caller in found:
        for callee in map(caller.__globals__.get, caller.__code__.co_names):
            if inspect.isfunction(callee) and callee not in found:
                found += [callee] * (callee in _needed_parts or callee not in builders)
    return [callee for callee in found[1:] if callee in _needed_parts]


def _signatures(function: Callable[..., Any]) -> list[tuple[Any, ...]]:
    hints = get_type_hints(function, include_extras=True)
    return list(product(*(_numba_types(hints[x]) for x in inspect.signature(function).parameters)))


@cache
def _numba_types(hint: Any) -> tuple[Any, ...]:
    if hint in (int, float, bool, type(None)):
        return (numba.typeof(hint()),)
    if get_origin(hint) is tuple:
        return (numba.types.BaseTuple.from_types([_numba_types(f)[0] for f in get_args(hint)]),)
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return (numba.types.BaseTuple.from_types([_numba_types(f)[0] for f in fields], hint),)
    return tuple(hint.__metadata__)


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
