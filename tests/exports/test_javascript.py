"""The JavaScript module takes rows as people have them."""

import json

import pytest
from attrs import evolve

import functree as ft
from functree import Feature, Leaf, Ranges, Split
from functree.exporters.javascript import evaluator_script
from tests.exports.running import in_node, needs_node
from tests.exports.samples import chain, classifier, mean, regression_forest

pytestmark = needs_node
ATTEMPT = "((row) => { try { return m.predict(row) } catch (error) { return error.message } })"


def test_a_row_is_an_array_an_object_or_a_map(tmp_path):
    model = regression_forest()
    row = dict(zip(model.schema.names, [1, "red", "2022-01-09", 7, True, 2], strict=True))
    calls = f"""((row) => [
        m.predict(Object.values(row)), m.predict(row), m.predict(new Map(Object.entries(row))),
        m.predictScores(
            {{ ...row, length: "1", seen: new Date("2022-01-09T23:00Z"), zone: 7n, wet: 1 }}),
        m.locate(row), m.FEATURES,
    ])({json.dumps(row)})"""
    *values, leaves, names = in_node(model, tmp_path, calls)
    assert values == [ft.predict_one(model, row)] * 4
    assert (leaves, names) == (ft.locate(model, [row])[0].tolist(), list(row))


@pytest.mark.parametrize(
    ("feature", "texts"),
    [
        (Feature("x"), ["1e1", " 12 ", "-inf", "nan", "", "0x10", "1,5"]),
        (Feature("x", suffix=" kg"), ["12 kg", "12kg", "12", "12 g"]),
        (Feature("x", form="hh:mm"), ["00:01", "12:01 am", "0:00:12.5", "1:61", "12"]),
        (Feature("x", form="mm:ss"), ["00:12", "-0:01", "1:00 pm", "0:12,5"]),
        (Feature("x", "date", unit="D", epoch="2024-02-20"), ["2024-03", "2024-02-30", "soon"]),
        (
            Feature("x", "date", unit="s", epoch="2024-02-20", zoned=True),
            ["2024-02-20T01:00:12+01:00", "2024-02-19T23:59:59.5Z", "2024-02-20 00:00:12"],
        ),
    ],
    ids=["number", "unit", "hours", "minutes", "day", "zoned"],
)
def test_text_is_read_as_the_model_reads_it(tmp_path, feature, texts):
    cuts = [x / 2 for x in range(-4, 130)]
    tree = Split(Ranges(0, cuts), [Leaf(mean(x)) for x in [*cuts, 99.0]], 1, mean(0.0))
    model = ft.Model(ft.Schema([feature]), [tree])
    found = in_node(model, tmp_path, f"{json.dumps([[text] for text in texts])}.map({ATTEMPT})")
    for text, answer in zip(texts, found, strict=True):
        try:
            assert answer == ft.predict_one(model, [text])
        except ft.FunctreeError:
            assert answer == f'column "x" cannot hold {text}'


def test_a_bad_row_is_refused_by_name(tmp_path):
    assert in_node(classifier(), tmp_path, f'[[1, 2], "abcdef", {{length: 1}}].map({ATTEMPT})') == [
        "a row must hold 6 values, not 2",
        "a row must be an array, an object or a Map",
        'the row has no column "colour"',
    ]


def test_users_text_stays_text(tmp_path):
    words = ["</script>", "<!--", "__proto__", "constructor", "`${x}`", "\u2028", "\\", "\0", "%s"]
    X = {word: [float(i == j) for j in range(len(words))] for i, word in enumerate(words[1:])}
    model = ft.fit(X | {words[0]: words}, words, ft.CART())
    model = evolve(model, schema=evolve(model.schema, target="*/ process.exit(1) //\n"))
    ft.export(model, tmp_path / "m.js")
    assert ft.verify(model, tmp_path / "m.js").ok
    script = evaluator_script(model, "model")
    assert script.isascii()
    assert "</" not in script
    assert "<!" not in script


def test_a_deep_tree(tmp_path):
    assert in_node(chain(20_000), tmp_path, "[19998, 19999].map((x) => m.predict([x]))") == [0, 1]


@pytest.mark.parametrize(
    ("old", "new"), [("value <= node.cut", "value < node.cut"), ("export const predict ", "oops ")]
)
def test_an_edited_module_fails(tmp_path, old, new):
    ft.export(model := classifier(), path := tmp_path / "m.js")
    path.write_text(path.read_text().replace(old, new).replace("> node.cut", ">= node.cut"))
    assert not ft.verify(model, path).ok
