"""The stamp by which an export says which model it was made from."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

import attrs

from functree.arrays import flat
from functree.model import Model

# What describes the training rows or how to show values, and changes no answer.
_DESCRIPTIVE = ("target", "whole", "had_missing", "form", "suffix", "zoned")


def fingerprint(model: Model) -> str:
    """Sixteen hex digits that differ between any two models that might answer differently.

    They cover the features, classes, tests, leaves, `combine` and `decision`, and no history or
    training weights. They are the same on every machine, and after saving and loading.
    """
    return model.derived(_digest)


def stamp(model: Model) -> str:
    """The words that an export carries: in a comment at its top, or in a graph's description."""
    return f"functree fingerprint {fingerprint(model)}"


def stamped(text: str) -> str | None:
    """The fingerprint in the first stamp of a text, if it has one."""
    found = re.search(r"functree fingerprint ([0-9a-f]{16})\b", text)
    return found and found[1]


def _digest(model: Model) -> str:
    facts = model.schema, model.combine, model.decision
    digest = hashlib.sha256(json.dumps(facts, default=_plain).encode())
    for nodes in model.nodes:
        tests = nodes.kind, nodes.arity, nodes.feature, nodes.default, nodes.threshold
        operands = nodes.operand_count, nodes.operand, nodes.operand_branch
        leaves = nodes.answer[nodes.arity == 0], *flat.leaf_amounts(nodes, vectors=True)
        for column in (*tests, *operands, *leaves):
            digest.update(len(column).to_bytes(8, "little"))
            # Adding zero makes -0.0 into 0.0, which equal models may hold in its place.
            digest.update((column + 0).astype(column.dtype.newbyteorder("<"), copy=False).data)
    return digest.hexdigest()[:16]


def _plain(value: Any) -> list[Any]:
    """A value's type and fields. Defaults are left out, so that adding a field changes no stamp."""
    given = ((field, getattr(value, field.name)) for field in attrs.fields(type(value)) if field.eq)
    own = {f.name: x for f, x in given if f.name not in _DESCRIPTIVE and x != f.default}
    return [type(value).__name__, own]
