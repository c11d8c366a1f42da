"""Flash and instructions on three cores, beside emlearn, micromlgen and m2cgen."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import m2cgen
import micromlgen
import numpy as np
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import functree as ft
from benchmarks.cores import run_arm, run_avr
from functree.exporters.c.compiler import compile_c, link_alone
from functree.exporters.c.source import c_files
from tests.embedded.building import CORES

with np.errstate():  # importing it makes every NumPy warning an error
    import emlearn

ROWS, FEW_ROWS = 100, 10
AVR_FLASH = 32_000  # what is left of an ATmega328P beside the vectors and the harness
# The peers' decimal constants would otherwise drag in double-precision arithmetic.
FLAGS = "-Os -w -ffunction-sections -fdata-sections -fsingle-precision-constant -fno-exceptions"


class Case(NamedTuple):
    name: str
    estimator: object
    data: tuple
    inputs: str = "float"


class Figures(NamedTuple):
    flash: int
    instructions: float | None
    differs: bool = False  # from the model, on some row; looked for on ARM alone


def synthetic(rows, classes, seed, features=20):
    return datasets.make_classification(
        rows, features, n_informative=features // 2, n_classes=classes, random_state=seed
    )


def cases(quick):
    def tree(**options):
        return DecisionTreeClassifier(random_state=0, **options)

    def forest(trees, depth, kind=RandomForestClassifier):
        return kind(trees, max_depth=depth, random_state=0)

    digits, iris, wine, cancer, diabetes = (
        getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("digits", "iris", "wine", "breast_cancer", "diabetes")
    )
    yield Case("iris", tree(), iris)
    yield Case("digits", tree(), digits)
    if quick:
        return
    yield Case("iris, depth 1", tree(max_depth=1), iris)
    yield Case("wine, depth 2", tree(max_depth=2), wine)
    yield Case("wine", tree(), wine)
    yield Case("cancer", tree(), cancer)
    yield Case("synthetic, 2 classes", tree(), synthetic(2000, 2, 1))
    yield Case("synthetic, 4 classes", tree(), synthetic(23_000, 4, 0))
    yield Case("digits forest", forest(20, 8), digits)
    yield Case("cancer forest", forest(10, 6), cancer)
    yield Case("diabetes", DecisionTreeRegressor(max_depth=8, random_state=0), diabetes)
    yield Case("diabetes forest", forest(10, 6, RandomForestRegressor), diabetes)
    yield Case("digits, int16", tree(), digits, "int16")
    yield Case("digits forest, int16", forest(20, 8), digits, "int16")

    # The layouts were not tuned on these.
    X, y = synthetic(4000, 6, 7, features=12)
    counts = np.round(X * 200), y
    quantiles = datasets.make_gaussian_quantiles(n_samples=1200, n_features=5, random_state=3)
    friedman = datasets.make_friedman1(800, random_state=2)
    yield Case("quantiles, 6 leaves †", tree(max_leaf_nodes=6), quantiles)
    yield Case("quantiles †", tree(), quantiles)
    yield Case("hastie †", tree(), datasets.make_hastie_10_2(1800, random_state=5))
    yield Case("6 classes, depth 8 †", tree(max_depth=8), (X, y))
    yield Case("quantiles forest †", forest(5, None), quantiles)
    yield Case("6 classes, forest of depth 5 †", forest(15, 5), (X, y))
    yield Case("friedman †", DecisionTreeRegressor(max_depth=8, random_state=0), friedman)
    yield Case("6 classes, int16 †", tree(), counts, "int16")


def sources(estimator, model, inputs):
    """For each exporter, its language and a source that defines `entry(x)`."""
    kind = inputs if inputs == "float" else f"{inputs}_t"
    classes, features = len(model.schema.classes), len(model.schema.features)
    entry = f"{'int' if classes else 'float'} entry(const {kind} *x)"
    for optimize in ("size", "speed"):
        options = {"optimize": optimize, "inputs": inputs, "outputs": "float"}
        text = c_files(model, "m", single_header=True, **options).files[".h"]
        yield optimize, "c", f"{text}\n{entry} {{ return m_predict(x); }}"
    # emlearn's tables take int16 alone, and the other two peers floats alone.
    for method in ("inline",) if inputs == "float" else ("inline", "loadable"):
        text = emlearn.convert(estimator, method=method, dtype=kind).save(name="m")
        yield f"emlearn {method}", "c", f"{text}\n{entry} {{ return m_predict(x, {features}); }}"
    if inputs != "float":
        return
    text = micromlgen.port(estimator, classname="M").replace("<cstdarg>", "<stdint.h>")
    call = "return Eloquent::ML::Port::M().predict((float *)x);"
    yield "micromlgen", "c++", f'{text}\nextern "C" {entry} {{ {call} }}'
    call = "return score((float *)x);"
    if classes:
        call = f"""float p[{classes}]; int best = 0; score((float *)x, p);
        for (int i = 1; i < {classes}; i++) if (p[i] > p[best]) best = i;
        return best;"""
    text = m2cgen.export_to_c(estimator).replace("double", "float")
    yield "m2cgen", "c", f"{text}\n{entry} {{ {call} }}"


def measure(core, language, source, rows, expected):
    cc, classifies = CORES[core][0], expected.dtype.kind == "i"
    with TemporaryDirectory() as scratch:
        path, compiled, image = (Path(scratch, f"m.{end}") for end in ("txt", "o", "elf"))
        path.write_text(source)
        try:
            arguments = ["-I", emlearn.includedir, "-x", language, "-c", str(path)]
            compile_c(f"{cc} {FLAGS}", [*arguments, "-o", str(compiled)])
            flash = link_alone("entry", [str(compiled)], cc, image)
        except ft.FunctreeError as error:
            if core != "atmega328p" or not any(
                sign in str(error) for sign in ("will not fit", "not within region", "too large")
            ):
                raise
            return None
        if core == "atmega328p":
            kind = "float" if rows.dtype.kind == "f" else f"{rows.dtype}_t"
            result = "int" if classifies else "float"
            # emlearn's tables would be copied to RAM, of which there is too little.
            runs = flash <= AVR_FLASH and "EmlTreesNode" not in source
            return Figures(flash, run_avr(compiled, rows, cc, kind, result) if runs else None)
        instructions, bits = run_arm(image, rows, core == "cortex-m4f" and not classifies)
    answers = bits if classifies else bits.view(np.float32)
    return Figures(flash, instructions, not np.allclose(answers, expected, 1e-5))


def rows_for(name, model):
    """Counting is slow, and a packed forest takes many instructions."""
    return FEW_ROWS if name == "size" and len(model.trees) > 1 else ROWS


def shown(figure):
    return f"{figure:,.0f}" if figure else "-"


def cell(ours, peers):
    """Our figure, the best peer's, and their ratio."""
    peers = {name: figure for name, figure in peers.items() if figure}
    if not ours or not peers:
        return f"{shown(ours)} | {shown(min(peers.values(), default=None))} | "
    name = min(peers, key=peers.get)
    ratio = peers[name] / ours
    return f"{ours:,.0f} | {peers[name]:,.0f} {name} | {ratio:.2f}x"


