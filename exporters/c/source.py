"""A model as freestanding C99. `specs/c-export.md` is the contract."""

from attrs import frozen

from functree.arrays import flat
from functree.combine import Sum
from functree.errors import FunctreeError, Option, suggestion
from functree.exporters.c import reals
from functree.exporters.c.answers import answers, class_name
from functree.exporters.c.conditions import input_helpers
from functree.exporters.c.flash import FLASH, reach_check
from functree.exporters.c.header import Interface, generated, header, stamp_check
from functree.exporters.c.inputs import checked_inputs
from functree.exporters.c.layouts import Job
from functree.exporters.c.links import link_functions
from functree.exporters.c.names import names_for, prefix_for
from functree.exporters.c.nested import comparison_helpers
from functree.exporters.c.outputs import output_type, working_type
from functree.exporters.c.tables import Code
from functree.exporters.c.totals import in_whole_numbers, whole_span
from functree.model import Model
from functree.prediction.lowering import lowered

_OPTIONS = ("optimize", "inputs", "missing", "outputs")

_LINKAGE = """
#ifdef __GNUC__
#define $_INLINE static inline __attribute__((always_inline, unused))
#define $_LOCAL static inline __attribute__((unused))
#else
#define $_INLINE static inline
#define $_LOCAL static inline
#endif
"""


@frozen
class CFiles:
    """The text of each file by its suffix, and the bytes of the tables that `predict` reads."""

    files: dict[str, str]
    table_bytes: int


def c_files(
    model: Model,
    name: str,
    *,
    optimize: str = "size",
    inputs: str | None = None,
    missing: int | None = None,
    outputs: str | None = None,
    single_header: bool = False,
    **unknown: object,
) -> CFiles:
    """The model as `name`.c and `name`.h, or as the header alone.

    `optimize` is "size" or "speed". `inputs` is "float", "double" or an integer type such as
    "int16", in which case `missing` may name the value that stands for a missing one. `outputs` is
    "float" or "double". Both types default to the narrowest that loses nothing.
    """
    for option in unknown:
        raise FunctreeError("C has no option ", Option(option), f": {suggestion(option, _OPTIONS)}")
    _require_choice("optimize", optimize, ("size", "speed"))
    if outputs is not None:
        _require_choice("outputs", outputs, ("float", "double"))
    schema, nodes, meaning = model.schema, flat.concatenate(model.nodes), lowered(model)
    summed = isinstance(model.combine, Sum)
    api = Interface(
        prefix_for(name),
        checked_inputs(model, nodes, inputs, missing),
        output_type(meaning, summed, outputs),
        len(schema.features),
        len(schema.classes),
        single_header,
        *(_raw_types(model) if summed else ()),
    )
    names = names_for(schema, api.prefix)
    meaning = meaning if summed else in_whole_numbers(meaning)
    job = Job(schema, nodes, meaning, api, names.features, optimize == "size")
    predict, extras = answers(job)
    labels = [str(label).encode(errors="replace") for label in schema.classes]
    if labels:
        extras += Code("\n") + class_name(labels, api)
    body = api.spell(_with_helpers(model, api, predict + extras.text))
    name_size = max(map(len, labels), default=0) + 1
    if single_header:
        return CFiles({".h": header(model, names, api, name_size, body)}, predict.bytes)
    declared = header(model, names, api, name_size)
    source = f'/* {generated(model)} */\n#include "{name}.h"\n\n{stamp_check(declared)}\n{body}'
    return CFiles({".c": source, ".h": declared}, predict.bytes)


def _raw_types(model: Model) -> tuple[int, str, str | None]:
    """How many scores a sum has, their type, and that of its totals if they are whole."""
    meaning = lowered(model)
    scores = "float" if meaning.arithmetic == "float32" else "double"
    if meaning.arithmetic != "whole":
        return len(meaning.base), scores, None
    return len(meaning.base), scores, "int32_t" if whole_span(meaning) < 2**31 else "int64_t"


def _with_helpers(model: Model, api: Interface, code: Code) -> str:
    text = input_helpers(api.inputs) + comparison_helpers(api.inputs) + "\n" + code.text
    real = working_type(lowered(model), api.outputs)
    links = reals.called_by(text, link_functions(real))
    shared = reals.called_by(links + text, reals.FUNCTIONS)
    if links and real == "double":
        links = f"\n#if DBL_MANT_DIG == 53{links}#endif\n"
    return FLASH + reach_check(code.bytes) + _LINKAGE + shared + links + text


def _require_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise FunctreeError(Option(option, value), f" is not known: {suggestion(value, choices)}")
