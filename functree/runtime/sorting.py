"""A radix sort for kernels. NumPy's sort is out of their reach, and slow on AMD's Zen 4."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.runtime.compiled import inner, signed, unsigned

# `spare` needs this many entries beyond the ones to sort, for the digits' counts.
COUNTS = 2048
# Beyond this many entries, the places that wide digits write to no longer stay in cache.
_CACHED = 2**17


@inner
def sort_by_key(entries: Any, spare: Any, size: int) -> None:
    """Sort the first `size` entries by their upper 32 bits, keeping the order of ties."""
    half = unsigned(32)
    if size <= 20:
        for i in range(1, size):
            entry, j = entries[i], i
            while j and entries[unsigned(j - 1)] >> half > entry >> half:
                entries[unsigned(j)] = entries[unsigned(j - 1)]
                j -= 1
            entries[unsigned(j)] = entry
        return
    low = high = entries[0] >> half
    for i in range(size):
        low, high = min(low, entries[i] >> half), max(high, entries[i] >> half)
    bits = bit_length(signed(high - low))
    widest = 8 if size > _CACHED else min(bit_length(size), 11)
    passes = (bits + widest - 1) // widest
    width = (bits + passes - 1) // max(passes, 1)
    counts, mask = spare[size : size + (1 << width)], unsigned((1 << width) - 1)
    for done in range(passes):
        shift = unsigned(done * width)
        for digit in range(len(counts)):
            counts[digit] = 0
        for i in range(size):
            counts[((entries[i] >> half) - low) >> shift & mask] += unsigned(1)
        place = unsigned(0)
        for digit in range(len(counts)):
            counts[digit], place = place, place + counts[digit]
        for i in range(size):
            digit = ((entries[i] >> half) - low) >> shift & mask
            spare[counts[digit]] = entries[i]
            counts[digit] += unsigned(1)
        entries, spare = spare, entries
    for i in range(size if passes % 2 else 0):
        spare[i] = entries[i]


@inner
def bit_length(x: Any) -> int:
    return signed(np.float64(x).view(np.int64) >> 52) - 1022 if x else 0  # the exponent
