"""The C that adds up the leaves' amounts, in the model's arithmetic and in tree order."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.arrays import flat
from functree.exporters.c import reals, shares
from functree.exporters.c.bit_layout import bit_totals
from functree.exporters.c.inputs import Inputs, bit_patterns
from functree.exporters.c.layouts import FEW_BRANCHES, Job
from functree.exporters.c.tables import Code, fast_type, signed_type, table
from functree.prediction.choices import Above, Largest
from functree.prediction.lowering import Lowered

# Roughly the bytes of code by which reading fractions outgrows reading a plain list.
_FRACTION_COST = 64


@frozen
class Numbers:
    """How totals of the C type `kind` are held.

    "bits" are float64 proportions, which `reals` adds as integers. A table holds a whole amount
    less `least`, and any other as its bits.
    """

    form: Literal["whole", "float", "double", "bits"]
    kind: str
    least: int = 0

    @property
    def real(self) -> bool:
        return self.form in ("float", "double")

    @property
    def declared(self) -> str:
        """Volatile keeps -ffast-math from reordering a sum, and rounds every step."""
        return f"volatile {self.kind}" if self.real else self.kind

    def codes(self, amounts: flat.Floats) -> NDArray[np.uint64]:
        if self.form == "whole":
            return (amounts.astype(np.int64) - self.least).astype(np.uint64)
        return bit_patterns(amounts, Inputs("float" if self.form == "float" else "double").dtype)

    def amount(self, code: str) -> str:
        if self.real:
            return f"@_{self.form}(({reals.word(self.form)}){code})"
        return f"(({self.kind}){code} - {-self.least})" if self.least else f"({self.kind}){code}"

    def add(self, output: str, amount: str) -> str:
        total = f"totals[{output}]"
        if self.form == "bits":
            return f"{total} = @_sum({total}, {amount});"
        return f"{total} = ({self.kind})({total} + {amount});"


@frozen
class Totals:
    """`code` defines `@_totals(x, totals)`.

    `checking` gives that function's statements with a check of the class `label` inside, wherever
    its total has grown. It is None where one cannot stop early.
    """

    code: Code
    numbers: Numbers
    checking: Callable[[str], str] | None = None


def in_whole_numbers(meaning: Lowered) -> Lowered:
    """A mean of short binary fractions, as of pure leaves, as the votes that it exactly equals."""
    choice, (counts, _, amounts) = meaning.choice, meaning.payments
    if meaning.votes or not isinstance(choice, Above | Largest):
        return meaning
    if isinstance(choice, Largest) and choice.factors:
        return meaning
    scaled = amounts * 2**16
    sums = np.bincount(flat.owners(counts), scaled, len(counts))[counts > 0]
    if (scaled % 1).any() or (sums != 2**16).any():
        return meaning
    bits = int(np.bitwise_or.reduce(scaled.astype(np.int64)))
    votes = 2**16 // (bits & -bits)
    if isinstance(choice, Above):
        choice = evolve(choice, cut=float(np.floor(choice.cut * votes)))
    return evolve(
        meaning,
        payments=meaning.payments._replace(amounts=amounts * votes),
        arithmetic="whole",
        divisor=meaning.divisor * votes,
        choice=choice if isinstance(choice, Above) else Largest(),
        votes=votes,
    )


def whole_span(meaning: Lowered) -> int:
    """No whole total, nor any difference of two, is further from zero than this."""
    if meaning.votes:
        return int(meaning.divisor)
    low, high = meaning.reach
    return max(int(high.max()), 0) - min(int(low.min()), 0)


def _numbers(job: Job) -> Numbers:
    meaning = job.meaning
    if meaning.arithmetic == "float64" and not job.api.scores:
        return Numbers("bits", "uint64_t")
    if meaning.arithmetic != "whole":
        return Numbers("float", "float") if meaning.dtype == "f4" else Numbers("double", "double")
    if meaning.votes:
        return Numbers("whole", fast_type(whole_span(meaning)))
    amounts = meaning.payments.amounts
    least, most = int(amounts.min(initial=0)), int(amounts.max(initial=0))
    return Numbers("whole", signed_type(max(whole_span(meaning), most - least)), least)


def totals_for(job: Job) -> Totals:
    """The smallest way to work out the totals, or else the fastest."""
    meaning, numbers = job.meaning, _numbers(job)
    start, (code, before, step) = _start(meaning, numbers), _step(job, numbers)
    code += Code(bytes=start.bytes)

    def statements(check: str) -> str:
        return f"{start.statements}{before}\n    {job.each_tree(step(check))}"

    function = f"""
