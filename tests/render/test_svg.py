"""The figure, with its labels measured in a real browser."""

from xml.etree import ElementTree

import pytest
from hypothesis import given

import functree as ft
from functree.render.svg import PLAIN, STRONG, Line, _text
from functree.testing import COMBINES, models
from tests.analysis.by_hand import chain, with_awkward_text
from tests.render.browser import boxes, collisions, each, is_inside
from tests.render.samples import BOOSTED, bushy, crowded, wordy

ALPHABETS = [
    *map(chr, [*range(0x21, 0x7F), *range(0xA1, 0x180), *range(0x386, 0x460)]),
    *"温한😀ش﷽‱",
]


def cards(figure):
    found = ElementTree.fromstring(figure).iterfind(".//{*}g[@class='box']")
    return [[text.text for text in card.iterfind("{*}text")] for card in found]


@pytest.mark.toolchain
@pytest.mark.parametrize("model", [wordy(), crowded(), with_awkward_text(), bushy(12), BOOSTED])
def test_no_label_is_cut_or_collides(show, model):
    page = show('<meta charset="utf-8">' + ft.to_svg(model, title="A long title, WWW " * 12))
    texts, frames, (whole,) = (boxes(page, part) for part in ("text", ".box > [rx]", "svg"))
    assert all(is_inside(box, whole, 0) for box in texts + frames)
    assert not collisions(texts)
    assert not collisions(frames, 0)
    inner = iter(boxes(page, ".box > text"))
    for frame, lines in zip(frames, cards(ft.to_svg(model)), strict=True):
        assert all(is_inside(next(inner), frame, -2) for _ in lines)


@pytest.mark.toolchain
def test_every_letter_has_room_in_the_widest_common_font(show):
    lines = [
        Line(letter * 20, style)
        for letter in ALPHABETS
        if letter.isprintable()
        for style in (PLAIN, STRONG)
    ]
    texts = "".join(_text(line, 0, 0) for line in lines)
    font = 'font-family="DejaVu Sans" text-rendering="geometricPrecision"'
    page = show(f'<meta charset="utf-8"><svg {font}>{texts}</svg>')
    widths = each(page, "text", "getBBox().width")
    assert [
        line.text[0] for line, width in zip(lines, widths, strict=True) if width > line.width + 5
    ] == []


def test_every_word_is_there():
    root, first, _ = cards(ft.to_svg(crowded()))
    assert root[:3] == ["y", "All rows", "[0]"]
    every = "town in {'missing', " + ", ".join(f"town {i:03}" for i in range(64)) + "} [1]"
    assert " ".join(first) == every + " referred to the credit committee for refusal 1 row, 100%"


@given(models(combines=COMBINES, decisions=True, max_depth=3))
def test_any_model_is_well_formed_with_a_card_for_each_node(model):
    figure = ft.to_svg(model)
    assert len(cards(figure)) == sum(len(nodes.kind) for nodes in model.nodes)
    shapes = ElementTree.fromstring(figure).iter()
    assert not any(
        x in value for s in shapes for value in s.attrib.values() for x in ("nan", "inf")
    )


def test_a_deep_chain_is_drawn_whole_or_to_a_depth():
    assert len(cards(ft.to_svg(chain(1500)))) == 2999
    assert cards(ft.to_svg(chain(1500), max_depth=1))[-1][-1] == "… 1,499 leaves"
