"""The colours of classes, and of numbers from low to high."""

from __future__ import annotations

import colorsys

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then five more.
_CLASSES = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#c9bd1f"),
    *("#7e57c2", "#8d6e63", "#6b8e23", "#607d8b", "#ad1457"),
)
_RAMP = ((44, 123, 182), (160, 160, 160), (224, 98, 45))


def class_colour(label: int) -> str:
    if label < len(_CLASSES):
        return _CLASSES[label]
    channels = colorsys.hls_to_rgb(label * 0.382 % 1, 0.5, 0.5)  # the golden angle apart
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def ramp_colour(rank: float) -> str:
    """The colour that is this far from blue, at 0, through grey to orange, at 1."""
    end, away = _RAMP[2 * (rank > 0.5)], abs(2 * rank - 1)
    channels = zip(_RAMP[1], end, strict=True)
    return "#" + bytes(round(grey + away * (own - grey)) for grey, own in channels).hex()
