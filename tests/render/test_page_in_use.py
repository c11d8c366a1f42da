"""The page as people use it: at a desk, on a phone, from the keyboard and on paper."""

import base64
import subprocess

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

import functree as ft
from tests.analysis.by_hand import leaf
from tests.render.browser import boxes, collisions, each, is_inside, one
from tests.render.samples import BOOSTED, LONG_CLASSES, bushy, crowded, wordy
from tests.render.test_html import MODEL
from tests.support import tool

pytestmark = pytest.mark.toolchain
PHONE = (390, 720)

CUT_SHORT = """
return [...document.querySelectorAll(".card, .card *, header *, #details *, .bars *, label")]
  .filter((x) => x.clientWidth > 0)
  .filter((x) => x.scrollWidth > x.clientWidth + 1 || x.scrollHeight > x.clientHeight + 2)
  .map((x) => x.textContent);
"""


def in_sight(page, selector, frame="#viewport"):
    found, (outer,) = boxes(page, selector), boxes(page, frame)
    return bool(found) and all(is_inside(box, outer) for box in found)


def test_a_small_tree_opens_whole_and_in_full_words(show):
    page = show(ft.to_html(wordy()), 1440, 1000)
    assert (len(each(page, ".node")), len(each(page, ".leaf"))) == (19, 10)
    assert in_sight(page, ".node")
    assert not collisions(boxes(page, ".node"))
    assert "…" not in "".join(each(page, ".card"))
    assert page.execute_script(CUT_SHORT) == []


def test_on_a_phone_a_tapped_cards_rule_is_in_sight(show):
    page = show(ft.to_html(wordy()), *PHONE)
    assert not collisions(boxes(page, ".node"))
    assert page.execute_script(CUT_SHORT) == []
    for rule in ft.rules(wordy())[::4]:
        card = f'[data-place="{rule.node}"] .card'
        one(page, card).click()
        assert each(page, "#details li") == [*map(str, rule.region.conditions())]
        assert in_sight(page, "#details li", "aside")
        assert in_sight(page, card)
    assert is_inside(*boxes(page, "aside"), (0, 0, *PHONE))


def test_on_paper_it_is_every_rule_in_its_colours(show, tmp_path):
    from PIL import Image

    model = wordy()
    (tmp_path / "p.pdf").write_bytes(base64.b64decode(show(ft.to_html(model)).print_page()))
    text = subprocess.check_output([tool("pdftotext"), "-raw", tmp_path / "p.pdf", "-"], text=True)
    words = "".join(text.split())
    for rule in ft.rules(model):
        printed = (
            f"[{rule.node}]" + "".join(map(str, rule.region.conditions())) + f"y={rule.answer}"
        )
        assert "".join(printed.split()) in words
    assert "TRYAROW" not in words.upper()
    last = str(text.count("\f"))
    pixels = [tool("pdftoppm"), "-r", "40", "-f", last, "-singlefile", "p.pdf", "last"]
    subprocess.run(pixels, cwd=tmp_path, check=True)
    colours = np.array(Image.open(tmp_path / "last.ppm")).reshape(-1, 3).tolist()
    assert [0xE6, 0x9F, 0x00] in colours
    assert [0x00, 0x9E, 0x73] in colours


def test_a_large_tree_prints_rules_that_were_never_opened(show, tmp_path):
    (tmp_path / "p.pdf").write_bytes(base64.b64decode(show(ft.to_html(bushy(60))).print_page()))
    text = subprocess.check_output([tool("pdftotext"), tmp_path / "p.pdf", "-"], text=True)
    assert text.replace(" ", "").count("y=") == 60


