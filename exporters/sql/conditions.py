"""What each branch of a test asks of a column.

No condition is true of a missing value. Besides NULL that is NaN, which DuckDB and PostgreSQL hold
to be greater than every number: so `x > 2` is written `-x < -2`.
"""

from __future__ import annotations

import datetime as dt
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from functree.analysis.spans import labels_of
from functree.data.dates import date_scale
from functree.exporters.sql.literals import double, joined, largest, literal, quoted, refusal
from functree.prediction.bounds import upper_bounds
from functree.schema import Feature, Label, Schema

NEVER = "1 = 0"


class Conditions:
    """Writes the conditions on a schema's columns."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self.spellings = schema, Counter(name.lower() for name in schema.names)

    def __call__(self, index: int, test: list[Any], default: int) -> list[str]:
        """For a test as `node_table` has it, each child's condition. The default's is empty."""
        feature = self.schema.features[index]
        column = self._column(feature.name)
        if feature.kind == "category":
            groups = test or [range(feature.code_count), ()]
            return [
                _among(feature, column, g) if i != default else "" for i, g in enumerate(groups)
            ]
        cuts = upper_bounds(np.array(test or [math.inf], float), self.schema.precision).tolist()
        between = _dates_between if feature.unit else _numbers_between
        ends = enumerate(zip([None, *cuts], [*cuts, math.inf], strict=True))
        return [between(feature, column, *pair) if i != default else "" for i, pair in ends]

    def misread(self, index: int) -> list[str]:
        """Conditions under which SQLite would read a column wrongly, where others would stop.

        It takes a quoted name that is no column for text, and text that is no number for 0.
        """
        feature = self.schema.features[index]
        column, name = self._column(feature.name), feature.name
        text = f"CAST({column} AS VARCHAR)"
        absent = [] if name in feature.codes else [f"{text} = {quoted(name)}"]
        if feature.kind != "number":
            return absent
        no_zero = f"{text} NOT LIKE '0%' AND {text} NOT LIKE '-0%'"
        no_number = f"(CAST({column} AS DOUBLE PRECISION) = 0 AND {no_zero})"
        return [no_number, *absent * (not name[0].isalpha())]

    def _column(self, name: str) -> str:
        if not name:
            raise refusal("it tests a feature whose name is empty")
        if self.spellings[name.lower()] > 1:
            raise refusal(f"databases do not tell {name!r} from a name that differs only in case")
        return quoted(name, '"')


def _numbers_between(feature: Feature, column: str, above: float | None, upto: float) -> str:
    """The cast makes a double of a float, a decimal, a boolean or an unsigned integer."""
    x = f"CAST({column} AS DOUBLE PRECISION)"
    if above == math.inf:
        return NEVER
    parts = []
    if above is not None:
        parts.append(f"-{x} <= {largest()}" if above == -math.inf else f"-{x} < {double(-above)}")
    if upto < math.inf:
        parts.append(f"{x} < -{largest()}" if upto == -math.inf else f"{x} <= {double(upto)}")
    return " AND ".join(parts) or f"({x} <= 0 OR -{x} < 0)"


def _dates_between(feature: Feature, column: str, above: float | None, upto: float) -> str:
    """Databases share no arithmetic on dates, but ISO 8601 text is in the order of time."""
    start = dt.datetime.min if above is None else _first_past(feature, above)
    end = _first_past(feature, upto)
    if start is None or end == dt.datetime.min:
        return NEVER

    def between(x: str, spell: Callable[[dt.datetime], str]) -> str:
        return f"{x} >= '{spell(start)}'" + (f" AND {x} < '{spell(end)}'" if end else "")

    text = f"CAST({column} AS VARCHAR)"
    by_text = between(f"REPLACE(REPLACE({text}, 'T', ' '), 'Z', '')", _shortest)
    if not feature.zoned:
        return by_text
    # The text of a database's own zoned time depends on the session, so that is compared as it is.
    by_time = between(column, lambda moment: f"{moment.isoformat(' ')}+00:00")
    in_utc = f"{text} LIKE '%Z' OR {text} LIKE '%+00:00'"
    return f"CASE WHEN {in_utc} THEN {by_text} ELSE {by_time} END"


def _first_past(feature: Feature, bound: float) -> dt.datetime | None:
    """The first moment whose number is above a bound, if there is one."""
    epoch, size = date_scale(feature)
    try:
        units = math.floor(bound) + 1
        # Past 2^53, whole units round to the nearest double before they are compared.
        if abs(bound) >= 2**53:
            units = (int(bound) + int(math.nextafter(bound, math.inf))) // 2
            units += float(units) <= bound
        return dt.datetime.fromisoformat(epoch) + dt.timedelta(microseconds=units * size)
    except OverflowError:
        return dt.datetime.min if bound < 0 else None


def _shortest(moment: dt.datetime) -> str:
    """Without its last zeros, a moment's text is not above any other spelling of it."""
    text = moment.isoformat(" ", "microseconds").rstrip("0").removesuffix(".")
    return text.removesuffix(":00").removesuffix(" 00:00")


def _among(feature: Feature, column: str, codes: Sequence[int]) -> str:
    kind = type(next(iter(feature.codes), ""))
    if kind is bool:  # which may be stored as 0 and 1
        column = f"CAST({column} AS INTEGER)"
    if not (feature.pools_unseen and len(feature.categories) in codes):
        return _is_one_of(column, [x for code in codes for x in labels_of(feature, code)])
    own = set(codes)
    others = [x for code, x in enumerate(feature.categories) if code not in own]
    present = (
        f"{column} <> ''" if kind is str else _numbers_between(feature, column, None, math.inf)
    )
    return f"{present} AND NOT ({_is_one_of(column, others)})" if others else present


def _is_one_of(column: str, values: list[Label]) -> str:
    tests = [f"{column} < -{largest()}"] * (-math.inf in values)
    tests += [f"-{column} < -{largest()}"] * (math.inf in values)
    finite = (int(x) if type(x) is bool else x for x in values if x not in (math.inf, -math.inf))
    if listed := list(map(literal, finite)):
        tests.append(
            f"{column} IN ({', '.join(listed)})" if listed[1:] else f"{column} = {listed[0]}"
        )
    return f"({joined(' OR ', tests)})" if tests[1:] else tests[0] if tests else NEVER
