"""The public functions: from a leaf, or from totals, to a label, probabilities or a value."""

import numpy as np

from functree.arrays import flat
from functree.exporters.c import reals, shares
from functree.exporters.c.header import Interface
from functree.exporters.c.inputs import bit_patterns
from functree.exporters.c.labels import predict_label
from functree.exporters.c.layouts import Job
from functree.exporters.c.links import applied
from functree.exporters.c.outputs import working_type
from functree.exporters.c.tables import Code, array, fast_type, table
from functree.exporters.c.totals import Numbers, totals_for, whole_span
from functree.prediction.choices import ByLeaf


def answers(job: Job) -> tuple[Code, Code]:
    """`predict` with all that it needs, and then the other functions of a row."""
    api, choice = job.api, job.meaning.choice
    if isinstance(choice, ByLeaf):
        return _by_leaf(job, choice)
    if choice is None and not api.scores:
        return _mean_value(job), Code()
    totals = totals_for(job)
    numbers, real = totals.numbers, working_type(job.meaning, api.outputs)
    code = totals.code + _score_functions(job, numbers, real)
    adding = f"{numbers.declared} totals[{len(job.meaning.base)}];\n    @_totals(x, totals);"
    extras = Code(_raw_functions(job, numbers, adding))
    if choice is None:
        value = applied(job.meaning.link, _argument(job, numbers, real, "totals[0]"))
        return code + _function(api.predict, adding, f"return ({api.outputs}){value};"), extras
    proba = Code(_function(api.predict_proba, adding, _probabilities(job, numbers, real)))
    return code + predict_label(job, totals, choice), extras + _if_available(proba, real)


def _function(signature: str, *statements: str) -> str:
    return f"\n{signature}\n{{\n" + "".join(f"    {line}\n" for line in statements) + "}\n"


def _if_available(code: Code, real: str) -> Code:
    return Code("\n#if DBL_MANT_DIG == 53\n") + code + "#endif\n" if real == "double" else code


def _by_leaf(job: Job, choice: ByLeaf) -> tuple[Code, Code]:
    """Each function has its own copy of the tree: labels need fewer splits and narrower leaves."""
    api, labels = job.api, choice.labels[job.nodes.arity == 0]
    predict = job.trees("@_tree", labels.tolist(), fast_type(int(labels.max())))
    predict += _function(api.predict, "return (int)@_tree(x);")
    counts, classes, amounts = shares.leaf_payments(job)
    if np.array_equal(classes, labels) and (amounts == 1).all():
        code, fill = Code(), "probabilities[@_tree(x)] = 1;"
    else:
        bits = bit_patterns(amounts, api.output_dtype)
        lists = shares.stored(counts, {"label": classes, "bits": bits})
        code, read = job.trees("@_leaf", lists.starts, lists.index), lists.table.read
        code += lists.table.code
        fill = f"""for ({lists.index} at = @_leaf(x);; at++) {{{lists.table.load(2)}
        probabilities[{read["label"]}] = @_{api.outputs}(({api.output_word}){read["bits"]});
        if ({read["last"]}) break;
    }}"""
    clear = f"((volatile {api.outputs} *)probabilities)[i] = 0; /* not memset */"
    code += _function(api.predict_proba, _each_class(clear), fill)
    return predict, _if_available(code, api.outputs)


def _each_class(statement: str) -> str:
    return f"for (int i = 0; i < $_CLASS_COUNT; i++) {statement}"


def _mean_value(job: Job) -> Code:
    """`predict` for a regression tree or forest, whose leaves have the type of the result."""
    api, real = job.api, job.api.outputs
    values = bit_patterns(job.meaning.payments.amounts, api.output_dtype).tolist()
    code, leaf = job.trees("@_tree", values, api.output_word), f"@_{real}({job.leaf})"
    if job.count == 1:
        return code + _function(api.predict, f"return {leaf};")
    if real == "double":
        spare, add = "", f"sum = sum + {leaf};"
    else:
        spare = ", excess = 0"
        add = f"""/* Compensated, so that the error does not grow with the number of trees. */
        volatile float term = {leaf} - excess, before = sum;
        sum = before + term;
        excess = sum - before;
        excess = excess - term;"""
    return code + _function(
        api.predict,
        "/* Volatile keeps -ffast-math from reordering the sum or replacing the division. */",
        f"volatile {real} sum = @_{real}(@_tree(x, 0)), count = {job.count}{spare};",
        job.each_tree(add, first=1),
        "return sum / count;",
    )


