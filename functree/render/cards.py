"""A node as a card: its words, its colour and its bar, the same in the figure and on the page."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from functree.analysis.wording import label_text, short_text, signed_text
from functree.arrays import flat
from functree.combine import Sum
from functree.model import Model
from functree.prediction.lowering import lowered
from functree.render.colours import class_colour, ramp_colour
from functree.render.outline import Entry


class Card(NamedTuple):
    name: str
    test: str
    note: str
    colour: str
    bar: list[tuple[str, float]]  # colours, each with its part of the width
    shares: list[tuple[int, float]]  # of the classes, where they were counted
    flow: float  # the share of the root's weight that comes here


class Key(NamedTuple):
    """What the colours mean: a class each, or else a scale from `low` to `high`."""

    title: str
    items: list[tuple[str, str]]  # words and colours; on a scale, its two ends
    is_scale: bool
    low: float
    high: float


def colour_key(model: Model, trees: range) -> Key:
    classes, target = model.schema.classes, label_text(model.schema.target)
    each = [model.nodes[tree] for tree in trees]
    numbers = np.concatenate([nodes.share if model.width else nodes.answer for nodes in each])
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) else (0.0, 0.0)
    if is_sum := isinstance(model.combine, Sum):
        low, high = -max(-low, high), max(-low, high)
    if classes:
        items = [(label_text(label), class_colour(index)) for index, label in enumerate(classes)]
        title = target if not is_sum else "Scores for" if model.width else "Moves toward"
        return Key(title, items, False, low, high)
    texts = (
        signed_text(x / lowered(model).divisor) if is_sum else short_text(x) for x in (low, high)
    )
    ends = list(zip(texts, map(ramp_colour, (0, 1)), strict=True))
    return Key("Adds to the score" if is_sum else f"Mean {target}", ends, True, low, high)


def cards(model: Model, tree: int, entries: list[Entry], key: Key) -> list[Card]:
    nodes, is_sum = model.nodes[tree], isinstance(model.combine, Sum)
    starts, whole = flat.offsets(nodes.share_count), nodes.weight.item(0)

    def card(entry: Entry) -> Card:
        weight, amount = nodes.weight.item(entry.number), nodes.answer.item(entry.number)
        own = slice(starts[entry.number], starts[entry.number + 1])
        vector = list(zip(nodes.share_class[own].tolist(), nodes.share[own].tolist(), strict=True))
        colour, shares = class_colour(entry.label), []
        if key.is_scale:  # Halves, since the whole range may overflow.
            rank = (
                (amount / 2 - key.low / 2) / span if (span := key.high / 2 - key.low / 2) else 0.5
            )
            rank = min(max(rank, 0), 1)
            colour = ramp_colour(rank)
            bar = [(colour, abs(2 * rank - 1) if is_sum else 0.04 + 0.96 * rank)]
        elif is_sum:
            size = abs(dict(vector).get(entry.label, 0) if model.width else amount)
            bar = [(colour, size / (key.high or 1))]
        else:
            shares = vector if weight and not entry.by_hand else []
            bar = [(class_colour(label), share) for label, share in shares]
        return Card(*_words(model, entry), colour, bar, shares, min(weight / (whole or np.inf), 1))

    return [*map(card, entries)]


def _words(model: Model, entry: Entry) -> tuple[str, str, str]:
    if (condition := entry.condition) is None:
        return label_text(model.schema.target), "All rows", ""
    note = "or missing" * condition.or_missing if entry.is_reached else "unreachable"
    return condition.name, condition.unnamed, note
