// The drawing: cards from left to right, of which only those in sight are in the document.

const STEP = { x: 242, y: 78 };
const MARGIN = 28;
const ZOOM = { least: 0.2, readable: 0.8, most: 2 };

const byId = (id) => document.getElementById(id);
const viewport = byId("viewport");
const view = { tree: 0, nodes: [], drawn: new Set(), path: new Set(), openedByPath: [], zoom: 1 };

function linked(cards) {
  const nodes = cards.map((card) => ({ ...card, children: [], leaves: card.hiddenLeaves ?? 0 }));
  const byPlace = new Map(nodes.map((node) => [node.place, node]));
  for (const node of nodes) (node.parent = byPlace.get(node.parent))?.children.push(node);
  for (const node of nodes.toReversed()) {
    node.leaves ||= 1;
    if (node.parent) node.parent.leaves += node.leaves;
  }
  return nodes;
}

function loadTree(index) {
  view.tree = index;
  view.nodes = linked(model.drawings[index]);
  view.lowest = view.nodes.reduce((a, b) => (b.mean < a.mean ? b : a));
  view.highest = view.nodes.reduce((a, b) => (b.mean > a.mean ? b : a));
}

function openAll(isOpen) {
  for (const node of view.nodes) node.open = isOpen && node.children.length > 0;
  view.openedByPath = [];
}

// Opens the heaviest splits first, for as long as the drawing stays readable without scrolling.
function showOverview() {
  const room = (length, step) => Math.max(3, (length / ZOOM.readable - 2 * MARGIN) / step);
  const levels = room(viewport.clientWidth, STEP.x);
  let spare = room(viewport.clientHeight, STEP.y) - 1;
  openAll(false);
  const waiting = [[view.nodes[0], 1]];
  while (waiting.length) {
    const [node, level] = waiting.sort(([a], [b]) => a.weight - b.weight).pop();
    const added = node.children.length - 1;
    if (added < 0 || (node.parent && (added > spare || level + 1 > levels))) continue;
    node.open = true;
    spare -= added;
    if (spare > 0) for (const child of node.children) waiting.push([child, level + 1]);
  }
  layOut();
  fit(ZOOM.readable);
}

// Each end of the open tree gets a row, and each split the middle of its children.
function layOut() {
  let rows = 0;
  view.shown = [];
  view.width = 0;
  for (const node of view.nodes) {
    node.isShown = !node.parent || (node.parent.isShown && node.parent.open);
    if (!node.isShown) continue;
    view.shown.push(node);
    node.x = node.parent ? node.parent.x + STEP.x : MARGIN;
    if (!node.open) node.y = MARGIN + STEP.y * rows++;
    view.width = Math.max(view.width, node.x + CARD.width + 2 * MARGIN);
  }
  for (const node of view.shown.toReversed()) {
    if (node.open) node.y = (node.children[0].y + node.children.at(-1).y) / 2;
  }
  view.height = 2 * MARGIN + STEP.y * (rows - 1) + CARD.height;
  resize();
}

function resize() {
  byId("extent").style.width = `${view.width * view.zoom}px`;
  byId("extent").style.height = `${view.height * view.zoom}px`;
  byId("canvas").style.transform = `scale(${view.zoom})`;
}

// The part of the drawing that is in sight, in the drawing's own units.
function sight() {
  const [outer, inner] = [viewport, byId("extent")].map((box) => box.getBoundingClientRect());
  return {
    x: (outer.left - inner.left) / view.zoom,
    y: (outer.top - inner.top) / view.zoom,
    width: viewport.clientWidth / view.zoom,
    height: viewport.clientHeight / view.zoom,
  };
}

function centreOn(x, y) {
  const { clientWidth, clientHeight } = viewport;
  viewport.scrollTo(x * view.zoom - clientWidth / 2, y * view.zoom - clientHeight / 2);
  draw();
}

const reveal = (node) => centreOn(node.x + CARD.width / 2, node.y + CARD.height / 2);

function zoomTo(zoom) {
  const { x, y, width, height } = sight();
  view.zoom = Math.min(ZOOM.most, Math.max(ZOOM.least, zoom));
  resize();
  centreOn(x + width / 2, y + height / 2);
}

function fit(least) {
  const whole = Math.min(viewport.offsetWidth / view.width, viewport.offsetHeight / view.height);
  zoomTo(Math.max(least, Math.min(1, whole - 0.005)));
  reveal(view.nodes[0]);
}

// Lays the tree out again, keeping `anchor` where it was on the screen.
function rearrange(anchor) {
  const before = anchor.y - sight().y;
  layOut();
  viewport.scrollTop += (anchor.y - sight().y - before) * view.zoom;
  draw();
}

function draw() {
  const { x, y, width, height } = sight();
  const isInSight = (a, b) =>
    a.x < x + width + STEP.x && b.x > x - 2 * STEP.x &&
    Math.min(a.y, b.y) < y + height + STEP.y && Math.max(a.y, b.y) > y - 2 * STEP.y;
  const wanted = new Set(view.shown.filter((node) => isInSight(node, node)));
  for (const node of view.drawn) if (!wanted.has(node)) node.box.remove();
  let previous = byId("edges");
  for (const node of wanted) {
    node.box ??= makeCard(node);
    // Cards stay in preorder for the Tab key, and are never moved, which would drop the focus.
    if (!node.box.isConnected) previous.after(node.box);
    previous = node.box;
    Object.assign(node.box.style, { left: `${node.x}px`, top: `${node.y}px` });
    node.box.classList.toggle("on-path", view.path.has(node.place));
    node.box.classList.toggle("selected", node === view.selected);
    node.toggle?.setAttribute("aria-expanded", node.open);
    node.toggle?.replaceChildren(node.open ? "−" : `+${node.leaves}`);
  }
  view.drawn = wanted;
  const edges = view.shown.filter((node) => node.parent && isInSight(node.parent, node));
  byId("edges").replaceChildren(...edges.map(makeEdge));
  byId("canvas").classList.toggle("tracing", view.path.size > 0);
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
  if (passed.length) reveal(passed.at(-1));
  else draw();
  return passed.at(-1);
}

byId("expand").onclick = () => {
  openAll(true);
  layOut();
  reveal(view.selected);
};
byId("overview").onclick = showOverview;
byId("zoom-in").onclick = () => zoomTo(view.zoom * 1.25);
byId("zoom-out").onclick = () => zoomTo(view.zoom / 1.25);
byId("fit").onclick = () => fit(ZOOM.least);
viewport.onscroll = draw;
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
