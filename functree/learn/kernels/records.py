"""The records and buffers that the growing kernels share.

A node is searched through a *table* of *slots*. A slot holds the *channels* of a set of rows: the
weight of each class present, or the weight, sum and sum of squares of a regression's residuals.
A *loss* is an impurity times its weight, so the losses of a split's children add up.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.data.rank_kernels import COLUMN
from functree.runtime.compiled import ConstFloats, Floats, Ints, array_of

CART, ID3, C45 = range(3)
GINI, ENTROPY, SQUARED_ERROR, CUSTOM = range(4)
DONE, PAUSED, NEEDS_ROOM, CRITERION_FAILED = range(4)
PRUNE, WEIGH, RAISE, ESTIMATE, WRITE = range(5)

TIE = 1e-9  # the relative difference within which gains and weights are equal
J48_TIE = 1e-6  # C4.5's is absolute

NEVER = 2**31 - 1  # a depth
AHEAD = 12  # rows between asking for a cache line and reading it

# Slots at fixed places, before those of the features.
TOTAL, UNSCALE, SPARE, FIRST_SLOT = range(4)
# Slots kept for a sorted run of rows, at the least.
RUN_SLOTS = 256


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


ROW = _record(index="u4", label="u4", weight="f8")

JOB = _record(
    # What the learner asks for.
    method="i8",
    criterion="i8",
    custom="i8",  # the address of a custom criterion
    classes="i8",
    max_depth="i8",
    min_split="f8",
    min_leaf="f8",
    min_gain="f8",
    min_impurity="f8",
    max_features="i8",
    many_values="f8",  # C4.5 leaves columns with this many categories out of its average gain
    # What this call asks for.
    first_feature="i8",
    end_feature="i8",
    one_node="i8",
    # How far it has come: the entries in use in each buffer, or needed there when it has no room.
    frames="i8",
    nodes="i8",
    shares="i8",
    operands="i8",
    arena="i8",
    branches="i8",
    # The node in hand.
    depth="i8",
    channels="i8",
    weight="f8",
    mean="f8",
    loss="f8",
    tie="f8",  # losses this close are equal
    bar="f8",  # the lowest loss of any split so far
    run="i8",  # the first of the slots for a sorted run
    members="i8",
    failed="i8",
)

# A node still to be grown. Its rows lie in one half of the arena or, at -1, as they were given.
FRAME = _record(
    start="i8",
    size="i8",
    half="i8",
    depth="i8",
    seed="u8",
    parent="i8",
    # For pruning only.
    place="i8",
    stage="i8",
    free="i8",  # the arena is free from here on
    heaviest="i8",
    errors="f8",
    subtree_errors="f8",
)

# How one feature is tallied in the node in hand, and its best split there.
PLAN = _record(
    feature="u4",
    cell="u4",  # where in `blocks` to read the place of a row's slot
    low="i8",  # slot 1 holds the keys below this; each later slot spans 2**shift keys
    shift="i8",
    slots="i8",  # not counting slot 0, which holds the missing values
    at="i8",
    flag="?",  # every key is 1 or 2
    coarse="?",  # a slot may hold several keys
    ranked="?",  # instead, a slot holds one key, which `tops` gives
    missing="?",
    last="i8",  # the last slot with any row
    sides="i8",  # 2 if a second copy of the slots follows, with the missing values on the left
    loss="f8",
    key="i8",  # the largest key that goes left
    missing_left="?",
    cuts="i8",
    first="i8",  # the first slot with any known value
    whole="i8",  # the slot with every row that a cut divides
    minimum="f8",  # the rows that a cut must leave on each side
    left_weight="f8",
    gain="f8",
    split_information="f8",
    first_member="i8",
    members="i8",
)

NODE = _record(
    kind="i4",
    arity="i4",
    feature="i4",
    default="i4",
    share_count="i4",
    operand_count="i4",
    weight="f8",
    impurity="f8",
    answer="f8",
    gain="f8",
    below="u4",  # the rows with the values on either side of a threshold
    above="u4",
    first_share="i8",
)
PAIR = _record(index="i4", value="f8")

Entries: TypeAlias = Annotated[NDArray[Any], array_of(ROW)]
Jobs: TypeAlias = Annotated[NDArray[Any], array_of(JOB)]


class Source(NamedTuple):
    """The encoded table."""

    keys: Annotated[NDArray[np.uint32], array_of(np.uint32, 2, readonly=True)]
    columns: Annotated[NDArray[Any], array_of(COLUMN, readonly=True)]
    targets: ConstFloats
    unscale: ConstFloats  # for each class, what undoes its class weight


class Scratch(NamedTuple):
    """Buffers for the node in hand."""

    table: Floats
    losses: Floats  # for each slot, the loss to the left and to the right of its upper edge
    tops: Annotated[NDArray[np.uint32], array_of(np.uint32)]  # each slot's largest key
    order: Annotated[NDArray[np.uint64], array_of(np.uint64, 2)]  # a sort's two buffers
    plans: Annotated[NDArray[Any], array_of(PLAN)]
    spare_plans: Annotated[NDArray[Any], array_of(PLAN)]
    features: Ints  # in the order of search
    constant_at: Ints  # the depth of the node on the path here in which each was found constant
    channel: Annotated[NDArray[np.uint32], array_of(np.uint32)]  # of each class
    members: Ints  # each feature's best subset: a key times 2, plus its side
    branches: Floats  # for each child: its weight, then its rows
    side: Ints  # the child of each category's key
    blocks: Ints  # the plans again, in lanes
    abandoned: Annotated[NDArray[np.uint8], array_of(np.uint8)]  # another thread sets its one byte


class Growth(NamedTuple):
    """The buffers that grow with the tree."""

    frames: Annotated[NDArray[Any], array_of(FRAME)]
    nodes: Annotated[NDArray[Any], array_of(NODE)]
    shares: Annotated[NDArray[Any], array_of(PAIR)]  # (class, proportion)
    operands: Annotated[NDArray[Any], array_of(PAIR)]  # (child, code)
    arena: Annotated[NDArray[Any], array_of(ROW, 2)]
