"""What is said of a node, and of how a model's leaves make its answer."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.analysis.wording import (
    counted,
    label_text,
    listing,
    number_text,
    percent_text,
    short_text,
    signed_text,
)
from functree.arrays import flat
from functree.combine import Costs, Cutoff, Sum
from functree.model import Model
from functree.prediction.choices import ByLeaf
from functree.prediction.lowering import lowered
from functree.schema import Schema

CLASSES_NAMED = 6


class Captions(NamedTuple):
    """For each of some nodes: its answer, the evidence for that, and the class to colour it by."""

    answers: list[str]
    supports: list[str]  # empty where nothing is known
    labels: list[int]


def captions(model: Model, tree: int, numbers: NDArray[np.integer[Any]] | list[int]) -> Captions:
    nodes, classes = model.nodes[tree], model.schema.classes
    shares = np.full(len(numbers), -1.0)
    if isinstance(model.combine, Sum):
        answers, labels = _amounts(model, nodes, numbers)
    elif classes:
        every = node_classes(model, tree)
        owner = flat.owners(nodes.share_count)
        shares = np.bincount(owner, nodes.share * (nodes.share_class == every[owner]))[numbers]
        labels = every[numbers].tolist()
        names = {label: label_text(classes[label]) for label in set(labels)}
        answers = [names[label] for label in labels]
    else:
        answers, labels = [*map(short_text, nodes.answer[numbers].tolist())], [0] * len(numbers)
    evidence = (column[numbers].tolist() for column in (nodes.weight, nodes.rows, nodes.by_hand))
    return Captions(answers, [*map(support_text, *evidence, shares.tolist())], labels)


def node_classes(model: Model, tree: int) -> flat.Ints:
    """The class that each node votes for. In a lone tree that is the model's decision."""
    choice = lowered(model).choice
    return choice.labels if isinstance(choice, ByLeaf) else model.nodes[tree].answer.astype("i4")


def _amounts(model: Model, nodes: flat.Nodes, numbers: Any) -> tuple[list[str], list[int]]:
    """What each node adds to the scores."""
    classes, divisor = model.schema.classes, lowered(model).divisor
    if not model.width:
        amounts = [amount / divisor for amount in nodes.answer[numbers].tolist()]
        return [*map(signed_text, amounts)], [int(x > 0 and bool(classes)) for x in amounts]
    texts, labels, starts = [], [], flat.offsets(nodes.share_count)
    for own in map(slice, starts[:-1][numbers], starts[1:][numbers]):
        pairs = zip(nodes.share[own].tolist(), nodes.share_class[own].tolist(), strict=True)
        ranked = sorted(pairs, key=lambda pair: -pair[0])
        each = (
            f"{signed_text(x / divisor)} for {label_text(classes[label])}" for x, label in ranked
        )
        texts.append(listing(each, CLASSES_NAMED) or "+0")
        labels.append(ranked[0][1] if ranked else 0)
    return texts, labels


@lru_cache(1024)
def support_text(weight: float, rows: float, by_hand: int = 0, share: float = -1.0) -> str:
    """The training rows behind an answer, and its share of their weight, so far as is known."""
    count = counted(rows, "row") if rows else ""
    if by_hand:  # Its proportions were never counted.
        return f"by hand, {count}" if count else "by hand"
    if not weight:
        return count or "no rows"
    if share < 0:
        return count
    return f"{count}, {percent_text(share)}" if count else percent_text(share)


def bracketed(*remarks: str) -> str:
    text = ", ".join(filter(None, remarks))
    return text and f" ({text})"


def verdict(model: Model, answer: str, support: str) -> str:
    """What a leaf says, as in `species = Gentoo (122 rows, 100%)` or `score +0.25`."""
    subject = "score" if isinstance(model.combine, Sum) else f"{label_text(model.schema.target)} ="
    return f"{subject} {answer}{bracketed(support)}"


def answer_line(schema: Schema, answer: Any) -> str:
    shown = label_text(answer) if schema.classes else short_text(answer)
    return f"{label_text(schema.target)} = {shown}"


def _score_name(schema: Schema, several: bool) -> str:
    """A sum's score. One between two classes speaks for the second."""
    if several:
        return "each class's score"
    return f"the score for {label_text(schema.classes[1])}" if schema.classes else "the score"


def meaning(model: Model) -> list[str]:
    """How a sum's leaves make its answer, and the decision if there is one."""
    found = []
    if isinstance(combine := model.combine, Sum):
        several, step = len(combine.base) > 1, 1 / combine.divisor
        base = "its base" if several else short_text(combine.base[0] / combine.divisor)
        found.append(f"{_score_name(model.schema, several)} is {base} plus the leaves")
        found += [f"in whole steps of {short_text(step)}"] * (combine.arithmetic == "whole")
        found += [f"{combine.link} link"] * (combine.link != "identity")
    return [*found, *filter(None, [decision_text(model)])]


def decision_text(model: Model) -> str:
    classes = model.schema.classes
    match model.decision:
        case Cutoff(label, threshold):
            least = number_text(threshold)
            return f"answers {label_text(classes[label])} at a probability of {least} or more"
        case Costs(costs):
            ranked = sorted(zip(classes, costs, strict=True), key=lambda pair: -pair[1])
            each = (f"{label_text(label)}: {short_text(cost)}" for label, cost in ranked)
            return f"answers by the cost of missing a class {{{listing(each, CLASSES_NAMED)}}}"
    return ""