def test_no_answer_outlives_the_values_that_gave_it(show):
    def said():
        return [line for line in one(page, "aside").text.splitlines() if line.startswith("y = ")]

    page = show(ft.to_html(MODEL))
    assert said() == []
    one(page, "#feature-0").send_keys("0")
    assert said() == ["y = no", "y = no (1 row, 100%)"]
    one(page, "#feature-0").send_keys("x")
    assert said() == []
    one(page, "#feature-0").send_keys(Keys.BACKSPACE)
    one(page, "#clear").click()
    assert said() == []
    one(page, "#feature-0").send_keys("5")
    show("<p>elsewhere").back()
    page.execute_async_script("setTimeout(arguments[0], 20)")
    assert said()[:1] == {"5": ["y = perhaps"], "": []}[each(page, "#feature-0", "value")[0]]
    # A browser that refills the form sends no input event.
    refill = (
        "document.getElementById('feature-0').value = '0'; dispatchEvent(new Event('pageshow'))"
    )
    page.execute_async_script(f"{refill}; setTimeout(arguments[0], 20)")
    assert said()[0] == "y = no"


def test_a_forest_says_what_is_shown_and_whose_answer_is_whose(show):
    page = show(ft.to_html(ft.Model(MODEL.schema, [MODEL.tree, *[leaf(2)] * 19]), max_trees=3))
    assert one(page, "#omission").text == "Showing the first 3 of 20 trees."
    one(page, "#feature-0").send_keys("0")
    assert one(page, "#answer").text.splitlines()[:2] == ["All 20 trees together answer", "y = yes"]
    assert each(page, "#node-title, .says") == ["Tree 0 alone, node 1", "y = no (1 row, 100%)"]


def test_a_sum_gives_its_score_and_what_one_leaf_adds(show):
    page = show(ft.to_html(BOOSTED))
    one(page, "#feature-1").send_keys("1")
    assert one(page, "#answer").text.splitlines()[1:3] == ["y = no", "score -4.75"]
    assert each(page, ".says") == ["score -1 (1 row)"]


def test_long_sets_and_names_can_be_read_and_told_apart(show):
    page = show(ft.to_html(crowded()))
    one(page, '[data-place="1"] .card').click()
    (rule,) = each(page, "#details li")
    assert rule == "town in {'missing', " + ", ".join(f"town {i:03}" for i in range(64)) + "}"
    assert each(page, "#legend li") == sorted(LONG_CLASSES)
    assert page.execute_script(CUT_SHORT) == []
    assert each(page, "#feature-0 option")[:2] == ["", "'missing'"]


def test_in_a_large_tree_the_view_follows_and_fit_fits(show):
    page = show(ft.to_html(bushy(2000)))
    one(page, "#expand").click()
    for parent in range(5):  # Down the first branch, each child is the next node.
        toggle = one(page, f'[data-place="{parent}"] .toggle')
        if toggle.get_attribute("aria-expanded") == "true":
            toggle.click()
        toggle.click()
        second = parent + 2 * (2000 >> parent + 1)
        assert in_sight(page, f'[data-place="{parent + 1}"]')
        assert in_sight(page, f'[data-place="{second}"]')
    one(page, "#expand").click()
    one(page, "#fit").click()
    assert in_sight(page, "#extent, #edges path")
    one(page, "#viewport").click()
    assert any(is_inside(box, *boxes(page, "#viewport")) for box in boxes(page, ".node"))
    assert max(right - left for left, _, right, _ in boxes(page, ".node")) > 100


def test_the_tab_key_reaches_every_card_in_turn(show):
    page = show(ft.to_html(bushy(2000)))
    one(page, "#expand").click()
    page.execute_script(
        """window.visits = [];
        addEventListener("focusin", ({ target }) => {
          if (target.matches(".card")) visits.push(Number(target.parentNode.dataset.place));
        });
        document.getElementById("viewport").focus();"""
    )
    ActionChains(page).send_keys(Keys.TAB * 40).perform()
    visits = page.execute_script("return visits")
    assert visits == list(range(len(visits)))
    assert len(visits) > 20
    assert in_sight(page, ":focus")


def test_a_regression_has_one_form_of_number_and_a_legend(show):
    page = show(ft.to_html(bushy(176)))
    one(page, "#feature-0").send_keys("175")
    assert each(page, ".verdict, .selected .label") == ["29.1667", "y = 29.1667"]
    assert "29.16666" not in one(page, "body").text
    assert each(page, "#key-title, #legend li") == ["Mean y", "0", "29.1667"]
