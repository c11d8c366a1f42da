"""Options that take a list with commas, in which a name may hold a comma itself."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from functree.errors import FunctreeError, Option


def listed_names(texts: Iterable[str], known: Container[str]) -> list[str]:
    """From `A,B`."""
    return [name for text in texts for name in ([text] if text in known else text.split(","))]


def listed_pairs(
    texts: Iterable[str], known: Container[str], option: str, form: str
) -> Iterator[tuple[str, str]]:
    """From `A=1,B=2`. `form` shows a pair in the message about a mistake."""
    for text in texts:
        for pair in [text] if text.rpartition("=")[0] in known else filter(None, text.split(",")):
            name, equals, value = pair.rpartition("=")
            if not equals:
                raise FunctreeError(Option(option), f" takes {form}, not {pair!r}")
            yield name, value
