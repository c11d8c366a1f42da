"""What functree raises and reports."""

import difflib
from collections.abc import Iterable


class FunctreeError(ValueError):
    """A mistake in the data, an option or a file; the message names the cause."""


class FunctreeNotice(UserWarning):
    """Something done to the user's data that they should know of, such as rows left out."""


def suggestion(word: object, choices: Iterable[object]) -> str:
    """The end of an error message about a misspelt name: a near match, or what there is."""
    names = [str(choice) for choice in choices]
    folded = {name.casefold(): name for name in names}
    if near := difflib.get_close_matches(str(word).casefold(), folded, n=1):
        return f"did you mean {folded[near[0]]!r}?"
    return "choose from " + ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
