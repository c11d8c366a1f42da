"""Eight floats that a kernel computes with at once, which numba has no type for.

`+`, `-`, `*`, `/`, `min` and `max` work lane by lane, and take a plain float for all eight.
LLVM maps them to whatever vector instructions the processor has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

from functree.compiled import Floats

LANES = 8
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_WORD = ir.IntType(32)


class _LanesType(numba.types.Type):  # type: ignore[misc]
    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if other == numba.float64 else None


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _spread(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, LANES)(None))


lower_cast(numba.float64, _LANES)(_spread)


def _define(function: Any, emit: Callable[..., Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _LANES(_LANES, _LANES) if _LANES in (a, b) else None

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _LANES, _LANES)(lambda _, builder, __, both: emit(builder, *both))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _if_at_most(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", *arguments[:2]), *arguments[2:])

    return _LANES(*[_LANES] * 4), emit


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _load(typing: Any, buffer: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(buffer, numba.intp), emit


def _store(typing: Any, buffer: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return numba.void(buffer, numba.intp, _LANES), emit


# In each lane, the third argument if the first is at most the second, and else the fourth.
if_at_most: Callable[[Lanes, Lanes, Lanes, Lanes], Lanes] = intrinsic(_if_at_most)
# `buffer[at : at + LANES]`, read or written with no check of its bounds.
load: Callable[[Floats, int], Lanes] = intrinsic(_load)
store: Callable[[Floats, int, Lanes], None] = intrinsic(_store)
