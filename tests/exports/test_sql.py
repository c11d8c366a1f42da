"""The SQL export, run on tables as people keep them."""

import datetime as dt
import math
import sqlite3

import duckdb
import numpy as np
import pytest

import functree as ft
from functree import Feature, Leaf, Split, Threshold
from functree.exporters.sql import cases, expression
from functree.exporters.sql.literals import double
from tests.exports.samples import chain, mean, vote
from tests.support import PENGUINS


def select(database, model, table="t", **options):
    query = f"SELECT {expression.sql_source(model, **options)} FROM {table}"
    return [value for (value,) in database.execute(query).fetchall()]


def assert_verifies(model, folder, **options):
    ft.export(model, folder / "m.sql", **options)
    report = ft.verify(model, folder / "m.sql")
    assert report.ok, str(report)
    assert report.engines == ("SQLite", "DuckDB")


def test_a_small_tree_reads_as_one_case():
    X = {"bill": [1, 2, 2, 2], "island": ["a", "a", "a", "it's"]}
    source = expression.sql_source(ft.fit(X, ["x", "y", "y", "z"], ft.CART(), precision="float64"))
    assert source.endswith("""
CASE
  WHEN CAST("bill" AS DOUBLE PRECISION) <= 1.5e0 THEN 'x'
  WHEN "island" = 'it''s' THEN 'z'
  ELSE 'y'
END
END
""")


def test_a_forest_answers_a_csv_in_duckdb_as_it_does_here():
    table = ft.read_table(PENGUINS)
    model = ft.fit(table, "species", ft.Forest(trees=10))
    source = f"read_csv('{PENGUINS}', nullstr=['NA', ''])"
    assert select(duckdb.connect(), model, source) == ft.predict(model, table).tolist()
    shares = select(duckdb.connect(), model, source, probability_of="Gentoo")
    assert shares == ft.predict_proba(model, table)[:, 2].tolist()


@pytest.mark.parametrize("default", [0, 1])
@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "DECIMAL(18, 12)", "UTINYINT", "BOOLEAN"])
def test_columns_of_any_numeric_type(kind, default):
    tree = Split(
        Threshold(0, float(np.float32(0.1))), [Leaf(mean(1.0)), Leaf(mean(2.0))], default, mean(0.0)
    )
    model, database = ft.Model(ft.Schema([Feature("x")]), [tree]), duckdb.connect()
    values = ["0", "1", "0.1", "0.100000005", "0.100000006", "NULL"]
    values += ["'NaN'", "'inf'", "'-inf'"] * (kind in ("FLOAT", "DOUBLE"))
    database.execute(f"CREATE TABLE t (x {kind})")
    database.execute("INSERT INTO t VALUES " + ", ".join(f"({x}::{kind})" for x in values))
    X = [[math.nan if x is None else float(x)] for (x,) in database.sql("FROM t").fetchall()]
    assert select(database, model) == ft.predict(model, X).tolist()


@pytest.mark.parametrize("zone", [None, dt.UTC])
def test_times_as_text_and_in_a_session_of_another_zone(zone):
    times = [dt.datetime(2024, 1, 1, 12, 0, second, tzinfo=zone) for second in (0, 1, 2)]
    model = ft.fit({"at": times}, ["early", "late", "late"], ft.CART())
    lite, duck = sqlite3.connect(":memory:"), duckdb.connect()
    duck.execute("SET TimeZone = 'Asia/Tokyo'")
    for database, kind in ((lite, "TEXT"), (duck, "TIMESTAMPTZ" if zone else "TIMESTAMP")):
        database.execute(f'CREATE TABLE t ("at" {kind})')
        texts = [time.isoformat(mark) for mark in "T " for time in times]
        database.executemany("INSERT INTO t VALUES (?)", [[text] for text in texts])
        assert select(database, model) == ["early", "late", "late"] * 2


def test_numbers_are_read_back_exactly():
    random = np.random.default_rng(0)
    numbers = random.integers(0, 0x7FF << 52, 1000).view(np.float64).tolist()
    numbers += [*random.normal(size=1000).tolist(), 5e-324, 1.7976931348623157e308, 0.1, 1e23]
    query = "VALUES " + ", ".join(f"({double(x)})" for x in numbers)
    for database in (sqlite3.connect(":memory:"), duckdb.connect()):
        assert [x for (x,) in database.execute(query).fetchall()] == numbers


def test_users_text_stays_text(tmp_path):
    words = ["'); DROP TABLE t; --", '"', "\\", "a\n-- b", "/*", "?", ":x", "$1", "温度", "total_0"]
    X = {word: [float(i == j) for j in range(len(words))] for i, word in enumerate(words[1:])}
    X[words[0]] = words
    for learner in (ft.CART(), ft.Forest(ft.CART(max_depth=2), trees=2)):
        assert_verifies(ft.fit(X, words, learner), tmp_path)


