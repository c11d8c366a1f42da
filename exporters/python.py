"""A model as a Python module that needs only the standard library. See specs/python-export.md."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from functree.analysis.wording import number_text
from functree.arrays import flat
from functree.data.inputs import user_value
from functree.exporters import python_text as text
from functree.exporters.fingerprint import stamp
from functree.exporters.node_table import leaf_payments, node_table
from functree.exporters.python_reading import reading_imports, reading_source
from functree.exporters.python_text import listed, literal
from functree.model import Model
from functree.prediction.choices import Above, ByLeaf, Largest
from functree.prediction.lowering import Lowered, Payments, lowered
from functree.runtime.collector import collector_paused
from functree.schema import Schema
from functree.tree import Categories, Missing, Ranges, Split, Threshold, Tree, depth, fold

# Nested `if`s are for reading. Python refuses 100 levels, and compiles long modules slowly.
NESTED_SIZE, NESTED_DEPTH = 600, 40


@collector_paused()
def python_source(model: Model) -> str:
    """The text of the model's `.py` file."""
    meaning = lowered(model)
    size = sum(len(nodes.kind) + len(nodes.operand) // 10 for nodes in model.nodes)
    small = size <= NESTED_SIZE and max(map(depth, model.trees)) <= NESTED_DEPTH
    needs = {"bisect": not small, "json": not small, "array": meaning.arithmetic == "float32"}
    modules = reading_imports(model) | {module for module, needed in needs.items() if needed}
    imports = "\n".join(f"import {module}" for module in sorted(modules))
    pairs = zip(model.nodes, meaning.by_tree(), strict=True)
    answers = [_leaf_answers(model, nodes, paid) for nodes, paid in pairs]
    parts = [
        f"# {stamp(model)}\n{text.HEADER}\n{imports}\n\n{_constants(model.schema)}",
        *_answering(meaning, model.width > 0),
        _functions(model, answers) if small else "",
        reading_source(model),
        "" if small else _tables(model, answers),
    ]
    return "\n\n\n".join(part.strip() for part in parts if part) + "\n"


def _constants(schema: Schema) -> str:
    classes = [f"CLASSES = [{listed(schema.classes)}]"] if schema.classes else []
    return "\n".join([f"TARGET = {literal(schema.target)}", *classes, "MISSING = math.nan"])


def _answering(meaning: Lowered, by_class: bool) -> list[str]:
    """The definitions of `predict` and its like. A leaf holds amounts `by_class`, or one number."""
    choice, whole = meaning.choice, meaning.arithmetic == "whole"
    if isinstance(choice, ByLeaf):
        return [text.LEAF_LABEL]
    base = [int(x) if whole else x for x in meaning.base]
    if (len(meaning.roots), repr(base)) == (2, "[-0.0]"):  # there is nothing to add
        return [text.LEAF_VALUE]
    score = _step(meaning, "total" if by_class else "add_leaves(row)", "/", meaning.divisor)
    if by_class:
        added = _step(meaning, "totals[label]", "+", "amount")
        adding = text.ADD_BY_CLASS.format(base=base, added=added)
    else:
        adding = text.ADD_NUMBERS.format(
            base=base[0], added=_step(meaning, "total", "+", "tree(x)")
        )
    answer = _linked(meaning, by_class)
    if choice:
        both = f"second = {answer}\n    return [1 - second, second]"
        probabilities = f"return {answer}" if by_class else both
        answer = text.LABEL.format(
            choose=_choosing(meaning, choice, by_class), probabilities=probabilities
        )
    return [
        answer if choice else text.VALUE.format(value=answer),
        (text.SCORES if by_class else text.SCORE).format(score=score),
        adding,
        text.LINKS[meaning.link],
        text.FLOAT32 if meaning.arithmetic == "float32" else "",
    ]


def _step(meaning: Lowered, left: str, operator: str, right: object) -> str:
    """One step of the model's arithmetic."""
    plain = f"{left} {operator} {right}"
    return f"float32({plain})" if meaning.arithmetic == "float32" else plain


def _linked(meaning: Lowered, by_class: bool) -> str:
    link, scores = meaning.link, "predict_scores(row)"
    gained = "" if meaning.gain == 1 else f" * {meaning.gain}"
    if link == "identity":
        return scores
    if link == "softmax":
        return f"softmax([score{gained} for score in {scores}])" if gained else f"softmax({scores})"
    return (
        f"[{link}(score{gained}) for score in {scores}]"
        if by_class
        else f"{link}({scores}{gained})"
    )


def _choosing(meaning: Lowered, choice: Above | Largest, by_class: bool) -> str:
    """Statements that return the label for `totals`."""
    if isinstance(choice, Above):
        test = f"totals{f'[{choice.output}]' * by_class} > {literal(choice.cut)}"
        return f"return CLASSES[{choice.label} if {test} else {1 - choice.label}]"
    lines = []
    if choice.divisor != 1:
        lines.append(
            f"totals = [{_step(meaning, 'total', '/', choice.divisor)} for total in totals]"
        )
    for operator, numbers in (("*", choice.factors), ("+", choice.offsets)):
        if numbers:
            weighed = _step(meaning, "total", operator, "cost")
            lines.append(f"costs = [{listed(numbers)}]")
            lines.append(f"totals = [{weighed} for total, cost in zip(totals, costs)]")
    return "\n    ".join([*lines, "return CLASSES[totals.index(max(totals))]"])


def _leaf_answers(model: Model, nodes: flat.Nodes, paid: Payments) -> Iterator[Any]:
    """For each leaf: its one amount; or its amounts by class, after its label if it has one."""
    meaning, classes = lowered(model), model.schema.classes
    leaves = leaf_payments(nodes, paid, meaning.arithmetic == "whole")
    if not model.width:
        return (amount for ((_, amount),) in leaves)
    by_class = ([(classes[output], amount) for output, amount in pairs] for pairs in leaves)
    if not isinstance(meaning.choice, ByLeaf):
        return by_class
    labels = [classes[label] for label in meaning.choice.labels[nodes.arity == 0].tolist()]
    return zip(labels, by_class, strict=True)


def _functions(model: Model, answers: list[Iterator[Any]]) -> str:
    names = [f"tree_{index}" for index in range(len(model.trees))]
    functions = [
        "\n".join([f"def {name}(x):", *_indented(_body(model.schema, tree, own))])
        for name, tree, own in zip(names, model.trees, answers, strict=True)
    ]
    return "\n\n\n".join([*functions, f"TREES = [{', '.join(names)}]"])


def _body(schema: Schema, tree: Tree, answers: Iterator[Any]) -> list[str]:
    def split(node: Split, bodies: tuple[list[str], ...]) -> list[str]:
        # No condition holds of a missing value, so the default child is always the `else`.
        lines: list[str] = []
        for child, body in enumerate(bodies):
            if child != node.default:
                condition = _condition(schema, node, child)
                lines += [f"{'elif' if lines else 'if'} {condition}:", *_indented(body)]
        return [*lines, "else:", *_indented(bodies[node.default])]

    return fold(tree, lambda _: [f"return {literal(next(answers))}"], split)


def _indented(lines: Iterable[str]) -> list[str]:
    return ["    " + line for line in lines]


def _condition(schema: Schema, split: Split, child: int) -> str:
    feature = schema.features[split.test.feature]
    x = f"x[{literal(feature.name)}]"
    match split.test:
        case Threshold(_, value):
            return _between(x, [value], child, schema)
        case Ranges(_, cuts):
            return _between(x, cuts, child, schema)
        case Categories(_, groups):
            members = listed(user_value(feature, code) for code in groups[child])
            many = f"{x} in {{{members}}}" if members else "False"
            return f"{x} == {members}" if len(groups[child]) == 1 else many
        case Missing():
            return f"{x} is not MISSING"


def _between(x: str, cuts: Sequence[float], child: int, schema: Schema) -> str:
    def cut(value: float) -> str:
        if math.isinf(value):
            return literal(float(value))
        short = number_text(float(value), schema.precision)
        return short if float(short) == value else f"number({short})"

    if child == len(cuts):
        return f"{x} > {cut(cuts[-1])}"
    return f"{cut(cuts[child - 1]) + ' < ' if child else ''}{x} <= {cut(cuts[child])}"


def _tables(model: Model, answers: list[Iterator[Any]]) -> str:
    values = [feature.categories + feature.pooled[:1] for feature in model.schema.features]
    lines = []
    for nodes, own in zip(model.nodes, answers, strict=True):
        table = node_table(nodes, own, lambda feature, code: values[feature][code])
        lines.append(f"    tree({json.dumps(list(table), separators=(',', ':'))!r}),")
    return "\n".join([text.TABLE_TREE, "", "TREES = [", *lines, "]"])
