// How one node and its edge look.

const CARD = { width: 196, height: 68 };
const RAMP = ["#2c7bb6", "#e0622d"];

// Strings become text nodes, so the user's text is never read as markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function coloured(made, colour) {
  made.style.setProperty("--colour", colour);
  return made;
}

function classColour(label) {
  return model.colours[label] ?? `oklch(0.68 0.14 ${(label * 137.5) % 360})`;
}

// Where a mean lies between the lowest and the highest in the tree, as a percentage.
function meanRank(node) {
  const [low, high] = [view.lowest.mean / 2, view.highest.mean / 2];
  return (100 * (node.mean / 2 - low)) / (high - low || 1);
}

function nodeColour(node) {
  if (node.shares) return classColour(node.label);
  return `color-mix(in oklch, ${RAMP[0]}, ${RAMP[1]} ${meanRank(node).toFixed(1)}%)`;
}

function barBackground(node) {
  const parts = node.shares?.map(([label, share]) => [classColour(label), 100 * share]) ?? [
    [nodeColour(node), 4 + 0.96 * meanRank(node)],
  ];
  let end = 0;
  const stops = parts.map(([colour, width]) => `${colour} ${end}% ${(end += width)}%`);
  return `linear-gradient(90deg, ${stops}, var(--rule) ${end}%)`;
}

function cardLine(className, text, aside = "") {
  const main = element("span", `${className} clipped`, text);
  return element("span", "line", main, element("small", "", aside));
}

function makeCard(node) {
  const bar = element("span", "bar");
  bar.style.background = barBackground(node);
  const test = element("span", "test clipped", node.test ?? "All rows");
  test.classList.toggle("long", node.test?.length > 18);
  const heading = cardLine("name", node.name ?? model.target, node.note);
  const outcome = cardLine("label", node.answer, node.support);
  const card = element("button", "card", heading, test, bar, outcome);
  card.title = [node.name, node.test, node.note, "→", node.answer].filter(Boolean).join(" ");
  card.onclick = () => select(node);
  const box = coloured(element("div", "node", card), nodeColour(node));
  Object.assign(box.style, { width: `${CARD.width}px`, height: `${CARD.height}px` });
  box.dataset.place = node.place;
  box.classList.toggle("leaf", node.leaves === 1);
  box.classList.toggle("unreachable", node.note === "unreachable");
  if (node.leaves > 1) box.append((node.toggle = makeToggle(node)));
  return box;
}

function makeToggle(node) {
  const toggle = element("button", "toggle");
  toggle.disabled = !node.children.length;
  toggle.title = `${node.leaves} leaves${toggle.disabled ? ", not drawn on this page" : ""}`;
  toggle.onclick = () => {
    node.open = !node.open;
    rearrange(node);
  };
  return toggle;
}

// An edge is as wide as the share of the training rows that went along it.
function makeEdge(node) {
  const [x1, y1] = [node.parent.x + CARD.width, node.parent.y + CARD.height / 2];
  const [x2, y2] = [node.x, node.y + CARD.height / 2];
  const middle = (x1 + x2) / 2;
  const edge = document.createElementNS(byId("edges").namespaceURI, "path");
  edge.setAttribute("d", `M${x1},${y1} C${middle},${y1} ${middle},${y2} ${x2},${y2}`);
  edge.style.stroke = nodeColour(node);
  edge.style.strokeWidth = 2 + 20 * Math.min(1, node.weight / view.nodes[0].weight || 0);
  edge.classList.toggle("on-path", view.path.has(node.place));
  return edge;
}
