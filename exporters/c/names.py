"""The user's names as C identifiers and comments."""

import re
import unicodedata
from collections.abc import Iterable

from attrs import frozen

from functree.errors import FunctreeError
from functree.schema import Schema

_LONGEST_WORD = 40


@frozen
class Names:
    """The header's identifiers. Each feature has one name in `categories` for each of its codes."""

    features: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]
    classes: tuple[str, ...]

    @property
    def values(self) -> dict[str, int]:
        groups = (self.features, *self.categories, self.classes)
        return {name: index for group in groups for index, name in enumerate(group)}


def prefix_for(name: str) -> str:
    """What every identifier starts with, in an export whose files are `name`.c and `name`.h."""
    if re.search(r'["\\/]|\?\?', name) or not name.isprintable():
        raise FunctreeError(f"C cannot #include a file named {name!r}: choose a plainer name")
    prefix = _word(name)
    return prefix if prefix[:1].isalpha() else f"model_{prefix}".rstrip("_")


def names_for(schema: Schema, prefix: str) -> Names:
    """Distinct identifiers for everything in a schema."""
    upper = prefix.upper()
    taken = {f"{upper}_{count}" for count in ("FEATURE_COUNT", "CLASS_COUNT", "CLASS_NAME_SIZE")}
    features = _distinct(f"{upper}_FEATURE", schema.names, taken)
    categories = tuple(
        _distinct(
            own.replace(f"{upper}_FEATURE", f"{upper}_CATEGORY", 1),
            feature.categories + ("other",) * bool(feature.pooled),
            taken,
        )
        for own, feature in zip(features, schema.features, strict=True)
    )
    return Names(features, categories, _distinct(f"{upper}_CLASS", schema.classes, taken))


def _distinct(group: str, labels: Iterable[object], taken: set[str]) -> tuple[str, ...]:
    names = []
    for index, label in enumerate(labels):
        text = re.sub(r"^-(?=\d)", "minus_", str(label))
        name = f"{group}_{_word(text).upper() or index}"
        while name in taken:
            name += f"_{index}"
        taken.add(name)
        names.append(name)
    return tuple(names)


def _word(text: str) -> str:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[A-Za-z0-9]+", unaccented))[:_LONGEST_WORD].rstrip("_")


def quoted(value: object) -> str:
    r"""A value as one line of text that cannot end, nest or splice the comment that holds it.

    >>> print(quoted("*/ ??/\n"))
    '*\/ ??\/\n'
    """
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?\?)(?=[=/'()!<>-])", r"\\", repr(value))
