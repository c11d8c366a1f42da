"""What functree raises and reports."""

import difflib
import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Option(NamedTuple):
    """An option named in a message. Python spells it as a keyword, and the command as a flag."""

    name: str
    value: object = ...  # none is shown

    def __str__(self) -> str:
        return f"{self.name}=" + ("" if self.value is ... else repr(self.value))


class Message(Exception):
    """Text and the options that it names, kept apart so that nothing has to search the text."""

    parts: tuple[object, ...]

    def __init__(self, *parts: object) -> None:
        self.parts = tuple(
            piece
            for part in parts
            for piece in (part.parts if isinstance(part, Message) else [part])
        )
        super().__init__(self.spelt(str))

    def spelt(self, spell: Callable[[Option], str]) -> str:
        return "".join(spell(p) if isinstance(p, Option) else str(p) for p in self.parts)


class FunctreeError(Message, ValueError):
    """A mistake in the data, an option or a file; the message names the cause."""


class Undecided(FunctreeError):
    """An exact question's time ran out before it was answered. `found` is what it had so far."""

    found: object = None


class FunctreeNotice(Message, UserWarning):
    """Something done to the user's data that they should know of, such as rows left out."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say in which part an error was found."""
    try:
        yield
    except FunctreeError as error:
        raise FunctreeError(f"{place}: ", error) from None


def require(holds: object, what: str | Option, expected: str, found: object) -> None:
    if not holds:
        raise FunctreeError(what, f" must be {expected}, not {reprlib.repr(found)}")


def suggestion(word: object, choices: Iterable[object]) -> str:
    """The end of an error message about a misspelt name: a near match, or what there is."""
    names = [str(choice) for choice in choices]
    folded = {name.casefold(): name for name in names}
    if near := difflib.get_close_matches(str(word).casefold(), folded, n=1):
        return f"did you mean {folded[near[0]]!r}?"
    return "choose from " + ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
