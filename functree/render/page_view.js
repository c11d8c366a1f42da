// Looking at the drawing. Of a large tree, only the cards in sight are in the document.

// Below `cards`, the tree is sketched without them.
const ZOOM = { cards: 0.2, legible: 0.55, easy: 0.8, most: 2 };
const CARDS_KEPT = 100;
const USUAL_HEIGHT = 78;

const viewport = byId("viewport");

// A small tree whole, and of a larger one as much as can be read without scrolling.
function showOverview() {
  view.isNarrow = isNarrowScreen();
  const { cardWidths, gap } = view.isNarrow ? NARROW : WIDE;
  view.gap = gap;
  setCardWidth(cardWidths[0]);
  const isSmall = view.nodes[0].leaves <= page.smallLeaves;
  const room = (length, step) => Math.max(3, (length / ZOOM.easy - 2 * MARGIN) / step);
  const { clientWidth, clientHeight } = viewport;
  if (isSmall) openAll(true);
  else openHeaviest(room(clientWidth, view.step), room(clientHeight, USUAL_HEIGHT));
  // Long sets of categories take fewer lines on wider cards, which may let the whole be larger.
  const zooms = cardWidths.map((width) => Math.min(...fittingZoomsAt(width)));
  const [across, down] = fittingZoomsAt(cardWidths[zooms.indexOf(Math.max(...zooms))]);
  const least = isSmall && !view.isNarrow ? ZOOM.legible : ZOOM.easy;
  zoomTo(Math.max(least, view.isNarrow ? across : Math.min(across, down)));
  viewport.scrollTo(0, 0);
  reveal(view.nodes[0]);
}

function fittingZoomsAt(cardWidth) {
  setCardWidth(cardWidth);
  layOut();
  return fittingZooms();
}

function fittingZooms() {
  const ratios = [viewport.offsetWidth / view.width, viewport.offsetHeight / view.height];
  return ratios.map((ratio) => Math.min(1, 0.995 * ratio));
}

function resize() {
  view.isSketch = view.zoom < ZOOM.cards;
  // A large tree is far taller than it is wide, so a sketch is stretched to use the width.
  const [across, down] = fittingZooms();
  view.zoomAcross = view.isSketch ? across : view.zoom;
  if (view.isSketch) view.zoom = Math.max(view.zoom, Math.min(down, 0.99 * ZOOM.cards));
  byId("extent").style.width = `${view.width * view.zoomAcross}px`;
  byId("extent").style.height = `${view.height * view.zoom}px`;
  byId("canvas").style.transform = view.isSketch ? "" : `scale(${view.zoom})`;
  viewport.classList.toggle("sketch", view.isSketch);
}

// The part of the drawing that is in sight, in the drawing's own units.
function sight() {
  const [outer, inner] = [viewport, byId("extent")].map((box) => box.getBoundingClientRect());
  return {
    x: (outer.left - inner.left) / view.zoomAcross,
    y: (outer.top - inner.top) / view.zoom,
    width: viewport.clientWidth / view.zoomAcross,
    height: viewport.clientHeight / view.zoom,
  };
}

function zoomTo(zoom) {
  const { x, y, width, height } = sight();
  view.zoom = Math.min(ZOOM.most, zoom);
  resize();
  const { clientWidth, clientHeight } = viewport;
  const [left, top] = [(x + width / 2) * view.zoomAcross, (y + height / 2) * view.zoom];
  viewport.scrollTo(left - clientWidth / 2, top - clientHeight / 2);
  draw();
}

// Scrolls no further than it must to show each of `nodes` in turn, so the last one wins.
function reveal(...nodes) {
  const shortfall = (start, length, seen, room) =>
    Math.min(start - MARGIN - seen, Math.max(0, start + length + MARGIN - seen - room));
  for (const node of nodes) {
    const { x, y, width, height } = sight();
    viewport.scrollBy(
      shortfall(node.x, view.cardWidth + MARGIN, x, width) * view.zoomAcross,
      shortfall(node.y, node.height, y, height) * view.zoom,
    );
  }
  draw();
}

function readAt(node) {
  if (view.isSketch) zoomTo(ZOOM.easy);
  reveal(node);
}

