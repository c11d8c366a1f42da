"""A model as a figure for a report: cards from left to right, each as large as its words need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from functree.analysis.wording import printable
from functree.model import Model
from functree.render.cards import Card, Key, cards, colour_key
from functree.render.colours import ramp_colour
from functree.render.lettering import is_bounded, text_width, wrapped
from functree.render.outline import Entry, outline, shown_trees
from functree.render.shown import Svg
from functree.render.summary import details, headline, omission, summary
from functree.runtime.collector import collector_paused

NAMESPACE = ' xmlns="http://www.w3.org/2000/svg"'
INK, FAINT, RULE = "#1b2230", "#566072", "#c9cfd9"
MARGIN, PADDING, GAP_X, GAP_Y, BAR = 16, 8, 30, 8, 11
CARD_TEXT, LEAST_WIDTH, LEADING = 200, 520, 1.3


class Style(NamedTuple):
    size: float
    bold: bool = False
    colour: str = FAINT


TITLE, STRONG, PLAIN, SMALL = Style(16, True, INK), Style(12, True, INK), Style(12), Style(10.5)


class Line(NamedTuple):
    text: str
    style: Style

    @property
    def width(self) -> float:
        return text_width(self.text, self.style.size, self.style.bold)

    @property
    def height(self) -> float:
        return self.style.size * LEADING


class Block(NamedTuple):
    """Part of the figure, drawn from its own top left corner."""

    width: float
    height: float
    shapes: list[str]


@collector_paused()
def to_svg(
    model: Model,
    *,
    title: str | None = None,
    max_depth: int | None = None,
    max_trees: int | None = 3,
    show_missing: bool = False,
) -> str:
    """A drawing with every label in full, which needs no Graphviz."""
    trees = shown_trees(model, max_trees)
    key = colour_key(model, trees)
    drawn = [_tree(model, tree, key, max_depth, show_missing) for tree in trees]
    room = max(LEAST_WIDTH, *(block.width for block in drawn))
    heading = _lines(printable(title or headline(model)), TITLE, room)
    heading += _lines(details(model), PLAIN, room) + _lines(omission(model, max_trees), PLAIN, room)
    blocks = [_paragraph(heading), _legend(key, room)]
    for tree, block in zip(trees, drawn, strict=True):
        blocks += [_paragraph([Line(f"Tree {tree}", STRONG)])] * (len(model.trees) > 1) + [block]
    groups, y = [], float(MARGIN)
    for block in blocks:
        groups += [f'<g transform="translate({MARGIN} {y:.1f})">', *block.shapes, "</g>"]
        y += block.height + GAP_Y
    width = round(max(block.width for block in blocks)) + 2 * MARGIN
    height = round(y) - GAP_Y + MARGIN
    opening = (
        f'<svg{NAMESPACE} width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" font-family="Helvetica, Arial, sans-serif" '
        f'xml:space="preserve" text-rendering="geometricPrecision">'
        f"<title>{escape(summary(model))}</title>"
    )
    return Svg("\n".join([opening, _box(0, 0, width, height, 'fill="#fff"'), *groups, "</svg>"]))


def _lines(text: str, style: Style, room: float = CARD_TEXT) -> list[Line]:
    return [Line(line, style) for line in wrapped(text, style.size, style.bold, room)]


def _text(line: Line, x: float, top: float, more: str = "") -> str:
    size, bold, colour = line.style
    more += ' font-weight="bold"' * bold
    if not is_bounded(line.text):
        more += f' textLength="{line.width:.1f}" lengthAdjust="spacingAndGlyphs"'
    place = f'x="{x:.1f}" y="{top + size:.1f}" font-size="{size}" fill="{colour}"'
    return f"<text {place}{more}>{escape(line.text, quote=False)}</text>"


def _box(x: float, y: float, width: float, height: float, more: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {more}/>'


def _paragraph(lines: list[Line], x: float = 0, y: float = 0) -> Block:
    shapes, height = [], 0.0
    for line in lines:
        shapes.append(_text(line, x, y + height))
        height += line.height
    return Block(max((line.width for line in lines), default=0), height, shapes)


def _legend(key: Key, room: float) -> Block:
    """Each item is some swatches and then its words. They flow like words in a paragraph."""
    items = [(list[str](), f"{key.title}:"), *(([colour], text) for text, colour in key.items)]
    if key.is_scale:
        items[1:] = ([], key.items[0][0]), ([ramp_colour(i / 8) for i in range(9)], key.items[1][0])
    shapes, x, y, right, bottom = [], 0.0, 0.0, 0.0, 0.0
    for colours, text in items:
        indent = 10 * len(colours) + 5 * bool(colours)
        lines = _lines(text, PLAIN._replace(colour=INK), room - indent)
        if x and x + indent + max(line.width for line in lines) > room:
            x, y = 0.0, bottom
        for place, colour in enumerate(colours):
            shapes.append(_box(x + 10 * place, y + 3, 10, 10, f'fill="{colour}"'))
        words = _paragraph(lines, x + indent, y)
        shapes += words.shapes
        x += indent + words.width + GAP_Y
        right, bottom = max(right, x - GAP_Y), max(bottom, y + words.height)
    return Block(right, bottom + GAP_Y / 2, shapes)


class _Face(NamedTuple):
    """A card's lines above and below its bar, and the node's number at the top right."""

    above: list[Line]
    below: list[Line]
    number: Line

    @property
    def width(self) -> float:
        first = self.above[0].width + PADDING + self.number.width
        return max(first, *(line.width for line in self.above + self.below)) + 2 * PADDING

    @property
    def height(self) -> float:
        return sum(line.height for line in self.above + self.below) + BAR + 1.5 * PADDING


def _face(entry: Entry, card: Card) -> _Face:
    above = _lines(card.name, SMALL) + _lines(card.test, STRONG) + _lines(card.note, SMALL)
    hidden = f"… {entry.hidden_leaves:,} leaves" if entry.hidden_leaves else ""
    below = _lines(entry.answer, SMALL if entry.is_open else STRONG)
    below += _lines(entry.support, SMALL) + _lines(hidden, SMALL)
    return _Face(above, below, Line(f"[{entry.number}]", SMALL))


def _tree(model: Model, tree: int, key: Key, max_depth: int | None, show_missing: bool) -> Block:
    entries = list(outline(model, tree, max_depth, show_missing, most=None))
    nodes = list(zip(entries, cards(model, tree, entries, key), strict=True))
    faces = {entry.number: _face(entry, card) for entry, card in nodes}
    widths = [0.0] * (1 + max(entry.depth for entry in entries))
    for entry in entries:
        widths[entry.depth] = max(widths[entry.depth], faces[entry.number].width)
    lefts = [0.0]
    for width in widths:
        lefts.append(lefts[-1] + width + GAP_X)
    middles, height = _middles(entries, {number: face.height for number, face in faces.items()})
    edges, shapes = list[str](), list[str]()
    for entry, card in nodes:
        x, y, face = lefts[entry.depth], middles[entry.number], faces[entry.number]
        if entry.depth:
            start, turn = middles[entry.parent], x - GAP_X / 2
            curve = f"M{x - GAP_X:.1f},{start:.1f} C{turn:.1f},{start:.1f} {turn:.1f},{y:.1f}"
            edges.append(
                f'<path d="{curve} {x:.1f},{y:.1f}" fill="none" stroke="{card.colour}" '
                f'stroke-opacity="0.5" stroke-width="{1.5 + 10 * card.flow:.1f}"/>'
            )
        shapes += _card(entry, card, face, x, y - face.height / 2, widths[entry.depth])
    return Block(lefts[-1] - GAP_X, height, edges + shapes)


def _middles(entries: list[Entry], heights: dict[int, float]) -> tuple[dict[int, float], float]:
    """The height of each card's middle, and of the whole. Each subtree has a band to itself."""
    children: dict[int, list[int]] = defaultdict(list)
    for entry in entries[1:]:
        children[entry.parent].append(entry.number)
    bands, inner = dict[int, float](), dict[int, float]()
    for number in reversed(heights):
        inner[number] = sum(bands[child] for child in children[number])
        bands[number] = max(inner[number], heights[number] + GAP_Y)
    tops, middles = {0: -GAP_Y / 2}, dict[int, float]()
    for number in heights:
        top = tops[number] + (bands[number] - inner[number]) / 2
        for child in children[number]:
            tops[child], top = top, top + bands[child]
    for number in reversed(heights):
        reach, below = (heights[number] + GAP_Y) / 2, children[number]
        wanted = (middles[below[0]] + middles[below[-1]]) / 2 if below else 0
        middles[number] = min(
            max(wanted, tops[number] + reach), tops[number] + bands[number] - reach
        )
    return middles, bands[0] - GAP_Y


def _card(entry: Entry, card: Card, face: _Face, x: float, y: float, width: float) -> Iterator[str]:
    tint = f'fill="{card.colour}" fill-opacity="0.11" stroke="{card.colour}"'
    look = f'fill="#fff" stroke="{RULE}"' if entry.is_open else tint
    dashes = ' stroke-dasharray="4 3"' * (not entry.is_reached)
    yield f'<g class="box" data-number="{entry.number}">'
    yield _box(x, y, width, face.height, f'rx="6" {look}{dashes}')
    left, top, room = x + PADDING, y + 0.7 * PADDING, width - 2 * PADDING
    above = _paragraph(face.above, left, top)
    yield from above.shapes
    yield _text(face.number, left + room, top, ' text-anchor="end"')
    start, top = left, top + above.height
    for colour, part in [*card.bar, (RULE, 1 - sum(part for _, part in card.bar))]:
        if part > 1e-4:
            yield _box(start, top + 3, part * room, BAR - 6, f'fill="{colour}"')
            start += part * room
    yield from _paragraph(face.below, left, top + BAR).shapes
    yield "</g>"
