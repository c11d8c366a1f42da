"""How much room text needs, with no font at hand.

A figure is set in whatever sans-serif its reader has. These widths, in ems, are no less than those
of the widest common ones, DejaVu Sans and Verdana.
"""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_ASCII = {
    **dict.fromkeys("ijl'", 0.35),
    **dict.fromkeys(" .,Ift", 0.42),
    **dict.fromkeys('r!"()-/:;[\\]|J', 0.47),
    **dict.fromkeys("ABCDGHKNOQRUVXZ&", 0.79),
    **dict.fromkeys("Mw#+<=>^~", 0.87),
    **dict.fromkeys("Wm%@", 1.08),
}
_BOLD = 1.13
# Latin, Greek and Cyrillic letters, an ellipsis, and the square scripts of East Asia.
_KNOWN = re.compile("[ -ſΆ-ώЀ-џ…·ぁ-ヺ一-鿿가-힣]*")
_WORDS = re.compile(r"[^ _]*[ _]+|[^ _]+")


@lru_cache(4096)
def text_width(text: str, size: float, bold: bool = False) -> float:
    return sum(map(_ems, text)) * size * (_BOLD if bold else 1)


def is_bounded(text: str) -> bool:
    """Whether `text_width` is sure to be enough. Other text has to be fitted to it."""
    return bool(_KNOWN.fullmatch(text))


@lru_cache(4096)
def _ems(letter: str) -> float:
    if letter.isascii():
        return _ASCII.get(letter, 0.69 if letter.isupper() else 0.64)
    if unicodedata.combining(letter):
        return 0.0
    if (bare := unicodedata.normalize("NFD", letter)[0]) != letter:
        return _ems(bare) + 0.12 * (letter in "ľďΆΈΉΊΌΎΏ")
    if unicodedata.east_asian_width(letter) in "WF" or letter in "…©®¼½¾æœŉжмфшщыюљњφω":
        return 1.05
    if letter.isupper():
        return 1.2
    return 0.84 if is_bounded(letter) and not letter.isalpha() else 0.72


@lru_cache(4096)  # a large tree says the same few things on many cards
def wrapped(text: str, size: float, bold: bool, room: float) -> tuple[str, ...]:
    """Lines that fit, broken after a space or an underscore where there is one."""
    lines, used = [""], 0.0
    for word in _WORDS.findall(text):
        for piece in [word] if text_width(word.rstrip(), size, bold) <= room else word:
            if used and used + text_width(piece.rstrip(), size, bold) > room:
                lines.append("")
                used = 0.0
            lines[-1] += piece
            used += text_width(piece, size, bold)
    return tuple(line.strip() for line in lines if line.strip())
