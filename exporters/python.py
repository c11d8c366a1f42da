"""A model as a Python module that needs only the standard library. See specs/python-export.md."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from functree.analysis.wording import number_text
from functree.arrays import flat, packing
from functree.data.dates import MICROSECONDS
from functree.data.inputs import user_value
from functree.exporters import python_text as text
from functree.model import Model
from functree.schema import Feature, Schema
from functree.tree import Categories, Leaf, Missing, Ranges, Split, Test, Threshold, depth, fold

# Nested `if`s are for reading. Python refuses 100 levels, and compiles long modules slowly.
NESTED_SIZE, NESTED_DEPTH = 600, 40


def python_source(model: Model) -> str:
    """The text of the model's `.py` file."""
    schema, forest = model.schema, len(model.trees) > 1
    size = sum(len(nodes.kind) + len(nodes.operand) // 10 for nodes in model.nodes)
    small = size <= NESTED_SIZE and max(map(depth, model.trees)) <= NESTED_DEPTH
    dated = any(feature.kind == "date" for feature in schema.features)
    needs = {"bisect": not small, "datetime": dated, "json": not small, "math": True}
    needs["struct"] = schema.precision == "float32"
    imports = "\n".join(f"import {module}" for module, needed in needs.items() if needed)
    parts = [
        f"{text.HEADER}\n{imports}\n\n{_constants(model)}",
        text.PREDICT[schema.task, forest],
        _functions(model) if small else "",
        text.READ,
        text.NUMBER[schema.precision],
        text.CATEGORY if schema.has_categories else "",
        text.DATE if dated else "",
        _features(schema),
        "" if small else _tables(model),
    ]
    return "\n\n\n".join(part.strip() for part in parts if part) + "\n"


def _literal(value: Any) -> str:
    match value:
        case str():
            return repr(str(value))
        case float() if math.isinf(value):
            return "math.inf" if value > 0 else "-math.inf"
        case tuple():
            return _listed(value)
        case list():
            return "{" + ", ".join(f"{_literal(key)}: {item!r}" for key, item in value) + "}"
        case _:
            return repr(value)


def _listed(values: Iterable[Any]) -> str:
    return ", ".join(map(_literal, values))


def _constants(model: Model) -> str:
    schema = model.schema
    lines = [f"TARGET = {_literal(schema.target)}"]
    if schema.classes:
        lines.append(f"CLASSES = [{_listed(schema.classes)}]")
        if len(model.trees) > 1:
            lines.append(f"VOTES = {len(model.trees) * model.resolution}")
    return "\n".join([*lines, "MISSING = math.nan"])


def _features(schema: Schema) -> str:
    lines = [f"    {_literal(feature.name)}: {_reader(feature)}," for feature in schema.features]
    return "\n".join(
        ["# The features in order, and how each is read.", "FEATURES = {", *lines, "}"]
    )


def _reader(feature: Feature) -> str:
    if feature.unit:
        return f"date({feature.epoch!r}, microseconds={MICROSECONDS[feature.unit]:_})"
    if feature.kind == "number":
        return "number"
    pooled = f", pooled=[{_listed(feature.pooled)}]" if feature.pooled else ""
    return f"category([{_listed(feature.categories)}]{pooled})"


def _leaf_answers(model: Model, nodes: flat.Nodes) -> Iterator[Any]:
    """For each leaf: its value; or its label and proportions; or, in a forest, its votes."""
    leaves = flat.select(nodes, is_leaf := nodes.arity == 0, ~is_leaf)
    if not (classes := model.schema.classes):
        return map(float, leaves.answer)
    forest = len(model.trees) > 1
    amounts = (
        flat.vote_shares(leaves.share_count, leaves.share, model.resolution).astype(int)
        if forest
        else leaves.share
    )
    pairs = zip([classes[i] for i in leaves.share_class], amounts.tolist(), strict=True)
    shares = (list(islice(pairs, count)) for count in leaves.share_count.tolist())
    labels = (classes[int(index)] for index in leaves.answer)
    return shares if forest else zip(labels, shares, strict=True)


def _functions(model: Model) -> str:
    names = [f"tree_{index}" for index in range(len(model.trees))]
    functions = [
        "\n".join([f"def {name}(x):", *_indented(_body(model, index))])
        for index, name in enumerate(names)
    ]
    return "\n\n\n".join([*functions, f"TREES = [{', '.join(names)}]"])


def _body(model: Model, index: int) -> list[str]:
    schema, answers = model.schema, _leaf_answers(model, model.nodes[index])

    def split(node: Split, bodies: tuple[list[str], ...]) -> list[str]:
        # No condition holds of a missing value, so the default child is always the `else`.
        lines: list[str] = []
        for child, body in enumerate(bodies):
            if child != node.default:
                condition = _condition(schema, node, child)
                lines += [f"{'elif' if lines else 'if'} {condition}:", *_indented(body)]
        return [*lines, "else:", *_indented(bodies[node.default])]

    return fold(model.trees[index], lambda _: [f"return {_literal(next(answers))}"], split)


def _indented(lines: Iterable[str]) -> list[str]:
    return ["    " + line for line in lines]


def _condition(schema: Schema, split: Split, child: int) -> str:
    feature = schema.features[split.test.feature]
    x = f"x[{_literal(feature.name)}]"
    match split.test:
        case Threshold(_, value):
            return _between(x, [value], child, schema)
        case Ranges(_, cuts):
            return _between(x, cuts, child, schema)
        case Categories(_, groups):
            members = _listed(user_value(feature, code) for code in groups[child])
            many = f"{x} in {{{members}}}" if members else "False"
            return f"{x} == {members}" if len(groups[child]) == 1 else many
        case Missing():
            return f"{x} is not MISSING"


def _between(x: str, cuts: Sequence[float], child: int, schema: Schema) -> str:
    def cut(value: float) -> str:
        if math.isinf(value):
            return _literal(float(value))
        short = number_text(float(value), schema.precision)
        return short if float(short) == value else f"number({short})"

    if child == len(cuts):
        return f"{x} > {cut(cuts[-1])}"
    return f"{cut(cuts[child - 1]) + ' < ' if child else ''}{x} <= {cut(cuts[child])}"


def _tables(model: Model) -> str:
    tables = (json.dumps(list(_table(model, n)), separators=(",", ":")) for n in model.nodes)
    return "\n".join(
        [text.TABLE_TREE, "", "TREES = [", *(f"    tree({t!r})," for t in tables), "]"]
    )


def _table(model: Model, nodes: flat.Nodes) -> Iterator[list[Any]]:
    """The nodes in preorder, as `TABLE_TREE` describes them."""
    answers, children = _leaf_answers(model, nodes), iter(flat.children(nodes).tolist())
    for head in packing.heads(nodes, width=0):
        if isinstance(head, Leaf):
            yield [next(answers)]
        else:
            test, arity, default, _ = head
            operands = _operands(model.schema.features[test.feature], test)
            yield [test.feature, operands, list(islice(children, arity)), default]


def _operands(feature: Feature, test: Test) -> Sequence[Any]:
    match test:
        case Threshold(_, value):
            return [value]
        case Ranges(_, cuts):
            return cuts
        case Categories(_, groups):
            return [[user_value(feature, code) for code in group] for group in groups]
        case Missing():
            return []