def _score_functions(job: Job, numbers: Numbers, real: str) -> str:
    """What turns a total into its score, as `_score` calls it, and multiplies that by the gain."""
    meaning, kind = job.meaning, numbers.kind
    if numbers.form == "bits":
        mean = reals.mean("total", job.count)
        return _function("$_LOCAL uint64_t @_mean(uint64_t total)", f"return {mean};")
    text = ""
    if numbers.form == "whole":
        for result in sorted({real, job.api.scores or real}):
            magnitude = "total" if meaning.votes else "(total < 0 ? -total : total)"
            bits = reals.quotient(magnitude, whole_span(meaning), meaning.divisor, result)
            if not meaning.votes:
                bits += f" | (total < 0 ? {reals.bits_of(-0.0, result):#x}u : 0u)"
            signature = f"$_LOCAL {result} @_{result}_score({kind} total)"
            text += _function(signature, f"return @_{result}({bits});")
    elif meaning.divisor != 1:
        text += _function(
            f"$_LOCAL {kind} @_score({kind} total)",
            "/* Volatile keeps -ffast-math from replacing the division with an estimate. */",
            f"volatile {kind} divisor = {reals.constant(meaning.divisor, kind)};",
            f"volatile {kind} score = total / divisor;",
            "return score;",
        )
    if meaning.gain != 1:
        text += _function(
            f"$_LOCAL {real} @_gained({real} score)",
            f"volatile {real} product = score * {reals.constant(meaning.gain, real)};",
            "return product;",
        )
    return text


def _score(job: Job, numbers: Numbers, real: str, total: str) -> str:
    """A total over the divisor, rounded as the model rounds it and then to `real`."""
    if numbers.form == "bits":
        return f"@_{real}({'@_narrowed' * (real == 'float')}(@_mean({total})))"
    if numbers.form == "whole":
        return f"@_{real}_score({total})"
    return f"({real})" + (total if job.meaning.divisor == 1 else f"@_score({total})")


def _gained(job: Job, score: str) -> str:
    return score if job.meaning.gain == 1 else f"@_gained({score})"


def _argument(job: Job, numbers: Numbers, real: str, total: str) -> str:
    score = _score(job, numbers, real, total)
    # A tiny score times the gain could vanish in float, and only its sign matters to a step.
    return score if (job.meaning.link, real) == ("step", "float") else _gained(job, score)


def _probabilities(job: Job, numbers: Numbers, real: str) -> str:
    link, result = job.meaning.link, job.api.outputs
    if link == "softmax":
        return _softmax(job, numbers, real)
    if len(job.meaning.base) == job.meaning.classes:
        each = applied(link, _argument(job, numbers, real, "totals[i]"))
        return _each_class(f"probabilities[i] = ({result}){each};")
    second = applied(link, "score")
    first = applied(link, "-score") if link == "logistic" else f"(1 - {second})"
    return f"""{real} score = {_argument(job, numbers, real, "totals[0]")};
    probabilities[0] = ({result}){first};
    probabilities[1] = ({result}){second};"""


def _softmax(job: Job, numbers: Numbers, real: str) -> str:
    """Double takes the model's own steps. Float subtracts first, which loses least."""
    result = job.api.outputs
    own, top = (_score(job, numbers, real, total) for total in ("totals[i]", "top"))
    if real == "double":
        below = f"{_gained(job, own)} - {_gained(job, top)}"
    elif numbers.real:
        below = _gained(job, f"{own} - {top}")
    else:
        below = _argument(job, numbers, real, f"({numbers.kind})(totals[i] - top)")
    return f"""{numbers.kind} top = totals[0];
    volatile {real} sum = 0;
    {_each_class("if (totals[i] > top) top = totals[i];")}
    {_each_class("{")}
        volatile {real} below = {below}, weight = @_exp(below);
        probabilities[i] = ({result})weight;
        sum = sum + weight;
    }}
    {_each_class(f"probabilities[i] = ({result})(({real})probabilities[i] / sum);")}"""


def _raw_functions(job: Job, numbers: Numbers, adding: str) -> str:
    """A sum's `predict_scores` and, in whole numbers, its `predict_totals`."""
    api, each = job.api, "for (int i = 0; i < $_SCORE_COUNT; i++)"
    if not api.scores:
        return ""
    score = _score(job, numbers, api.scores, "totals[i]")
    # Volatile, or a plain copy may become a call to memcpy.
    scores = f"{each} ((volatile {api.scores} *)scores)[i] = {score};"
    text = _if_available(Code(_function(api.predict_scores, adding, scores)), api.scores).text
    if api.totals:
        copy = f"{each} ((volatile {api.totals} *)sums)[i] = ({api.totals})totals[i];"
        text += _function(api.predict_totals, adding, copy)
    return text


def class_name(encoded: list[bytes], api: Interface) -> Code:
    """`class_name`, which copies so that callers need not know where a core keeps constants."""
    text = np.frombuffer(b"".join(name + b"\0" for name in encoded), np.uint8)
    starts = flat.offsets(np.array([len(name) + 1 for name in encoded], np.int32))[:-1]
    places = table("@_place", "label", {"start": starts})
    index = fast_type(len(text))
    function = f"""
{api.class_name}
{{
    volatile char *to = name; /* a plain loop may become a call to strcpy */
    if (label >= 0 && label < $_CLASS_COUNT) {{{places.load(2)}
        for ({index} at = ({index}){places.read["start"]}; $_READ8(@_text, at); at++) {{
            *to++ = (char)$_READ8(@_text, at);
        }}
    }}
    *to = 0;
    return name;
}}
"""
    return array("@_text", text) + places.code + function
