"""A tree as a `CASE`, nested only as deeply as every database can parse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from functree.exporters.sql.literals import joined

# SQLite's parser has room for about 16 levels, and the expression around a tree takes some.
DEEPEST = 8


class Case(NamedTuple):
    """The first of the `arms` whose condition holds, or else a literal. The arms are last first."""

    arms: list[tuple[str, Case]]
    otherwise: str
    depth: int = 0


def tree_case(table: Sequence[list[Any]], leaves: Sequence[str]) -> str:
    """A tree's expression, from a `node_table` with conditions for tests, and the leaves' text."""
    built, answers = list[Case](), list(leaves)
    for node in reversed(table):
        if len(node) == 1:
            built.append(Case([], answers.pop()))
        else:
            _, conditions, _, default = node
            built.append(_split(conditions, [built.pop() for _ in conditions], default))
    return "\n".join(_lines(built[0], "", ""))


def _split(conditions: list[str], children: list[Case], default: int) -> Case:
    """The deepest child goes on in the same `CASE`, so depth grows with the log of the leaves."""
    last = max(range(len(children)), key=lambda i: (children[i].depth, i == default))
    arms, otherwise, depth = children[last]
    for index, child in reversed(list(enumerate(children))):
        # A leaf that answers as the last one does needs no arm.
        if index == last or (
            not child.depth and not children[last].depth and child.otherwise == otherwise
        ):
            continue
        condition = conditions[index]
        if index == default:
            others = [own for own in conditions if own]
            condition = f"({joined(' OR ', others)}) IS NOT TRUE"
        if child.depth >= DEEPEST:
            arms.append((condition, Case([], child.otherwise)))
            arms += [(f"{condition} AND {inner}", below) for inner, below in child.arms]
        else:
            arms.append((condition, child))
        depth = max(depth, min(child.depth + 1, DEEPEST))
    return Case(arms, otherwise, depth)


def _lines(case: Case, lead: str, indent: str) -> Iterator[str]:
    if not case.arms:
        yield f"{indent}{lead}{case.otherwise}"
        return
    yield f"{indent}{lead}CASE"
    for condition, below in reversed(case.arms):
        yield from _lines(below, f"WHEN {condition} THEN ", indent + "  ")
    yield f"{indent}  ELSE {case.otherwise}"
    yield f"{indent}END"