// Opens a split by one level, or closes it. It stays where it was, if its children then show.
function flip(node) {
  const before = node.y - sight().y;
  node.open = !node.open;
  for (const child of node.children) child.open = false;
  layOut();
  resize();
  viewport.scrollTop += (node.y - sight().y - before) * view.zoom;
  reveal(node, ...(node.open ? [node.children.at(-1), node.children[0]] : []));
}

function draw() {
  const { x, y, width, height } = sight();
  const isInSight = (a, b) =>
    a.x < x + width + view.cardWidth && b.x > x - 2 * view.cardWidth &&
    Math.min(a.y, b.y) < y + height + USUAL_HEIGHT &&
    Math.max(a.y + a.height, b.y + b.height) > y - USUAL_HEIGHT;
  const isFew = view.shown.length <= CARDS_KEPT;
  const edges = view.shown.filter((node) => node.parent && (isFew || isInSight(node.parent, node)));
  byId("edges").replaceChildren(...(view.isSketch ? makeSketch(edges) : edges.map(makeEdge)));
  // The Tab key needs somewhere to go: either end, and both sides of the focus.
  const isTabStop = ({ rank }) =>
    rank === 0 || rank === view.shown.length - 1 || Math.abs(rank - view.focused?.rank) <= 1;
  const isSeen = (node) => !view.isSketch && (isFew || isInSight(node, node));
  drawCards(view.shown.filter((node) => isSeen(node) || isTabStop(node)));
  byId("canvas").classList.toggle("tracing", view.path.size > 0);
}

function drawCards(nodes) {
  const wanted = new Set(nodes);
  for (const node of view.drawn) if (!wanted.has(node)) node.box.remove();
  view.drawn = wanted;
  let previous = byId("edges");
  for (const node of nodes) {
    node.box ??= makeCard(node);
    // Cards stay in preorder for the Tab key, and are never moved, which would drop the focus.
    if (!node.box.isConnected) previous.after(node.box);
    previous = node.box;
    const [left, top] = view.isSketch ? [0, 0] : [node.x, node.y];
    Object.assign(node.box.style, { left: `${left}px`, top: `${top}px` });
    node.box.classList.toggle("on-path", view.path.has(node.place));
    node.box.classList.toggle("selected", node === view.selected);
    node.toggle?.setAttribute("aria-expanded", node.open);
    node.toggle?.replaceChildren(node.open ? "−" : `+${node.leaves}`);
  }
}

// Opens the nodes at `places`, and returns the last of them that this page draws.
function showPath(places) {
  view.path = new Set(places);
  const passed = view.nodes.filter((node) => view.path.has(node.place));
  // What the last path opened closes again, or each keystroke would leave a branch behind.
  for (const node of view.openedByPath) node.open = false;
  view.openedByPath = passed.filter((node) => node.children.length && !node.open);
  for (const node of view.openedByPath) node.open = true;
  layOut();
  resize();
  reveal(...passed.slice(-3));
  return passed.at(-1);
}

byId("expand").onclick = () => {
  openAll(true);
  layOut();
  resize();
  reveal(view.selected ?? view.nodes[0]);
};
byId("overview").onclick = showOverview;
byId("zoom-in").onclick = () => zoomTo(view.zoom * (view.isSketch ? 2 : 1.25));
byId("zoom-out").onclick = () => zoomTo(view.zoom / (view.isSketch ? 2 : 1.25));
byId("fit").onclick = () => zoomTo(Math.min(...fittingZooms()));
viewport.onscroll = draw;
viewport.addEventListener("focusin", ({ target }) => {
  view.focused = [...view.drawn].find((node) => node.box.contains(target));
  // A card that moved under the pointer would miss its click.
  if (view.focused && target.matches(":focus-visible")) readAt(view.focused);
});
viewport.onclick = ({ target, clientX, clientY }) => {
  if (!view.isSketch || target.closest(".node")) return;
  const { left, top } = byId("extent").getBoundingClientRect();
  const distance = (node) =>
    Math.hypot(left + node.x * view.zoomAcross - clientX, top + node.y * view.zoom - clientY);
  readAt(view.shown.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
};
viewport.onpointermove = (event) => {
  if (event.pointerType === "mouse" && event.buttons === 1) {
    viewport.scrollBy(-event.movementX, -event.movementY);
  }
};
viewport.onwheel = (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomTo(view.zoom * Math.exp(-event.deltaY / 300));
};
