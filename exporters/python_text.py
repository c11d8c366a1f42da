"""The text of a Python export: the parts that every model shares, and values as literals."""

import math
from collections.abc import Iterable
from typing import Any

HEADER = '''"""A model exported by functree. It needs only Python 3.8 or later.

A row is a sequence of values in the order of FEATURES, or a mapping from their names.
None, NaN and "" are missing.
"""
'''

LEAF_LABEL = '''
def predict(row):
    """The label for one row."""
    return TREES[0](read(row))[0]


def predict_proba(row):
    """The probability of each of CLASSES for one row."""
    proportions = dict(TREES[0](read(row))[1])
    return [proportions.get(label, 0.0) for label in CLASSES]
'''

LEAF_VALUE = '''
def predict(row):
    """The value for one row."""
    return TREES[0](read(row))
'''

LABEL = '''
def predict(row):
    """The label for one row."""
    totals = add_leaves(row)
    {choose}


def predict_proba(row):
    """The probability of each of CLASSES for one row."""
    {probabilities}
'''

VALUE = '''
def predict(row):
    """The value for one row."""
    return {value}
'''

SCORE = '''
def predict_scores(row):
    """The score for one row, before any link."""
    return {score}
'''

SCORES = '''
def predict_scores(row):
    """The score of each of CLASSES for one row, before any link."""
    return [{score} for total in add_leaves(row)]
'''

ADD_NUMBERS = """
def add_leaves(row):
    x, total = read(row), {base}
    for tree in TREES:  # sum() rounds differently from one Python to the next
        total = {added}
    return total
"""

ADD_BY_CLASS = """
def add_leaves(row):
    x, totals = read(row), dict(zip(CLASSES, {base}))
    for tree in TREES:
        for label, amount in dict(tree(x)).items():
            totals[label] = {added}
    return list(totals.values())
"""

FLOAT32 = '''
def float32(x):
    """The model does its arithmetic in float32, which rounds after every step."""
    return array.array("f", [x])[0]
'''

_EXP = """
def exp(x):
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf
"""

# Each defines a function of its own name.
LINKS = {
    "identity": "",
    "exp": _EXP,
    "logistic": f"""
def logistic(x):
    return 1 / (1 + exp(-x))

{_EXP}""",
    "softmax": """
def softmax(scores):
    top = max(scores)
    powers = [math.exp(score - top) for score in scores]
    total = math.fsum(powers)
    return [power / total for power in powers]
""",
    "softplus": """
def softplus(x):
    return max(x, 0.0) + math.log1p(math.exp(-abs(x)))
""",
    "square": """
def square(x):
    return x * abs(x)
""",
    "step": """
def step(x):
    return float(x > 0)
""",
    "isolation": """
def isolation(x):
    return 1 - 2.0 ** -max(x, 0.0)
""",
}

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


def literal(value: Any) -> str:
    """A tuple is written without its brackets, and a list of pairs as a dict."""
    match value:
        case str():
            return repr(str(value))
        case float() if math.isinf(value):
            return "math.inf" if value > 0 else "-math.inf"
        case tuple():
            return listed(value)
        case list():
            return "{" + ", ".join(f"{literal(key)}: {item!r}" for key, item in value) + "}"
        case _:
            return repr(value)


def listed(values: Iterable[Any]) -> str:
    return ", ".join(map(literal, values))
