"""The header: what a firmware engineer sees of a model."""

import re
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from attrs import frozen

from functree.errors import FunctreeError
from functree.exporters.c.inputs import TYPES, Inputs
from functree.exporters.c.names import Names, quoted
from functree.exporters.c.outputs import working_type
from functree.exporters.fingerprint import stamp
from functree.model import Model
from functree.prediction.lowering import Lowered, lowered
from functree.schema import Feature

_UNITS = {"D": "days", "s": "seconds", "ms": "milliseconds", "us": "microseconds"}
_POOLED_SHOWN = 8


@frozen
class Interface:
    """All that a caller must know of an export. Regression has 0 `classes`.

    Only a sum has `scores`, and only one of whole numbers has `totals`. Each is a C type.
    """

    prefix: str
    inputs: Inputs
    outputs: str
    features: int
    classes: int
    single_header: bool
    score_count: int = 0
    scores: str | None = None
    totals: str | None = None

    @property
    def output_dtype(self) -> np.dtype[Any]:
        return Inputs(self.outputs).dtype

    @property
    def output_word(self) -> str:
        """The integer type that holds an output's bits."""
        return f"uint{Inputs(self.outputs).bits}_t"

    @property
    def result(self) -> str:
        return "int" if self.classes else self.outputs

    @property
    def predict(self) -> str:
        return self._declare(f"{self.result} {self.prefix}_predict(const {self.inputs.c_type} *x)")

    @property
    def predict_proba(self) -> str:
        parameters = f"const {self.inputs.c_type} *x, {self.outputs} *probabilities"
        return self._declare(f"void {self.prefix}_predict_proba({parameters})")

    @property
    def predict_scores(self) -> str:
        parameters = f"const {self.inputs.c_type} *x, {self.scores} *scores"
        return self._declare(f"void {self.prefix}_predict_scores({parameters})")

    @property
    def predict_totals(self) -> str:
        parameters = f"const {self.inputs.c_type} *x, {self.totals} *sums"
        return self._declare(f"void {self.prefix}_predict_totals({parameters})")

    @property
    def class_name(self) -> str:
        return self._declare(f"char *{self.prefix}_class_name(int label, char *name)")

    @property
    def vectors(self) -> dict[str, tuple[str, int]]:
        """The type and length of what each function that fills an array writes, by its name."""
        kinds = {
            "predict_proba": (self.outputs, self.classes),
            "predict_scores": (self.scores, self.score_count),
            "predict_totals": (self.totals, self.score_count),
        }
        return {name: (kind, count) for name, (kind, count) in kinds.items() if kind and count}

    def _declare(self, function: str) -> str:
        return f"static inline {function}" if self.single_header else function

    def spell(self, text: str) -> str:
        """Generated text, which holds none of the user's, with this export's prefix filled in."""
        return text.replace("@", self.prefix).replace("$", self.prefix.upper())


def read_interface(text: str, where: str) -> Interface:
    """The interface that a header declares."""

    def found(pattern: str) -> str | None:
        return match[1] if (match := re.search(pattern, text, re.MULTILINE)) else None

    kinds = "|".join(TYPES)
    pattern = rf"^(static inline )?(int|float|double) (\w+)_predict\(const ({kinds})(?:_t)? \*x\);"
    predict = re.search(pattern, text, re.MULTILINE)
    features = found(r"^#define \w+_FEATURE_COUNT (\d+)")
    if not predict or not features:
        raise FunctreeError(f"{where} is not a header that functree exported: export it again")
    inline, result, prefix, inputs = predict.groups()
    missing = found(r"^#define \w+_MISSING \((-?\d+)\)")
    return Interface(
        prefix,
        Inputs(inputs, None if missing is None else int(missing)),
        found(r"^[\w ]+_predict_proba\([\w *]+, (float|double) ") or result,
        int(features),
        int(found(r"^#define \w+_CLASS_COUNT (\d+)") or 0),
        bool(inline),
        int(found(r"^#define \w+_SCORE_COUNT (\d+)") or 0),
        found(r"^[\w ]+_predict_scores\([\w *]+, (float|double) "),
        found(r"^[\w ]+_predict_totals\([\w *]+, (int\d+_t) "),
    )


def read_constants(text: str) -> dict[str, int]:
    """The value of each feature, category and class that a header names."""
    return {name: int(value) for name, value in re.findall(r"(?m)^ +(\w+) = (\d+),? /\*", text)}


def generated(model: Model) -> str:
    """The words by which `verify` knows which model a file came from."""
    return f"Generated from the model with {stamp(model)}."


def header(model: Model, names: Names, api: Interface, name_size: int, body: str = "") -> str:
    """The header's text. The single-header form has the definitions as its `body`."""
    schema, upper = model.schema, api.prefix.upper()
    meaning, count = lowered(model), len(model.trees)
    group = "sum" if api.scores else "forest"
    trees = f"A {group} of {count} trees" if count > 1 else "A decision tree"
    parts = [
        f"/* {trees} with {model.leaf_count} leaves that predicts {quoted(schema.target)}.\n"
        f" * {generated(model)}\n * Export the model again rather than edit this. */\n"
        f"#ifndef FUNCTREE_{upper}_H\n#define FUNCTREE_{upper}_H\n\n"
        "#include <float.h>\n#include <stdint.h>\n",
        api.spell(_double_check(api, meaning)),
        f"/* Where each feature goes in x. */\n#define {upper}_FEATURE_COUNT {api.features}\n"
        + _enum(names.features, map(_describe, schema.features)),
        *(
            _category_heading(feature, own, codes) + _enum(codes, _categories(feature))
            for feature, own, codes in zip(
                schema.features, names.features, names.categories, strict=True
            )
            if codes
        ),
        api.spell(_missing(api.inputs)),
    ]
    if api.classes:
        parts.append(
            f"/* What {api.prefix}_predict returns. */\n"
            f"#define {upper}_CLASS_COUNT {api.classes}\n"
            f"#define {upper}_CLASS_NAME_SIZE {name_size}\n"
            + _enum(names.classes, map(quoted, schema.classes))
        )
    functions = _functions(api, meaning)
    if not api.single_header:
        checksum = zlib.crc32("".join([*parts, functions]).encode())
        parts.append(f"/* A checksum of this header. */\n#define {upper}_STAMP {checksum:#010x}\n")
    parts += [
        '#ifdef __cplusplus\nextern "C" {\n#endif\n',
        api.spell(functions),
        "#ifdef __cplusplus\n}\n#endif\n",
        body,
        "#endif\n",
    ]
    return "\n".join(filter(None, parts))


