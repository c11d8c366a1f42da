"""The page, driven in a real browser."""

import datetime as dt
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree.analysis.regions import reachable
from functree.analysis.wording import label_text
from functree.testing import COMBINES, models, rows
from tests.analysis.by_hand import chain, classifier, leaf, split, with_awkward_text
from tests.render.browser import each, one

in_browser = pytest.mark.toolchain
MODEL = classifier(split(ft.Threshold(0, 1), 0, split(ft.Threshold(1, 2), 1, 2)), "a", "b")

ENTER_ROWS = """
return arguments[0].map((row) => {
  row.forEach((text, index) => {
    const field = document.getElementById(`feature-${index}`);
    const option = [...(field?.options ?? [])].find((option) => option.textContent === text);
    if (field) field.value = option?.value ?? text;
  });
  document.getElementById("fields").dispatchEvent(new Event("input"));
  const verdict = document.querySelector("#answer .verdict");
  const place = document.querySelector(".selected")?.dataset.place;
  return [verdict?.title || verdict?.textContent, place && Number(place)];
});
"""


def typed(feature, value):
    if feature.kind == "category":
        unseen = "{any other}" if feature.pools_unseen and value is not None else ""
        return label_text(value) if value in feature.codes else unseen
    return "" if value is None else str(value)


@in_browser
@settings(max_examples=settings.default.max_examples * 3 // 5)
@given(models(combines=COMBINES, decisions=True), st.data())
def test_the_form_routes_as_the_model_does(show, model, data):
    schema, dates = model.schema, [f.name for f in model.schema.features if f.kind == "date"]
    # The form takes dates, and not the numbers that stand for them.
    sample = [
        row | {name: None for name in dates if not isinstance(row[name], dt.date)}
        for row in data.draw(st.lists(rows(model), min_size=12, max_size=12))
    ]
    texts = [list(map(typed, schema.features, row.values())) for row in sample]
    results = show(ft.to_html(model)).execute_script(ENTER_ROWS, texts)
    visits = list(reachable(model.trees[0], ft.Region(schema)))
    for row, (answer, place) in zip(sample, results, strict=True):
        answer = answer.removeprefix(f"{label_text(schema.target)} = ")
        expected = ft.predict_one(model, row)
        if schema.classes:
            assert answer == label_text(expected)
        else:
            is_exact = getattr(model.combine, "link", "identity") == "identity"
            assert float(answer) == (expected if is_exact else pytest.approx(expected, rel=1e-14))
        assert place == max(visit.place for visit in visits if row in visit.region)


@in_browser
def test_typing_highlights_a_path_and_nonsense_gets_no_answer(show):
    page = show(ft.to_html(MODEL))
    one(page, "#feature-0").send_keys("1.5")
    one(page, "#feature-1").send_keys("3")
    assert one(page, "#answer").text == "y = yes"
    assert each(page, ".node.on-path", "dataset.place") == ["0", "2", "4"]
    assert each(page, "#details li") == ["a > 1", "b > 2"]
    one(page, "#feature-1").send_keys(",5")
    assert one(page, "#answer").text == "b needs a number, such as 12.5."
    assert each(page, ".on-path") == []


@in_browser
def test_dates_round_down_and_must_exist(show):
    day = ft.Feature("day", "date", unit="D", epoch="1970-01-01")
    page = show(ft.to_html(classifier(split(ft.Threshold(0, -1), 0, 2), day)))
    texts = [["1969-12-31 23:59:59.999999"], ["1970-01-01"], ["2023-02-30"], ["2023-13-01"]]
    answers = [answer for answer, _ in page.execute_script(ENTER_ROWS, texts)]
    assert answers == ["y = no", "y = yes", None, None]


@in_browser
@pytest.mark.parametrize(
    ("options", "texts", "example"),
    [
        ({"form": "hh:mm"}, ["08:30", "08:31"], "00:10"),
        ({"suffix": " kg"}, ["30600 kg", "30601"], "12.5 kg"),
    ],
)
def test_the_form_takes_values_as_their_column_had_them(show, options, texts, example):
    page = show(
        ft.to_html(classifier(split(ft.Threshold(0, 30_600), 0, 2), ft.Feature("x", **options)))
    )
    found = page.execute_script(ENTER_ROWS, [[text] for text in [*texts, "soon"]])
    assert [answer for answer, _ in found] == ["y = no", "y = yes", None]
    assert one(page, "#answer").text == f"x needs a number, such as {example}."


@in_browser
def test_a_split_collapses_and_opens(show):
    page = show(ft.to_html(MODEL))
    assert len(each(page, ".node")) == 5
    one(page, '[data-place="2"] .toggle').click()
    assert each(page, ".toggle") == ["−", "+2"]
    assert len(each(page, ".node")) == 3
    one(page, "#expand").click()
    assert len(each(page, ".node")) == 5


@in_browser
def test_a_deep_chain_draws_only_what_is_in_sight(show):
    page = show(ft.to_html(chain(5000)))
    one(page, "#expand").click()
    assert page.execute_script(ENTER_ROWS, [["4999"]]) == [["y = perhaps", 9998]]
    assert one(page, ".selected").is_displayed()
    assert len(each(page, ".node")) < 40


@in_browser
def test_the_form_answers_for_trees_and_levels_that_are_not_drawn(show):
    forest = ft.Model(MODEL.schema, [MODEL.tree, leaf(0), leaf(2), MODEL.tree])
    page = show(ft.to_html(forest, max_depth=1, max_trees=2))
    assert page.execute_script(ENTER_ROWS, [["5", "5"]]) == [["y = yes", 2]]
    assert each(page, "#answer small") == ["75%", "25%"]
    one(page, "#tree option:last-child").click()
    assert each(page, ".node .label") == ["no"]


@in_browser
def test_text_stays_text(show):
    model = with_awkward_text()
    page = show(ft.to_html(model, title="</title><b>$facts"))
    assert page.title == one(page, "h1").text == "</title><b>$facts"
    assert each(page, "#legend li") == list(map(label_text, model.schema.classes))
    assert sorted(each(page, "#fields span")) == sorted(map(label_text, model.schema.names))
    assert each(page, "b, img") == []


@in_browser
def test_a_model_draws_itself_in_a_notebook(show):
    page = show('<meta charset="utf-8">' + with_awkward_text()._repr_html_() + MODEL._repr_html_())
    assert len(each(page, "body > *")) == 4
    page.switch_to.frame(1)
    assert each(page, ".leaf .label") == ["no", "perhaps", "yes"]


def test_a_notebook_stores_little_of_a_large_model():
    assert len(chain(5000)._repr_html_()) < 60_000


def test_the_page_refers_to_nothing_outside_itself():
    assert not re.search(r"https?:|src=|href=|url\(|@import", ft.to_html(MODEL))
