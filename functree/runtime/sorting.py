"""A radix sort for kernels. NumPy's sort is out of their reach, and slow on AMD's Zen 4."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.runtime.compiled import Sortable, inner, part, signed, unsigned
from functree.runtime.simd import INT_LANES, load, store

# More entries than this do not stay in cache, so they are first parted by their leading bits.
_CACHED = 2**15
_LEADING_BITS = 12
_DIGIT_BITS = 11
# Up to 2**7 entries are ranked by comparing each with every other, in lanes.
_FEW_BITS = 7
# `spare` needs this many entries beyond the ones to sort, for the digits' counts.
COUNTS = 2**_LEADING_BITS + 2**_DIGIT_BITS
_HALF = np.uint64(32)


@part
def sort_by_key(entries: Sortable, spare: Sortable, size: int) -> None:
    """Sort the first `size` entries by their upper 32 bits, keeping the order of ties."""
    counts = spare[size : size + 2**_DIGIT_BITS]
    if size <= _CACHED:
        _sort_in_cache(entries[:size], spare[:size], counts)
        return
    low, bits = _extent(entries[:size])
    ends, start = spare[size + 2**_DIGIT_BITS : size + COUNTS], 0
    _deal_by_digit(entries[:size], spare, ends, low, max(bits - _LEADING_BITS, 0))
    for end in ends:
        own, out, start = spare[start : signed(end)], entries[start : signed(end)], signed(end)
        if bits > _LEADING_BITS:
            _sort_in_cache(own, out, counts)
        _copy(own, out)


@inner
def _sort_in_cache(entries: Any, spare: Any, counts: Any) -> None:
    size = len(entries)
    if size < 2:
        return
    low, bits = _extent(entries)
    if size <= 2**_FEW_BITS:
        if bits + _FEW_BITS < 32:
            _rank_in_lanes(entries, spare, counts.view(np.int32), low)
        else:
            _rank_one_by_one(entries, spare)
        _copy(spare, entries)
        return
    widest = min(bit_length(size), _DIGIT_BITS)
    passes = (bits + widest - 1) // widest
    width = (bits + passes - 1) // max(passes, 1)
    for done in range(passes):
        _deal_by_digit(entries, spare, counts[: 1 << width], low, done * width)
        entries, spare = spare, entries
    if passes % 2:
        _copy(entries, spare)


@inner
def _extent(entries: Any) -> tuple[int, int]:
    """The lowest key, and the bits that the others need above it."""
    low = high = entries[0]
    for i in range(len(entries)):
        low, high = min(low, entries[i]), max(high, entries[i])
    return low >> _HALF, bit_length(signed((high >> _HALF) - (low >> _HALF)))


@inner
def _deal_by_digit(entries: Any, out: Any, counts: Any, low: Any, skipped_bits: int) -> None:
    """Copy the entries in the order of one digit, leaving in `counts` where each digit's end."""
    mask, shift = unsigned(len(counts) - 1), unsigned(skipped_bits)
    for digit in range(len(counts)):
        counts[digit] = 0
    for i in range(len(entries)):
        counts[((entries[i] >> _HALF) - low) >> shift & mask] += unsigned(1)
    place = unsigned(0)
    for digit in range(len(counts)):
        counts[digit], place = place, place + counts[digit]
    for i in range(len(entries)):
        entry = entries[i]
        digit = ((entry >> _HALF) - low) >> shift & mask
        place = counts[digit]
        out[place], counts[digit] = entry, place + unsigned(1)


@inner
def _rank_in_lanes(entries: Any, out: Any, words: Any, low: Any) -> None:
    size, ranks = len(entries), 2**_FEW_BITS
    for i in range(size):
        words[i] = signed((entries[i] >> _HALF) - low) << _FEW_BITS | i
    for first in range(0, size, INT_LANES):
        own = load(words, first)
        below = own - own
        for i in range(size):
            below = below - ((words[i] - own) >> 31)
        store(words, ranks + first, below)
    for i in range(size):
        out[unsigned(words[unsigned(ranks + i)])] = entries[i]


@inner
def _rank_one_by_one(entries: Any, out: Any) -> None:
    for i in range(len(entries)):
        own, below = entries[i] >> _HALF, unsigned(0)
        for j in range(len(entries)):
            below += unsigned(entries[j] >> _HALF < own + unsigned(j < i))
        out[below] = entries[i]


@inner
def _copy(entries: Any, out: Any) -> None:
    for i in range(len(entries)):
        out[i] = entries[i]


@inner
def bit_length(x: Any) -> int:
    return signed(np.float64(x).view(np.int64) >> 52) - 1022 if x else 0  # the exponent
