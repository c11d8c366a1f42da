"""`predict` for a model that chooses its label from totals."""

import numpy as np

from functree.arrays import flat
from functree.exporters.c import reals
from functree.exporters.c.inputs import Inputs, bit_patterns
from functree.exporters.c.layouts import Job
from functree.exporters.c.tables import Code, fast_type, signed_type, table
from functree.exporters.c.totals import Numbers, Totals, whole_span
from functree.prediction.choices import Above, Largest
from functree.prediction.lowering import Lowered


def predict_label(job: Job, totals: Totals, choice: Above | Largest) -> Code:
    meaning, numbers = job.meaning, totals.numbers
    if isinstance(choice, Above):
        tables, check, ending = Code(), *_above(meaning, numbers, choice)
    elif choice.factors or choice.offsets or (numbers.real and choice.divisor != 1):
        check, (tables, ending) = "", _weighed(job, numbers, choice)
    else:
        tables, check, ending = Code(), _majority(job, numbers), _largest(job, numbers)
    adding = totals.checking(check) if totals.checking and check else "@_totals(x, totals);"
    return (
        tables
        + f"""
{job.api.predict}
{{
    {numbers.declared} totals[{len(meaning.base)}];
    {adding}
    {ending}
}}
"""
    )


def _above(meaning: Lowered, numbers: Numbers, choice: Above) -> tuple[str, str]:
    """A check by which to stop early, and the final choice. Floats are compared as integers."""
    total, cut, label = f"totals[{choice.output}]", choice.cut, choice.label
    check = ""
    if numbers.real:
        bits, key = f"@_{numbers.form}_bits({total})", reals.bits_of(cut + 0.0, numbers.form)
        signed = reals.word(numbers.form)[1:]
        test = f"({signed}){bits} > {key:#x}" if cut >= 0 else f"{bits} < {key:#x}u"
    elif cut < (meaning.reach[0][choice.output] if numbers.form == "whole" else 0):
        test = "1"
    elif numbers.form == "bits":
        test = f"{total} > {reals.bits_of(cut + 0.0, 'double'):#x}u"
    elif cut >= meaning.reach[1][choice.output]:
        test = "0"
    else:
        test = f"{total} > {int(cut)}"
        if meaning.votes:
            check = f"""if ({test}) return {label};
        if (totals[{1 - choice.output}] >= {int(meaning.divisor - cut)}) break;"""
    return check, f"return {test};" if label else f"return !({test});"


def _majority(job: Job, numbers: Numbers) -> str:
    """A check for a class that holds more than half of all that the trees can give."""
    meaning = job.meaning
    if meaning.votes and meaning.classes != 2:
        return f"if (totals[label] > {int(meaning.divisor) // 2}u) return label;"
    if meaning.votes:
        return _above(meaning, numbers, Above(1, meaning.divisor // 2, 1))[0]
    if numbers.form != "bits":
        return ""
    counts, _, amounts = meaning.payments
    half = np.bincount(flat.owners(counts), amounts).max() * job.count / 2
    # The upper half of the bits is enough, and leaves room for every rounding.
    enough = (reals.bits_of(half, "double") >> 32) + 1
    return f"if ((uint32_t)(totals[label] >> 32) > {enough:#x}u) return label;"


def _largest(job: Job, numbers: Numbers) -> str:
    if job.meaning.classes == 2 and numbers.form != "bits":
        return "return totals[1] > totals[0];"
    merged = """
    for (int i = 0; i < best; i++) { /* dividing can make a tie of totals that nearly are one */
        if (totals[best] - totals[i] < 8u && @_mean(totals[i]) == @_mean(totals[best])) return i;
    }"""
    return f"""int best = 0;
    for (int i = 1; i < $_CLASS_COUNT; i++) {{
        if (totals[i] > totals[best]) best = i;
    }}{merged if numbers.form == "bits" else ""}
    return best;"""


def _weighed(job: Job, numbers: Numbers, choice: Largest) -> tuple[Code, str]:
    """The choice of the class whose total is worth most, once divided, multiplied or offset."""
    given = np.array(choice.factors or choice.offsets or [0.0])
    span = whole_span(job.meaning) if numbers.form == "whole" else 0
    if numbers.form != "whole":
        codes = bit_patterns(given, Inputs("float" if numbers.form == "float" else "double").dtype)
    else:
        codes = (given - (given.min() if choice.offsets else 0)).astype(np.uint64)
    weights = table("@_weight", "i", {"code": codes})
    code, kind, least = weights.read["code"], numbers.kind, "0"
    if numbers.real:
        divided = "@_score(totals[i])" if choice.divisor != 1 else "totals[i]"
        worth = f"{divided} + {numbers.amount(code)}" if choice.offsets else divided
        least = reals.constant(float(np.finfo(job.meaning.dtype).min), numbers.form)
    elif numbers.form == "bits":
        worth = f"@_product(@_mean(totals[i]), {code})"
    elif choice.factors:
        kind = fast_type(span * int(codes.max()))
        worth = f"({kind})(({kind})totals[i] * ({kind}){code})"
    else:
        kind, least = signed_type(span + int(codes.max())), str(-span)
        worth = f"({kind})(({kind})totals[i] + ({kind}){code})"
    return (
        weights.code,
        f"""int best = 0;
    {kind} most = {least};
    for (int i = 0; i < $_CLASS_COUNT; i++) {{{weights.load(2)}
        {"volatile " * numbers.real}{kind} worth = {worth};
        if (worth > most) {{
            most = worth;
            best = i;
        }}
    }}
    return best;""",
    )