@pytest.mark.parametrize("deep_side", [0, 1])
def test_a_deep_tree(tmp_path, deep_side):
    assert_verifies(chain(1100, deep_side=deep_side), tmp_path)


def test_a_bushy_tree_is_nested_no_deeper_than_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "DEEPEST", 2)
    model = ft.fit(np.arange(64.0)[:, None], np.arange(64.0) + 0.5, ft.CART())
    assert_verifies(model, tmp_path)
    assert "\n" + " " * 6 not in (tmp_path / "m.sql").read_text()


def test_the_deepest_nesting_parses_inside_a_sum_and_a_subquery(tmp_path):
    def halves(start, size):
        if size == 1:
            return Leaf(ft.Stats(1, 0, ft.Scores([start, 0, 0, 0])))
        below = [halves(at, size // 2) for at in (start, start + size // 2)]
        return Split(Threshold(0, start + size // 2 - 0.5), below, 0, below[0].stats)

    schema = ft.Schema([Feature("x")], "y", "abcd")
    combine = ft.Sum([-9, 0, 0, 0], "softmax", divisor=3, gain=2)
    model = ft.Model(schema, [halves(0, 2 ** (cases.DEEPEST + 1))], combine)
    source = expression.sql_source(model, probability_of="a")
    query = f"SELECT * FROM (SELECT AVG(({source})) FROM (SELECT 9 AS x))"
    assert sqlite3.connect(":memory:").execute(query).fetchall() == [(0.25,)]


@pytest.mark.parametrize("name", ["x0", "1st"])
def test_what_sqlite_would_misread_gives_null(name):
    model = ft.fit({name: [0, 1, 0], "c": ["a", "a", "b"]}, ["p", "q", "r"], ft.CART())
    database = sqlite3.connect(":memory:")
    cells = ["0", "0.0", "'-0'", "'1'", "''", "'NA'"]
    rows = " UNION ALL ".join(f"""SELECT {cell} AS "{name}", 'a' AS c""" for cell in cells)
    assert select(database, model, f"({rows})") == ["p", "p", "p", "q", None, None]
    assert select(database, model, "(SELECT 'a' AS c)") == [None]
    assert select(database, model, f'(SELECT 0 AS "{name}")') == [None]


def stumps(count, combine):
    leaves = [Leaf(mean(1.0)), Leaf(mean(3.0))]
    trees = [Split(Threshold(0, i % 4), leaves, 0, mean(2.0)) for i in range(count)]
    return ft.Model(ft.Schema([Feature("x")]), trees, combine)


def test_whole_numbers_add_up_over_more_trees_than_floats_can():
    database = sqlite3.connect(":memory:")
    assert select(database, stumps(1200, ft.Sum(0, arithmetic="whole")), "(SELECT 9 AS x)") == [
        3600
    ]
    assert select(database, stumps(expression.MOST_TERMS, ft.Mean()), "(SELECT 9 AS x)") == [3]
    with pytest.raises(ft.FunctreeError, match="adds 901 numbers in order"):
        expression.sql_source(stumps(901, ft.Mean()))


def named(*names):
    tree = Split(Threshold(0, 0.0), [Leaf(vote(1, 0)), Leaf(vote(0, 1))], 0, vote(1, 1))
    return ft.Model(ft.Schema(map(Feature, names), "y", ["no", "yes"]), [tree])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (stumps(2, ft.Sum(0, arithmetic="float32")), {}, "add up in float32"),
        (named("x", "X"), {}, "differs only in case"),
        (named("a\0"), {}, "NUL"),
        (named("x"), {"probability_of": "yess"}, "did you mean 'yes'"),
        (stumps(2, ft.Mean()), {"probability_of": 1}, "is for a classifier"),
        (named("x"), {"optimize": "size"}, r"optimize= is for C, but .*m\.sql is SQL"),
        (named("x"), {"probability": "yes"}, "did you mean 'probability_of'"),
    ],
)
def test_refusals_name_their_cause_and_write_nothing(tmp_path, model, options, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.export(model, tmp_path / "m.sql", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("old", "new"), [("'yes'", "'no'"), ("< -", "< -1"), ("-CAST", "-CAST(")])
def test_an_edited_expression_fails(tmp_path, old, new):
    ft.export(model := named("x"), path := tmp_path / "m.sql")
    path.write_text(path.read_text().replace(old, new))
    assert not ft.verify(model, path).ok
