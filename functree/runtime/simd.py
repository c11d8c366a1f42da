"""Vectors for kernels, which numba has no type for: 8 floats, or 16 integers of 32 bits.

Arithmetic, `min` and `max` work lane by lane, and take a plain number for every lane. LLVM maps
them to whatever vector instructions the processor has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

FLOAT_LANES, INT_LANES = 8, 16
Lanes: TypeAlias = Any

_WORD = ir.IntType(32)


class _LanesType(numba.types.Type):  # type: ignore[misc]
    def __init__(self, scalar: Any, vector: Any) -> None:
        super().__init__(f"lanes({scalar})")
        self.scalar, self.vector = scalar, vector

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, type(self.scalar)) else None


_FLOATS = _LanesType(numba.float64, ir.VectorType(ir.DoubleType(), FLOAT_LANES))
_INTS = _LanesType(numba.int32, ir.VectorType(_WORD, INT_LANES))
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _spread(context: Any, builder: Any, source: Any, lanes: Any, value: Any) -> Any:
    value = context.cast(builder, value, source, lanes.scalar)
    first = builder.insert_element(lanes.vector(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, lanes.vector.count)(None))


for _source in (numba.types.Number, numba.types.IntegerLiteral):
    lower_cast(_source, _LanesType)(_spread)


def _define(lanes: _LanesType, function: Any, emit: Callable[..., Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return lanes(lanes, lanes) if lanes in (a, b) else None

    type_callable(function)(lambda _: typer)
    lower_builtin(function, lanes, lanes)(lambda _, builder, __, both: emit(builder, *both))


def _either(compare: Callable[..., Any], sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(compare(builder, sign, a, b), a, b)


_define(_FLOATS, operator.add, ir.IRBuilder.fadd)
_define(_FLOATS, operator.sub, ir.IRBuilder.fsub)
_define(_FLOATS, operator.mul, ir.IRBuilder.fmul)
_define(_FLOATS, operator.truediv, ir.IRBuilder.fdiv)
_define(_FLOATS, min, _either(ir.IRBuilder.fcmp_ordered, "<"))
_define(_FLOATS, max, _either(ir.IRBuilder.fcmp_ordered, ">"))
_define(_INTS, operator.add, ir.IRBuilder.add)
_define(_INTS, operator.sub, ir.IRBuilder.sub)
_define(_INTS, operator.mul, ir.IRBuilder.mul)
_define(_INTS, operator.rshift, ir.IRBuilder.ashr)
_define(_INTS, operator.lshift, ir.IRBuilder.shl)
_define(_INTS, operator.and_, ir.IRBuilder.and_)
_define(_INTS, min, _either(ir.IRBuilder.icmp_signed, "<"))
_define(_INTS, max, _either(ir.IRBuilder.icmp_signed, ">"))


def _if_at_most(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", *arguments[:2]), *arguments[2:])

    return _FLOATS(*[_FLOATS] * 4), emit


def _lanes_of(buffer: Any) -> _LanesType:
    return {numba.float64: _FLOATS, numba.int32: _INTS, numba.uint32: _INTS}[buffer.dtype]


def _address(context: Any, builder: Any, buffer: Any, arguments: Any, vector: Any = None) -> Any:
    array, at = context.make_array(buffer)(context, builder, arguments[0]), arguments[1]
    vector = vector or _lanes_of(buffer).vector
    if numba.config.BOUNDSCHECK:
        last = builder.add(at, at.type(vector.count - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())


def _load(typing: Any, buffer: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, buffer, arguments), align=4)

    return _lanes_of(buffer)(buffer, numba.intp), emit


def _load_as_floats(typing: Any, buffer: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, buffer, arguments, ir.VectorType(_WORD, FLOAT_LANES))
        return builder.sitofp(builder.load(address, align=4), _FLOATS.vector)

    return _FLOATS(buffer, numba.intp), emit


def _store(typing: Any, buffer: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, buffer, arguments), align=4)

    return numba.void(buffer, numba.intp, _lanes_of(buffer)), emit


def _add_four(typing: Any, sums: Any, at: Any, amounts: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.DoubleType(), 4)
        to = _address(context, builder, sums, arguments, four)
        more = builder.load(_address(context, builder, amounts, arguments[2:], four), align=4)
        builder.store(builder.fadd(builder.load(to, align=4), more), to, align=4)

    return numba.void(sums, numba.intp, amounts, numba.intp), emit


# In each lane, the third argument if the first is at most the second, and else the fourth.
if_at_most: Callable[[Lanes, Lanes, Lanes, Lanes], Lanes] = intrinsic(_if_at_most)
# The lanes from `at` on in a contiguous array of any shape, counted as if it were flat.
load: Callable[[Any, int], Lanes] = intrinsic(_load)
load_as_floats: Callable[[Any, int], Lanes] = intrinsic(_load_as_floats)  # from 32-bit integers
store: Callable[[Any, int, Lanes], None] = intrinsic(_store)
# sums[at : at + 4] += amounts[start : start + 4]
add_four: Callable[[Any, int, Any, int], None] = intrinsic(_add_four)
