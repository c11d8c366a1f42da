"""Every public function and command, at one size and at ten times the rows.

The table has text, dates, gaps, long tails and seven classes. The trees are full, so they grow
with the rows. Commands run in this process, and so without their start-up.
"""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import functree as ft
from benchmarks.timing import duration, race
from functree.cli.main import main

RULES = '[[rule]]\nname = "rises"\nincreasing = "income"\n'


def customers(rows):
    random = np.random.default_rng(rows)
    frame = pd.DataFrame(
        {
            "income": random.pareto(2, rows).round(3),
            "age": random.integers(18, 90, rows),
            "score": np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows)),
            "town": np.char.add("town ", (random.zipf(1.3, rows) % 300).astype(str)),
            "plan": random.choice(["basic", "gold", "trial"], rows),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(random.integers(2000, size=rows), "D"),
            "member": random.random(rows) < 0.1,
        }
        | {f"x{j}": random.standard_t(3, rows) for j in range(5)}
    )
    signal = np.log1p(frame.income) + frame.age / 40 + frame.score.fillna(1) * frame.x0.clip(-1, 1)
    signal += (frame.plan == "gold") + frame.town.str.len() / 4 + random.normal(0, 0.2, rows)
    return frame, pd.qcut(signal, 7, labels=list("abcdefg")).astype(str), signal


def calls(X, y, amount):
    """Each call's text, and the names that it may use."""
    half, row = len(y) // 2, X.iloc[0].to_dict()
    tree, data = ft.fit(X, y, ft.CART()), ft.dataset(X, y)
    one, other = (ft.fit(X[s], amount[s], ft.CART()) for s in (np.s_[:half], np.s_[half:]))
    forest = ft.fit(X, y, ft.Forest(trees=10))
    rising = ft.fit(X, amount, ft.CART(monotone={"income": "increasing"}))
    rows, where = tuple(range(len(y))), {"age": ">= 30, < 40", "plan": "gold"}
    X.assign(y=y).to_csv("t.csv", index=False)
    for name in ("tree", "one", "other", "forest", "rising"):
        ft.save(locals()[name], f"{name}.json")
    Path("rules.toml").write_text(RULES)
    return dict(locals(), ft=ft)


FUNCTIONS = """
read_table('t.csv')
hash_column(X.town, 16)
dataset(X, y)
grow(data, rows)
candidates(data, rows)
fit(X, y)
fit(X, amount)
fit(X, y, ft.CART())
fit(X, y, ft.C45())
fit(X, y, ft.ID3())
fit(X, y, ft.CART(prune='cost-complexity'))
fit(X, y, ft.CART(max_leaves=16, lookahead=True))
fit(X, y, ft.Forest(trees=10))
fit(X, y, ft.Compact(256))
cross_validate(X, y, ft.CART(), groups=X.age)
prune(tree, ft.CostComplexity(0.001))
prune(tree, ft.ReducedError(X, y))
simplify(tree)
cost_complexity_path(tree)
subtree(tree, 1)
replace(tree, 1, ft.split(tree, 'age <= 20', ft.leaf(tree, 'a'), ft.leaf(tree, 'b')))
refit(forest, X, y)
decide(forest, 'a', X, y, recall=0.99)
quantize(forest, 4, X)
predict(forest, X)
predict(tree, X, missing='blend')
predict_proba(forest, X)
predict_scores(forest, X)
locate(forest, X)
predict_one(forest, row)
evaluate(forest, X, y)
importances(forest)
importances(forest, X, y)
to_text(tree)
to_svg(tree)
to_html(tree)
to_dot(tree)
rules(tree)
regions(tree)
explain(forest, row)
explain(forest, X)
outcomes(tree, where)
bounds(one, where)
equivalent(tree, ft.simplify(tree))
equivalent(one, other, tolerance=3)
is_monotone(rising, 'income')
is_independent(tree, ['member'])
counterfactual(tree, row, 'g')
save(forest, 'f.msgpack')
load('f.msgpack')
export(tree, 't.c')
export(tree, 't.onnx')
export(tree, 't.py')
export(tree, 't.js')
export(tree, 't.sql')
verify(tree, 't.c')
verify(tree, 't.onnx')
verify(tree, 't.py')
verify(tree, 't.js')
verify(tree, 't.sql')
shrink(tree, 256)
shrink(forest, 256, X, y)
onnx_inputs(tree, X)
"""
COMMANDS = """
fit t.csv -t y -o m.json
budget t.csv -t y --bytes 128
compare t.csv -t y
predict forest.json t.csv --keep --proba --reasons 2 -o p.csv
evaluate forest.json t.csv --importances
show tree.json
show tree.json --format rules
explain forest.json t.csv
prune tree.json --max-leaves 20 -o m.json
decide forest.json --class a --recall 0.99 --data t.csv -o m.json
refit forest.json t.csv -o m.json
quantize forest.json --bits 4 --data t.csv -o m.json
diff one.json other.json --data t.csv
check rising.json rules.toml
export forest.json -o f.c
verify forest.json f.c
"""


def command(line):
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as said,
    ):
        assert main(line.split()) < 2, said.getvalue()


def times(rows):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        names = calls(*customers(rows))
        works = {
            f"ft.{text}": lambda text=text: eval(f"ft.{text}", names)
            for text in FUNCTIONS.strip().splitlines()
        } | {
            f"functree {line}": lambda line=line: command(line)
            for line in COMMANDS.strip().splitlines()
        }
        return {name: race(work, budget=0.1)[0][0] for name, work in works.items()}, names["tree"]


def run(quick):
    rows = 300 if quick else 4000
    (small, few), (large, many) = times(rows), times(10 * rows)
    print(f"\n### A full tree has {few.leaf_count:,} leaves, and then {many.leaf_count:,}\n")
    print(f"| Call | {rows:,} rows | {10 * rows:,} rows | Growth |\n|---|---|---|---|")
    for name, seconds in small.items():
        growth = large[name] / seconds
        print(f"| `{name}` | {duration(seconds)} | {duration(large[name])} | {growth:.1f}x |")
