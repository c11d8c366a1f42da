// Where the cards go: from left to right, or on a narrow screen as an indented list.

const MARGIN = 20;
const WIDE = { cardWidths: [180, 230, 290], gap: 10 };
const NARROW = { cardWidths: [236], gap: 6 };
const [BETWEEN_LEVELS, INDENT] = [34, 16];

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

const isNarrowScreen = () => innerWidth <= 700;

function setCardWidth(width) {
  Object.assign(view, { cardWidth: width, step: view.isNarrow ? INDENT : width + BETWEEN_LEVELS });
  document.body.style.setProperty("--card-width", `${width}px`);
  knownHeights.clear();
}

function openAll(isOpen) {
  for (const node of view.nodes) node.open = isOpen && node.children.length > 0;
  view.openedByPath = [];
}

// Opens the heaviest splits first, down to `levels` and until there are `ends` unopened cards.
function openHeaviest(levels, ends) {
  openAll(false);
  const waiting = [[view.nodes[0], 1]];
  for (let spare = ends - 1; waiting.length; ) {
    const [node, level] = waiting.sort(([a], [b]) => (a.flow ?? 0) - (b.flow ?? 0)).pop();
    const added = node.children.length - 1;
    if (added < 0 || (node.parent && (added > spare || level + 1 > levels))) continue;
    node.open = true;
    spare -= added;
    if (spare > 0) for (const child of node.children) waiting.push([child, level + 1]);
  }
}

function layOut() {
  view.shown = [];
  view.width = 0;
  for (const node of view.nodes) {
    node.isShown = !node.parent || (node.parent.isShown && node.parent.open);
    if (!node.isShown) continue;
    node.rank = view.shown.push(node) - 1;
    node.x = node.parent ? node.parent.x + view.step : MARGIN;
    view.width = Math.max(view.width, node.x + view.cardWidth + 2 * MARGIN);
  }
  measure(view.shown);
  view.height = (view.isNarrow ? placeInList() : placeInBands()) - view.gap + 2 * MARGIN;
}

function placeInList() {
  let used = 0;
  for (const node of view.shown) {
    node.y = MARGIN + used;
    used += node.height + view.gap;
  }
  return used;
}

// Each subtree has a band to itself, and each split stands amid its children.
function placeInBands() {
  const [root, upward] = [view.shown[0], view.shown.toReversed()];
  for (const node of upward) {
    node.inner = node.open ? node.children.reduce((sum, child) => sum + child.band, 0) : 0;
    node.band = Math.max(node.inner, node.height + view.gap);
  }
  root.top = MARGIN;
  for (const node of view.shown.filter((node) => node.open)) {
    let top = node.top + (node.band - node.inner) / 2;
    for (const child of node.children) [child.top, top] = [top, top + child.band];
  }
  for (const node of upward) {
    const amid = node.open ? (middle(node.children[0]) + middle(node.children.at(-1))) / 2 : 0;
    const lowest = node.top + node.band - view.gap - node.height;
    node.y = Math.min(lowest, Math.max(node.top, amid - node.height / 2));
  }
  return root.band;
}

const middle = (node) => node.y + node.height / 2;

function edgeShape(node, across, down) {
  const [x2, y1, y2] = [node.x * across, middle(node.parent) * down, middle(node) * down];
  if (view.isNarrow) return `M${x2 - (view.step / 2) * across},${y1} V${y2} H${x2}`;
  const x1 = (node.parent.x + view.cardWidth) * across;
  const turn = (x1 + x2) / 2;
  return `M${x1},${y1} C${turn},${y1} ${turn},${y2} ${x2},${y2}`;
}
