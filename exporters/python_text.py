"""The parts of a Python export that are the same for every model."""

HEADER = '''"""A model exported by functree. It needs only Python 3.8 or later.

A row is a sequence of values in the order of FEATURES, or a mapping from their names.
None, NaN and "" are missing, and so is a category that training never saw.
"""
'''

_LABEL = '''
def predict(row):
    """The label for one row."""
    return TREES[0](read(row))[0]


def predict_proba(row):
    """The probability of each of CLASSES for one row."""
    proportions = dict(TREES[0](read(row))[1])
    return [proportions.get(label, 0.0) for label in CLASSES]
'''

_VOTE = '''
def predict(row):
    """The label for one row: the first with the most votes."""
    totals = votes(row)
    return max(totals, key=totals.get)


def predict_proba(row):
    """The probability of each of CLASSES for one row."""
    return [total / VOTES for total in votes(row).values()]


def votes(row):
    x, totals = read(row), dict.fromkeys(CLASSES, 0)
    for tree in TREES:
        for label, count in dict(tree(x)).items():
            totals[label] += count
    return totals
'''

_VALUE = '''
def predict(row):
    """The value for one row."""
    return TREES[0](read(row))
'''

_MEAN = '''
def predict(row):
    """The value for one row: the mean of the trees' values."""
    x, total = read(row), -0.0
    for tree in TREES:  # sum() rounds differently from one Python to the next
        total += tree(x)
    return total / len(TREES)
'''

# By task, and whether the model is a forest.
PREDICT = {
    ("classification", False): _LABEL,
    ("classification", True): _VOTE,
    ("regression", False): _VALUE,
    ("regression", True): _MEAN,
}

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
def category(categories, pooled=()):
    """A reader of categories. The first of the pooled ones stands for them all."""
    known = {value: value for value in categories}
    known.update((value, pooled[0]) for value in pooled)
    return lambda value: known.get(value.decode() if isinstance(value, bytes) else value, MISSING)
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

TABLE_TREE = '''
def tree(table):
    """A function that walks a table of nodes from the first.

    A leaf is [answer]. A split is [feature, cuts or groups of categories, children, default].
    """
    names, nodes = list(FEATURES), json.loads(table)
    for split in (node for node in nodes if len(node) > 1):
        split[0] = names[split[0]]
        if split[1] and isinstance(split[1][0], list):
            split[1] = {value: child for child, group in enumerate(split[1]) for value in group}

    def walk(x):
        node = nodes[0]
        while len(node) > 1:
            name, test, children, default = node
            if x[name] is MISSING:
                child = default
            elif isinstance(test, dict):
                child = test.get(x[name], default)
            else:
                child = bisect.bisect_left(test, x[name])
            node = nodes[children[child]]
        return node[0]

    return walk
'''
