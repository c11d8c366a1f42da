"""Checks of what a model records of how it was made."""

import math
import reprlib
from numbers import Integral

from functree import limits
from functree.checks.plain import check_distinct, check_labels, check_text
from functree.errors import located, require
from functree.history import Recipe, Validation


def check_history(learner: object, validation: object, classes: int) -> None:

    def check_option(value: object, room: int) -> None:
        require(room, "an option", f"at most {limits.OPTION_DEPTH} levels deep", value)
        match value:
            case Recipe(name, options):
                check_text(name, "a learner's name")
                paired = type(options) is tuple and all(
                    type(pair) is tuple and len(pair) == 2 for pair in options
                )
                require(paired, "options", "a tuple of (name, value) tuples", options)
                for key, option in options:
                    check_text(key, "an option's name")
                    with located(f"option {reprlib.repr(key)}"):
                        check_option(option, room - 1)
                check_distinct([key for key, _ in options], "option")
            case tuple():
                for item in value:
                    check_option(item, room - 1)
            case _ if value is not None:
                check_labels([value], "values")

    if learner is not None:
        require(isinstance(learner, Recipe), "learner", "a Recipe or None", learner)
        with located("learner"):
            check_option(learner, limits.OPTION_DEPTH)
    match validation:
        case Validation(
            method, float() | int() as score, float() | int() | None as baseline
        ) if not (math.isnan(score) or math.isnan(baseline or 0)):
            check_text(method, "the validation's method")
            _check_recall(validation, classes)
        case _:
            require(validation is None, "validation", "a method and a score, or None", validation)


def _check_recall(validation: Validation, classes: int) -> None:
    for index, share in validation.recall:
        is_class = type(index) is not bool and isinstance(index, Integral) and 0 <= index < classes
        require(is_class, "an index in recall", f"one of the {classes} classes", index)
        require(0 <= share <= 1, "a recall", "from 0 to 1", share)