$_INLINE void @_totals(const {job.api.inputs.c_type} *x, {numbers.declared} *totals)
{{
    {statements("")}
}}
"""
    if job.small and numbers.form == "whole" and np.count_nonzero(job.nodes.arity) > FEW_BRANCHES:
        bits = bit_totals(job.schema, job.nodes, meaning, job.api, numbers.kind, start.statements)
        if bits and bits.bytes + start.bytes < code.bytes:
            return Totals(Code(start.tables, start.bytes) + bits, numbers)
    rising = meaning.votes or numbers.form == "bits"
    return Totals(code + start.tables + function, numbers, statements if rising else None)


@frozen
class _Start:
    tables: str
    bytes: int
    statements: str


def _start(meaning: Lowered, numbers: Numbers) -> _Start:
    """What sets the totals to the base."""
    base = np.array(meaning.base)
    if numbers.form == "whole":
        numbers = evolve(numbers, least=int(base.min(initial=0)))
    codes = numbers.codes(base)
    if len(base) <= 2:
        lines = (
            f"totals[{i}] = ({numbers.kind}){numbers.amount(f'{code:#x}u')};"
            for i, code in enumerate(codes.tolist())
        )
        return _Start("", 0, "\n    ".join(lines))
    bases = table("@_base", "i", {"code": codes})
    first = f"({numbers.kind}){numbers.amount(bases.read['code'])}"
    loop = f"""for (int i = 0; i < $_CLASS_COUNT; i++) {{{bases.load(2)}
        ((volatile {numbers.kind} *)totals)[i] = {first}; /* not memset */
    }}"""
    return _Start(bases.code.text, bases.code.bytes, loop)


# The tables and trees; statements before the loop over trees; its body, given a check to hold.
_Step = tuple[Code, str, Callable[[str], str]]


def _step(job: Job, numbers: Numbers) -> _Step:
    meaning, (counts, outputs, amounts) = job.meaning, shares.leaf_payments(job)
    if meaning.votes and meaning.classes == 2:
        seconds = np.bincount(flat.owners(counts), amounts * outputs).astype(np.float64)
        return _two_classes(job, numbers, seconds)
    codes = numbers.codes(amounts)
    if meaning.votes or numbers.form == "bits":
        plain = shares.stored(counts, {"label": outputs, "code": codes}, not meaning.votes)
        fractions = shares.as_fractions(job) if job.small else None
        if fractions and fractions[0].table.code.bytes + _FRACTION_COST < plain.table.code.bytes:
            return _fractions(job, numbers, *fractions)
        return _lists(job, numbers, plain)
    spoken = [set(paid.outputs.tolist()) for paid in meaning.by_tree()]
    if max(map(len, spoken)) > 1:
        return _lists(job, numbers, shares.stored(counts, {"label": outputs, "code": codes}))
    return _one_output_a_tree(job, numbers, codes, spoken)


def _two_classes(job: Job, numbers: Numbers, seconds: flat.Floats) -> _Step:
    """A leaf's code is its votes for the second class, and the first has the rest."""
    lines = f"""{numbers.kind} second = {job.leaf};
        {numbers.add("0", f"({job.meaning.votes}u - second)")}
        {numbers.add("1", "second")}"""
    trees = job.trees("@_tree", numbers.codes(seconds).tolist(), numbers.kind)
    return trees, "", lambda check: f"{lines}\n        {check}"


def _one_output_a_tree(
    job: Job, numbers: Numbers, codes: NDArray[np.uint64], spoken: list[set[int]]
) -> _Step:
    """A leaf's code is its amount. Boosted trees mostly take the outputs in turn."""
    code = job.trees("@_tree", codes.tolist(), fast_type(int(codes.max())))
    width, amount, before = len(job.meaning.base), numbers.amount(job.leaf), ""
    if width == 1:
        lines = numbers.add("0", amount)
    elif all(own <= {tree % width} for tree, own in enumerate(spoken)):
        before = "\n    int turn = 0;"
        lines = f"{numbers.add('turn', amount)}\n        if (++turn == {width}) turn = 0;"
    else:
        owners = table("@_owner", "tree", {"output": [min(own, default=0) for own in spoken]})
        code += owners.code
        lines = f"{owners.load(2)}\n        {numbers.add(owners.read['output'], amount)}"
    return code, before, lambda check: lines


def _lists(job: Job, numbers: Numbers, lists: shares.Lists) -> _Step:
    """A leaf's list holds its amounts. One of votes ends when they have all been given."""
    read, kind, votes = lists.table.read, numbers.kind, job.meaning.votes
    left = f"\n        {kind} left = {votes}u;" if votes else ""
    spent = f"left = ({kind})(left - given);\n            if (!left) break;"

    def lines(check: str) -> str:
        return f"""{left}
        for ({lists.index} at = {job.leaf};; at++) {{{lists.table.load(3)}
            int label = (int){read["label"]};
            {kind} given = ({kind}){numbers.amount(read["code"])};
            {numbers.add("label", "given")}{check and f"{chr(10)}            {check}"}
            {spent if votes else f"if ({read['last']}) break;"}
        }}"""

    return job.trees("@_tree", lists.starts, lists.index) + lists.table.code, "", lines


def _fractions(job: Job, numbers: Numbers, lists: shares.Lists, most: int) -> _Step:
    """A leaf's list holds counts of rows, from which its amounts are worked out again."""
    read, kind, votes = lists.table.read, numbers.kind, job.meaning.votes
    rows = fast_type(2 * most)
    if votes:
        other = f"""{kind} given = ({kind}){read["extra"]};
                for ({kind} place = {votes // 2}u; place; place >>= 1) {{
                    part = ({rows})(part + part);
                    if (part >= whole) {{
                        part = ({rows})(part - whole);
                        given = ({kind})(given + place);
                    }}
                }}
                left = ({kind})(left - given);"""
        left, first = f"{kind} left = {votes}u;", "left"
    else:
        other = f"""{kind} given = {reals.ratio("part", "whole", "double")};
                left = ({rows})(left + part);"""
        left = f"{rows} left = 0;"
        share = reals.ratio("(whole - left)", "whole", "double")
        first = f"left ? {share} : {reals.bits_of(1, 'double'):#x}u"

    def lines(check: str) -> str:
        return f"""{left}
        {rows} whole = 0;
        int label = 0;
        for ({lists.index} at = {job.leaf};; at++) {{{lists.table.load(3)}
            {rows} part = ({rows}){read["count"]};
            if (whole) {{
                {other}
                {numbers.add(read["label"], "given")}
            }} else {{
                whole = part;
                label = (int){read["label"]};
            }}
            if ({read["last"]}) break;
        }}
        {numbers.add("label", first)}
        {check}"""

    return job.trees("@_tree", lists.starts, lists.index) + lists.table.code, "", lines
