"""The part of a Python export that turns a row into the values that its trees compare."""

from __future__ import annotations

from functree.data.dates import MICROSECONDS
from functree.model import Model
from functree.schema import Feature

READ = '''
def read(row):
    """The values that the trees compare, by name."""
    if hasattr(row, "keys"):
        for name in FEATURES:
            if name not in row.keys():
                raise ValueError(f"the row has no column {name!r}")
        row = [row[name] for name in FEATURES]
    elif isinstance(row, (str, bytes)) or len(row) != len(FEATURES):
        raise ValueError(f"a row must hold {len(FEATURES)} values, not {row!r:.60}")
    x = {}
    for (name, reader), value in zip(FEATURES.items(), row):
        try:
            value = MISSING if is_missing(value) else reader(value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"column {name!r} cannot hold {value!r:.60}") from None
        x[name] = value if value == value else MISSING
    return x


def is_missing(value):
    if isinstance(value, str):
        return not value
    return value is None or type(value).__name__ == "NAType" or value != value
'''

NUMBER = {
    "float32": '''
def number(value):
    """The nearest float32, which is what the model compares."""
    value = float(value)
    try:
        return struct.unpack("<f", struct.pack("<f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
''',
    "float64": """
def number(value):
    return float(value)
""",
}

CATEGORY = '''
def category(categories, pooled=(), unseen=MISSING):
    """A reader of categories. The first of the pooled ones stands for them all."""
    known = {value: value for value in categories}
    known.update((value, pooled[0]) for value in pooled)
    return lambda value: known.get(value.decode() if isinstance(value, bytes) else value, unseen)
'''

DATE = '''
def date(epoch, microseconds):
    """A reader of dates and ISO 8601 text as whole units since an epoch. Numbers pass through."""
    start = datetime.datetime.fromisoformat(epoch).replace(tzinfo=datetime.timezone.utc)
    unit = datetime.timedelta(microseconds=microseconds)

    def reader(value):
        if type(value).__name__ == "datetime64":
            value = value.astype("datetime64[us]").item()
        if isinstance(value, str):
            value = datetime.datetime.fromisoformat(value.replace("Z", "+00:00"))
        if not isinstance(value, datetime.date):
            return number(value)
        if not isinstance(value, datetime.datetime):
            value = datetime.datetime.combine(value, datetime.time())
        if value.tzinfo is None:
            value = value.replace(tzinfo=datetime.timezone.utc)
        return number((value - start) // unit)

    return reader
'''


def reading_imports(model: Model) -> set[str]:
    """The standard modules that `reading_source` needs."""
    schema = model.schema
    dated = any(feature.kind == "date" for feature in schema.features)
    needs = {"math": True, "datetime": dated, "struct": schema.precision == "float32"}
    return {module for module, needed in needs.items() if needed}


def reading_source(model: Model) -> str:
    """Definitions of `read(row)`, `number(value)` and `FEATURES`, to follow that of `MISSING`."""
    schema = model.schema
    lines = [f"    {str(feature.name)!r}: {_reader(feature)}," for feature in schema.features]
    parts = [
        READ,
        NUMBER[schema.precision],
        CATEGORY if schema.has_categories else "",
        DATE if "datetime" in reading_imports(model) else "",
        "\n".join(["# The features in order, and how each is read.", "FEATURES = {", *lines, "}"]),
    ]
    return "\n\n\n".join(part.strip() for part in parts if part)


def _reader(feature: Feature) -> str:
    if feature.unit:
        return f"date({feature.epoch!r}, microseconds={MICROSECONDS[feature.unit]:_})"
    if feature.kind == "number":
        return "number"
    pooled = f", pooled={list(feature.pooled)!r}" if feature.pooled else ""
    unseen = f", unseen={feature.pooled[0]!r}" if feature.pools_unseen else ""
    return f"category({list(feature.categories)!r}{pooled}{unseen})"
