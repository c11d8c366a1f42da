"""The largest inputs that functree takes. Anything past them is refused at once."""

from functree.errors import FunctreeError

FILE_BYTES = 2**31
NODES = 50_000_000
TREES = 10_000
CLASSES = 4_096
CATEGORIES = 1_000_000
FEATURES = 100_000
# Any one list in a saved model, such as a tree's class proportions.
LIST_ENTRIES = NODES
# A dense table worked out from a model, such as nodes by classes.
TABLE_CELLS = 2**28
OPTION_DEPTH = 16
ROWS = 2**31 - 1
# Whole-number totals are exact in float64 up to here, and so is every tree's share of them.
WHOLE_TOTAL = 2**53
RESOLUTION = 2**39


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise FunctreeError(f"{count:,} {what} is more than the limit of {limit:,}")
