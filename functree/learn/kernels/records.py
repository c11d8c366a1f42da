"""The records and buffers that the growing kernels share.

A node is searched through a *table* of *slots*. A slot holds the *channels* of a set of rows: the
weight of each class present, or a regression's weight and the sums of its residuals, their squares
and their sizes.
A *loss* is an impurity times its weight, so the losses of a split's children add up.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.data.rank_kernels import COLUMN
from functree.runtime.compiled import (
    ConstFloats,
    ConstInts,
    Floats,
    Ints,
    array_of,
    record_of,
)
from functree.runtime.simd import INT_LANES

GINI, ENTROPY, SQUARED_ERROR, CUSTOM, ERROR = range(5)  # ERROR is the weight misclassified
DONE, PAUSED, NEEDS_ROOM, CRITERION_FAILED = range(4)
PRUNE, WEIGH, RAISE, ESTIMATE, WRITE = range(5)

TIE = 1e-9  # the relative difference within which gains and weights are equal
J48_TIE = 1e-6  # C4.5's is absolute

NEVER = 2**31 - 1  # a depth
MOMENTS = 4  # a regression's channels
AHEAD = 12  # rows between asking for a cache line and reading it

# Slots at fixed places, before those of the features.
TOTAL, UNSCALE, SPARE, DISCARDED = range(4)  # from DISCARDED on, one for each unused lane
FIRST_SLOT = DISCARDED + INT_LANES
# Slots kept for a sorted run of rows, at the least.
RUN_SLOTS = 256


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


def filled(kind: np.dtype[Any], size: int = 1, /, **fields: Any) -> NDArray[Any]:
    """`size` records, of which the first has these fields. Everything else is zero."""
    made = np.zeros(size, kind)
    first = made[0]
    for name, value in fields.items():
        first[name] = value
    return made


ROW = _record(index="u4", label="u4", weight="f8")

JOB = _record(
    # The learner's policies, which `learn/policies.py` explains.
    multiway="?",
    binned="?",
    learns_missing="?",
    shares_missing="?",
    by_ratio="?",
    needs_gain="?",
    two_large_suffice="?",
    scales_minimum="?",
    tolerance="f8",
    # What its options ask for.
    bounded="?",  # a split's worth is a concave loss alone, so edges bound the cuts between them
    monotone="?",
    any_binary="?",  # there are enough two-valued columns to tally them together
    any_few="?",  # or of few values, and the rows are in classes and never shared
    any_groups="?",  # some column has categories, or ranges in place of numbers
    criterion="i8",  # while a kernel runs, that of the node in hand
    last_criterion="i8",  # for the nodes just above `max_depth`
    custom="i8",  # the address of a custom criterion
    classes="i8",
    max_depth="i8",
    max_leaves="i8",  # 0 for no budget, and then growth is depth first
    min_split="f8",
    min_leaf="f8",
    min_gain="f8",
    min_impurity="f8",
    max_features="i8",
    many_values="f8",  # C4.5 leaves columns with this many categories out of its average gain
    # What this call asks for.
    first_feature="i8",
    end_feature="i8",
    one_node="?",
    usual_criterion="i8",
    counts_rows="?",  # `any_few`, and every row weighs 1
    # How far it has come: the entries in use in each buffer, or needed there when it has no room.
    frames="i8",
    nodes="i8",
    shares="i8",
    operands="i8",
    arena="i8",
    branches="i8",
    # Best first only.
    floor="i8",  # the frames from here to `frames` are being grown
    parked="i8",  # the frames in use, with those of forks that have not opened
    forks="i8",
    leaves="i8",
    free="i8",  # the arena is free from here on
    # The node in hand.
    depth="i8",
    channels="i8",
    weight="f8",
    mean="f8",
    loss="f8",
    tie="f8",  # losses this close are equal
    bar="f8",  # the lowest loss of any split so far
    to_beat="f8",  # infinity, unless one sweep goes on where another ended
    run="i8",  # the first of the slots for a sorted run
    members="i8",
    failed="i8",
    split_information="f8",  # of the winning test, where the learner has worked it out
    # Under `monotone` only.
    low="f8",  # the bounds on the node's answer, less `mean`
    high="f8",
    excess="f8",  # what it loses by keeping within them
    direction="i8",  # 1 or -1 if the cuts being scored must raise or lower the answer
    unordered="i8",  # the slot whose cut is free of that, since it only parts off missing values
)

# A node still to be grown. Its rows lie in one half of the arena or, at -1, as they were given.
FRAME = _record(
    start="i8",
    size="i8",
    half="i8",
    depth="i8",
    seed="u8",
    parent="i8",
    low="f8",  # the bounds on its answer
    high="f8",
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
    lane="u4",  # its place in its block, while it is tallied
    low="i8",  # slot 1 holds the keys below this; each later slot spans 2**shift keys
    shift="i8",
    slots="i8",  # not counting slot 0, which holds the missing values
    at="i8",
    grouped="?",  # its test is on groups of keys, and not a threshold
    tallied="?",  # along with its like, ahead of the others
    binary="?",  # every key is 1 or 2
    coarse="?",  # a slot may hold several keys
    ranked="?",  # instead, a slot holds one key, which `tops` gives
    missing="?",
    last="i8",  # the last slot with any row
    copies="i8",  # of its slots: 0 if it has no cut, 2 if missing values may go either way
    loss="f8",
    key="i8",  # the largest key that goes left
    missing_left="?",
    cuts="i8",
    first="i8",  # the first slot with any known value
    whole="i8",  # the slot with every row that a cut divides
    minimum="f8",  # the rows that a cut must leave on each side
    left_weight="f8",
    whole_weight="f8",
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
    held="f8",  # under `monotone`, the mean or the second class's share, within its bounds
    below="u4",  # the rows with the values on either side of a threshold
    above="u4",
    first_share="i8",
    first_operand="i8",
    parent="i4",
    first_frame="i4",  # its children's, while it waits to be opened
)
PAIR = _record(index="i4", value="f8")

Job: TypeAlias = Annotated[Any, record_of(JOB)]
Plan: TypeAlias = Annotated[Any, record_of(PLAN)]
Node: TypeAlias = Annotated[Any, record_of(NODE)]
Keys: TypeAlias = Annotated[NDArray[np.uint32], array_of(np.uint32, 2, readonly=True)]
Plans: TypeAlias = Annotated[NDArray[Any], array_of(PLAN)]
NodeRecords: TypeAlias = Annotated[NDArray[Any], array_of(NODE)]
Pairs: TypeAlias = Annotated[NDArray[Any], array_of(PAIR)]
Words: TypeAlias = Annotated[NDArray[np.uint32], array_of(np.uint32)]
Bytes: TypeAlias = Annotated[NDArray[np.uint8], array_of(np.uint8)]
Entries: TypeAlias = Annotated[NDArray[Any], array_of(ROW)]
Jobs: TypeAlias = Annotated[NDArray[Any], array_of(JOB)]


class Source(NamedTuple):
    """The encoded table."""

    keys: Keys
    columns: Annotated[NDArray[Any], array_of(COLUMN, readonly=True)]
    targets: ConstFloats
    unscale: ConstFloats  # for each class, what undoes its class weight
    directions: ConstInts  # for each feature, 1 or -1 if the answer may only rise or fall with it


class Scratch(NamedTuple):
    """Buffers for the node in hand."""

    table: Floats
    sides: Floats  # for each slot, the loss to the left and to the right of its upper edge
    tops: Words  # each slot's largest key
    opened: Bytes  # for each slot, whether its rows are to be sorted
    order: Annotated[NDArray[np.uint64], array_of(np.uint64, 2)]  # a sort's two buffers
    plans: Plans
    spare_plans: Plans
    features: Ints  # in the order of search
    constant_at: Ints  # the depth of the node on the path here in which each was found constant
    channel: Words  # of each class
    members: Ints  # each feature's best subset: a key times 2, plus its side
    branches: Floats  # for each child: its weight, then its rows
    child_of: Ints  # each category's key
    places: Ints  # where in the arena each child's next row goes
    blocks: Ints  # the plans again, in lanes
    seen: Bytes  # for each key, and all 0 between uses
    floats: Floats  # for a function's own use, until it returns
    words: Words  # likewise
    abandoned: Bytes  # another thread sets its one byte


class Growth(NamedTuple):
    """The buffers that grow with the tree."""

    frames: Annotated[NDArray[Any], array_of(FRAME)]
    nodes: NodeRecords
    shares: Pairs  # (class, proportion)
    operands: Pairs  # (child, code)
    forks: Pairs  # (node, gain): a heap of the splits that a budget of leaves has yet to pay for
    arena: Annotated[NDArray[Any], array_of(ROW, 2)]