def compare(case):
    X, y = case.data
    if is_classifier(case.estimator):
        y = np.unique(y, return_inverse=True)[1]
    X, rows, y, _ = train_test_split(X.astype(np.float32), y, random_state=0)
    model = ft.from_sklearn(case.estimator.fit(X, y))
    rows = rows[:ROWS].astype("float32" if case.inputs == "float" else case.inputs)
    expected = ft.predict(model, rows)
    written = list(sources(case.estimator, model, case.inputs))
    title = f"{case.name} ({sum(len(nodes.kind) for nodes in model.nodes):,})"
    differing = set()
    for core in CORES:
        found = {}
        for name, *source in written:
            count = rows_for(name, model)
            found[name] = measure(core, *source, rows[:count], expected[:count])
        differing |= {name for name, figures in found.items() if figures and figures.differs}
        assert not differing & {"size", "speed"}
        size, speed = found.pop("size"), found.pop("speed")
        peers = {name + " ‡" * (name in differing): f for name, f in found.items() if f}
        flash = cell(size.flash, {name: f.flash for name, f in peers.items()})
        steps = {name: f.instructions for name, f in peers.items()}
        steps = cell(speed and speed.instructions, steps)
        agreeing = min((f.flash for name, f in peers.items() if "‡" not in name), default=None)
        others = map(shown, [size.instructions, speed and speed.flash, agreeing])
        print(f"| {title} | {core} | {flash} | {steps} | {' | '.join(others)} |", flush=True)
        title = ""


def counts(quick, only=""):
    print(
        "\n### C on microcontrollers\n\n| Model (nodes) | Core | `size` bytes | Best peer "
        "| Smaller | `speed` instructions | Best peer | Fewer | `size` instructions "
        "| `speed` bytes | Bytes of the smallest peer that agrees |\n" + "|---" * 11 + "|"
    )
    for case in cases(quick):
        if only in case.name:
            compare(case)


def run(quick: bool) -> None:
    counts(quick)


if __name__ == "__main__":
    counts(False, *sys.argv[1:])