def stamp_check(text: str) -> str:
    """What stops a source file from compiling with the header of another export."""
    name, checksum = re.findall(r"(?m)^#define (\w+_STAMP) (\w+)$", text)[0]
    error = "the header is from another export: export the model again"
    return f'#if {name} != {checksum}\n#error "{error}"\n#endif\n'


def _double_check(api: Interface, meaning: Lowered) -> str:
    needs = []
    if api.scores and meaning.arithmetic == "float64":
        needs.append(("adds", "make a whole-number model of it with functree quantize"))
    elif not api.classes and api.outputs == "double":
        needs.append(("returns", "export it with outputs=float"))
    elif not api.classes and working_type(meaning, api.outputs) == "double":
        needs.append(("works its link out in", "its scores are too large or small for float"))
    if api.inputs.name == "double":
        needs.append(("takes", "export it with float or integer inputs"))
    errors = "".join(
        f'#error "@_predict {verb} 64-bit doubles, which this compiler lacks: {cure}"\n'
        for verb, cure in needs
    )
    return errors and f"#if DBL_MANT_DIG != 53\n{errors}#endif\n"


def _enum(names: Iterable[str], remarks: Iterable[str]) -> str:
    names = list(names)
    lines = [
        f"    {name} = {index}{',' * (index < len(names) - 1)} /* {remark} */\n"
        for index, (name, remark) in enumerate(zip(names, remarks, strict=True))
    ]
    return f"enum {{\n{''.join(lines)}}};\n" if lines else ""


def _describe(feature: Feature) -> str:
    if feature.kind == "date" and feature.unit:
        return f"{quoted(feature.name)}: {_UNITS[feature.unit]} since {quoted(feature.epoch)}"
    return f"{quoted(feature.name)}: a {feature.kind}"


def _category_heading(feature: Feature, name: str, codes: tuple[str, ...]) -> str:
    if feature.pools_unseen:
        return (
            f"/* What to put in x[{name}]. For a category that is not listed, put\n"
            f" * {codes[-1]}. Any other value counts as missing. */\n"
        )
    return f"/* What to put in x[{name}]. Any other value is an unseen category. */\n"


def _categories(feature: Feature) -> list[str]:
    remarks = list(map(quoted, feature.categories))
    if feature.pooled:
        rare = [*map(quoted, feature.pooled), *["those never seen"] * feature.pools_unseen]
        lines = (", ".join(rare[i : i + _POOLED_SHOWN]) for i in range(0, len(rare), _POOLED_SHOWN))
        remarks.append("any of " + ",\n        ".join(lines))
    return remarks


def _missing(inputs: Inputs) -> str:
    if inputs.missing is not None:
        return (
            f"/* What to put in x for a missing value. */\n#define $_MISSING ({inputs.missing})\n"
        )
    return "" if inputs.whole else "/* A missing value is NaN. */\n"


def _functions(api: Interface, meaning: Lowered) -> str:
    answer = "class" if api.classes else "value"
    parts = [f"/* The {answer} for the $_FEATURE_COUNT features in x. */\n{api.predict};\n"]
    if api.classes or api.scores:
        parts.append(
            "/* The rest take no flash unless they are called, given\n"
            " * -ffunction-sections -fdata-sections -Wl,--gc-sections. */\n"
        )
    if api.classes:
        real = working_type(meaning, api.outputs)
        cure = "export_with_outputs_float" if api.outputs == "double" else "call_predict_totals"
        parts += [
            "/* Writes $_CLASS_COUNT probabilities, one for each class. */\n"
            + _if_available(api.predict_proba, "proba", real, cure),
            "/* Copies a class's name, in UTF-8, to the $_CLASS_NAME_SIZE bytes at name, and "
            f"returns name. */\n{api.class_name};\n",
        ]
    if api.scores:
        parts.append(
            "/* Writes the $_SCORE_COUNT scores before the link, bit for bit the model's. */\n"
            f"#define $_SCORE_COUNT {api.score_count}\n"
            + _if_available(api.predict_scores, "scores", api.scores, "call_predict_totals")
        )
    if api.totals:
        parts.append(
            f"/* Writes those as whole numbers: a score is its sum over {meaning.divisor!r}. */\n"
            f"{api.predict_totals};\n"
        )
    return "\n".join(parts)


def _if_available(declaration: str, name: str, real: str, cure: str) -> str:
    """Where a function needs doubles that the compiler lacks, only a call of it fails."""
    if real != "double":
        return f"{declaration};\n"
    return (
        f"#if DBL_MANT_DIG == 53\n{declaration};\n#else\n#define @_predict_{name}(x, p) "
        f"@_predict_{name}_needs_a_64_bit_double_so_{cure}\n#endif\n"
    )
