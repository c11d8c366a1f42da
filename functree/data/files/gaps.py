"""The ways in which files say that a value is missing."""

import re

# Among numbers or dates, in lower case.
_GAPS = r"? - -- . – — na n/a n.a. #n/a <na> nan nat null \n none nil"
GAPS = frozenset(["", *_GAPS.split()])

# What only programs write, and so is missing among text too.
NEVER_WORDS = frozenset(["#N/A", "nan", "NaN", "NaT", "<NA>", r"\N"])

# What is missing in a target, and among text where the file has it among numbers as well.
MARKERS = NEVER_WORDS | {"?", "NA", "N/A", "n/a", "NULL", "null"}

_SHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NUM!|NULL!|NAME\?|SPILL!|CALC!)")


def is_sheet_error(text: str) -> bool:
    return bool(_SHEET_ERROR.fullmatch(text))
