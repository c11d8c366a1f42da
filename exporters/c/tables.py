"""Columns of unsigned integers as the smallest constant C arrays, and the code that reads them.

A column loses the low zero bits and the offset that its values share, so a constant one takes no
room. What is left is packed into records of whole bytes, or has an array of its own, or is pooled:
each distinct value is stored once, and the record holds its index. A flag that would add a byte to
every record goes in a bitmap. In a tight table, so do all the bits past the last whole byte.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, permutations, product
from typing import Any, Literal, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

Column: TypeAlias = NDArray[np.uint64]
Storage: TypeAlias = Literal["packed", "own", "pooled", "bitmap"]

# Roughly the bytes of code that it takes to read one more array, to read one more byte of a record,
# and to join that byte to a field's others.
_ARRAY_COST, _BYTE_COST, _JOIN_COST = 10, 3, 12


@frozen
class Code:
    """C text, with `@` for the model's prefix and `$` for that in capitals; its tables' bytes."""

    text: str = ""
    bytes: int = 0

    def __add__(self, other: "Code | str") -> "Code":
        if isinstance(other, str):
            return Code(self.text + other, self.bytes)
        return Code(self.text + other.text, self.bytes + other.bytes)


@frozen
class Table:
    """The arrays, the statements that load one row, and how to read each column after those."""

    code: Code
    statements: tuple[str, ...]
    read: Mapping[str, str]

    def load(self, depth: int) -> str:
        """The statements as whole lines, for a block nested `depth` deep."""
        return "".join(f"\n{'    ' * depth}{statement}" for statement in self.statements)


@frozen(eq=False)
class _Narrowed:
    """The column is `(values << shift) + offset`, and `values` is `pool[places]`."""

    values: Column
    shift: int
    offset: int
    type: str
    pool: Column
    places: Column

    @property
    def width(self) -> int:
        return int(self.pool[-1]).bit_length()


def word_bits(bits: int) -> int:
    """The width of the narrowest C integer with at least this many bits."""
    return next(width for width in (8, 16, 32, 64) if bits <= width)


def fast_type(greatest: int) -> str:
    """The unsigned type that holds up to `greatest` with the least code on any core."""
    return f"uint_fast{word_bits(greatest.bit_length())}_t"


def signed_type(magnitude: int) -> str:
    """The same for a signed type, which holds this and its negative."""
    return fast_type(2 * magnitude)[1:]


def array(name: str, values: NDArray[Any]) -> Code:
    """A constant array of one or two dimensions, of the narrowest type that holds the values."""
    bits = word_bits(int(values.max()).bit_length())
    cells = str(values.tolist())[1:-1].replace("[", "{").replace("]", "}")
    if bits > 16:
        items = [f"{value:#x}u" for value in values.tolist()]
    else:
        items = cells.replace(", {", "\n{").split("\n") if values.ndim > 1 else cells.split(", ")
    step = max(1, 94 // (max(map(len, items)) + 2))
    lines = ",\n    ".join(", ".join(items[i : i + step]) for i in range(0, len(items), step))
    shape = "".join(f"[{length}]" for length in values.shape)
    text = f"static const uint{bits}_t {name}{shape} $_FLASH({name}) = {{\n    {lines}\n}};\n"
    return Code(text, values.size * bits // 8)


def bitmap(name: str, flags: NDArray[np.bool_]) -> Code:
    return array(name, np.packbits(flags, bitorder="little"))


def bit_of(name: str, index: str) -> str:
    return f"((unsigned)$_READ8({name}, {index} >> 3) >> ({index} & 7) & 1u)"


def table(
    name: str, row: str, columns: Mapping[str, Sequence[int] | NDArray[Any]], *, tight: bool = False
) -> Table:
    """Store columns of equal length under `name`, to be read at the C variable `row`.

    The last word of `name` starts the name of each local variable that the loading declares.
    """
    narrowed = {key: _narrow(np.asarray(column, np.uint64)) for key, column in columns.items()}
    varying = {key: column for key, column in narrowed.items() if column.width}
    storages = dict(zip(varying, _cheapest(list(varying.values()), tight), strict=True))
    fields = {
        key: column.places if storages[key] == "pooled" else column.values
        for key, column in varying.items()
        if storages[key] in ("packed", "pooled")
    }
    records = _records(name, row, fields, tight)
    code, statements = records.code, list(records.statements)
    read = {key: f"{column.offset}u" for key, column in narrowed.items()}
    for key, column in varying.items():
        own, reader = f"{name}_{key}", f"$_READ{word_bits(column.width)}"
        match storages[key]:
            case "packed":
                stored = records.read[key]
            case "pooled":
                code += array(own, column.pool)
                stored = f"{reader}({own}, {records.read[key]})"
            case "own":
                code += array(own, column.values)
                stored = f"{reader}({own}, {row})"
            case "bitmap":
                code += bitmap(own, column.values > 0)
                stored = bit_of(own, row)
        read[key] = f"{_local(name)}_{key}"
        statements.append(f"{column.type} {read[key]} = {_widened(column, stored)};")
    return Table(code, tuple(statements), read)


def _local(name: str) -> str:
    return name.rpartition("_")[2]


def _narrow(column: Column) -> _Narrowed:
    least, greatest = int(column.min()), int(column.max())
    differing = int(np.bitwise_or.reduce(column - np.uint64(least)))
    shift = max((differing & -differing).bit_length() - 1, 0)
    offset = least
    if (greatest >> shift).bit_length() == (greatest - least >> shift).bit_length():
        offset %= 1 << shift
    values = column - np.uint64(offset) >> np.uint64(shift)
    pool, places = np.unique(values, return_inverse=True)
    return _Narrowed(values, shift, offset, fast_type(greatest), pool, places.astype(np.uint64))


def _widened(column: _Narrowed, stored: str) -> str:
    if column.shift:
        stored = f"(({column.type})(({column.type}){stored} << {column.shift}))"
    if column.offset:
        stored = f"(({column.type}){stored} + {column.offset:#x}u)"
    return f"({column.type}){stored}"


def _cheapest(columns: list[_Narrowed], tight: bool) -> tuple[Storage, ...]:
    rows = len(columns[0].values) if columns else 0

    def choices(column: _Narrowed) -> list[tuple[Storage, int, int]]:
        """Each storage, with the bits that it puts in a record and the bytes that it adds."""
        if column.width == 1:
            return [("packed", 1, 0), ("bitmap", 0, rows // 8 + 2 * _ARRAY_COST)]
        word, distinct = word_bits(column.width) // 8, len(column.pool)
        return [
            ("packed", column.width, (column.width - 1) // 8 * _JOIN_COST),
            ("own", 0, rows * word + _ARRAY_COST),
            ("pooled", (distinct - 1).bit_length(), distinct * word + _ARRAY_COST + _BYTE_COST),
        ]

    def cost(plan: tuple[tuple[Storage, int, int], ...]) -> float:
        width = sum(bits for _, bits, _ in plan)
        record = width / 8 if tight else -(-width // 8)
        return (rows + _BYTE_COST) * record + sum(extra for _, _, extra in plan)

    return tuple(storage for storage, _, _ in min(product(*map(choices, columns)), key=cost))


def _records(name: str, row: str, fields: dict[str, Column], tight: bool) -> Table:
    """Fields side by side in a few bytes a row, in the order that takes least code to read."""
    if not fields:
        return Table(Code(), (), {})
    widths = {key: int(values.max()).bit_length() for key, values in fields.items()}

    def starts(order: Sequence[str]) -> dict[str, int]:
        return dict(zip(order, accumulate((widths[key] for key in order), initial=0), strict=False))

    def reading_cost(order: Sequence[str]) -> int:
        # Each byte touched costs most; then a shift, which a one-bit flag does without.
        return sum(
            3 * ((start % 8 + widths[key] - 1) // 8) + (start % 8 > 0 and widths[key] > 1)
            for key, start in starts(order).items()
        )

    total, own = sum(widths.values()), _local(name)
    records = np.zeros((len(next(iter(fields.values()))), -(-total // 8)), np.uint8)
    reads = {}
    for key, start in starts(min(permutations(widths), key=reading_cost)).items():
        end, kind = start + widths[key], fast_type((1 << widths[key]) - 1)
        parts = []
        for byte in range(start // 8, (end + 7) // 8):
            if (place := 8 * byte - start) < 0:
                records[:, byte] |= (fields[key] << np.uint64(-place)).astype(np.uint8)
                parts.append(f"({kind})({own}{byte} >> {-place})")
            else:
                records[:, byte] |= (fields[key] >> np.uint64(place)).astype(np.uint8)
                parts.append(f"({kind}){own}{byte} << {place}" if place else f"{own}{byte}")
        reads[key] = f"({kind})({' | '.join(parts)})" if len(parts) > 1 else parts[0]
        if end % 8 and end < total:
            reads[key] = f"({reads[key]} & {(1 << widths[key]) - 1:#x}u)"
    whole = total // 8 if tight else records.shape[1]
    code, loads = Code(), []
    if whole:
        code = array(name, records[:, :whole])
        loads = [f"$_PLACE {own} = $_ROW({name}, {row});"]
        loads += [f"uint8_t {own}{i} = $_BYTE({own} + {i});" for i in range(whole)]
    if whole < records.shape[1]:
        odd, value = _odd_bits(f"{name}_odd", row, records[:, whole], total % 8)
        code += odd
        loads.append(f"uint8_t {own}{whole} = (uint8_t)({value});")
    return Table(code, tuple(loads), reads)


def _odd_bits(name: str, row: str, values: NDArray[np.uint8], width: int) -> tuple[Code, str]:
    """Numbers of under 8 bits end to end, and the C that reads one."""
    bits = np.unpackbits(values[:, None], axis=1, count=width, bitorder="little").ravel()
    at = f"({fast_type(len(bits))}){row} * {width}u"
    stored = f"(unsigned)$_READ8({name}, {at} / 8u)"
    if 8 % width:  # one may reach into the next byte
        bits = np.pad(bits, (0, 8))
        stored = f"({stored} | (unsigned)$_READ8({name}, {at} / 8u + 1u) << 8)"
    return bitmap(name, bits > 0), f"{stored} >> {at} % 8u & {2**width - 1}u"
