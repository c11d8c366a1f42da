"""The part of a Python export that turns a row into the values that its trees compare."""

from __future__ import annotations

import inspect
import re
from functools import cache

from functree.data import values
from functree.data.dates import date_scale
from functree.data.matching import needed_features
from functree.exporters.python_text import listed
from functree.model import Model
from functree.schema import Feature

READ = '''
def read(row):
    """The values that the trees compare, by name."""
    if hasattr(row, "keys"):
        cells = {str(key): row[key] for key in row.keys()}
        for name, reader in FEATURES.items():
            if reader and name not in cells:
                # A name may have spaces for its underscores, and x0 may be labelled 0.
                spelt = {k: "x" + k if k.isdigit() else k.replace(" ", "_") for k in cells}
                alike = [k for k in cells if k not in FEATURES and spelt[k] == name]
                if len(alike) != 1:
                    raise ValueError(f"the row has no column {name!r}")
                cells[name] = cells[alike[0]]
        row = [cells.get(name) for name in FEATURES]
    elif isinstance(row, (str, bytes)) or len(row) != len(FEATURES):
        raise ValueError(f"a row must hold {len(FEATURES)} values, not {row!r:.60}")
    x = {}
    for (name, reader), value in zip(FEATURES.items(), row):
        try:
            cell = value if type(value) is float or not reader else plain(value)
            cell = reader(cell) if reader and cell is not None and cell == cell else MISSING
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"column {name!r} cannot hold {value!r:.60}") from None
        x[name] = cell if cell == cell else MISSING
    return x
'''

NUMBER = {
    "float32": '''
def number(value):
    """The nearest float32, which is what the model compares."""
    value = value if type(value) is float else amount(value)
    try:
        return struct.unpack("<f", struct.pack("<f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
''',
    "float64": """
def number(value):
    return value if type(value) is float else amount(value)
""",
}

CATEGORY = '''
def category(categories, pooled=(), unseen=MISSING):
    """A reader of categories. The first of the pooled ones stands for them all."""
    known = {value: value for value in categories}
    known.update((value, pooled[0]) for value in pooled)
    return lambda value: look_up(value, known, unseen)
'''

# The library's own conversions that each sort of feature needs, beside `plain` and `amount`.
_CONVERSIONS = {
    "number": (),
    "measure": ("measure",),
    "clock": ("clock",),
    "date": ("moment", "units"),
    "category": ("moment", "label", "look_up"),
}


def reading_imports(model: Model) -> set[str]:
    """The standard modules that `reading_source` needs."""
    needs = {
        "re": not _sorts(model).isdisjoint({"clock", "category"}),
        "struct": model.schema.precision == "float32",
    }
    return {"datetime", "math", *filter(needs.get, needs)}


def reading_source(model: Model) -> str:
    """Definitions of `read(row)`, `number(value)` and `FEATURES`, to follow that of `MISSING`."""
    schema, sorts = model.schema, _sorts(model)
    used = (name for sort, names in _CONVERSIONS.items() if sort in sorts for name in names)
    lines = [
        "# The features in order, and how each is read. No tree tests one that has None.",
        "FEATURES = {",
        *(
            f"    {str(feature.name)!r}: {_reader(feature) if needed else None},"
            for feature, needed in zip(schema.features, needed_features(model), strict=True)
        ),
        "}",
    ]
    parts = [
        READ.replace("plain(value)", "ticks(plain(value))") if schema.ticks else READ,
        NUMBER[schema.precision],
        CATEGORY if "category" in sorts else "",
        *map(_conversion, dict.fromkeys(["plain", "amount", *["ticks"] * schema.ticks, *used])),
        "\n".join(lines),
    ]
    return "\n\n\n".join(part.strip() for part in parts if part)


@cache
def _conversion(name: str) -> str:
    """The source of one of the library's functions, without its annotations."""
    signature, _, body = inspect.getsource(getattr(values, name)).partition("\n")
    bare = re.sub(r": (\w+\[.*?\]|[\w |]*\w)| -> .*(?=:$)", "", signature).replace(" = ", "=")
    return f"{bare}\n{body}"


def _sorts(model: Model) -> set[str]:
    pairs = zip(model.schema.features, needed_features(model), strict=True)
    return {sort_of(feature) for feature, needed in pairs if needed}


def sort_of(feature: Feature) -> str:
    """How a feature is read: as a number, measure, clock, date or category."""
    if feature.kind != "number":
        return feature.kind
    return "clock" if feature.form else "measure" if feature.suffix else "number"


def _reader(feature: Feature) -> str:
    match sort := sort_of(feature):
        case "number":
            return "number"
        case "clock" | "measure":
            return f"lambda value: number({sort}(value, {str(feature.form or feature.suffix)!r}))"
        case "date":
            epoch, size = date_scale(feature)
            zoned = "" if feature.zoned is None else f", zoned={feature.zoned}"
            return f"lambda value: number(units(value, {epoch!r}, microseconds={size:_}{zoned}))"
    pooled = f", pooled=[{listed(feature.pooled)}]" if feature.pooled else ""
    unseen = f", unseen={listed(feature.pooled[:1])}" if feature.pools_unseen else ""
    return f"category([{listed(feature.categories)}]{pooled}{unseen})"
