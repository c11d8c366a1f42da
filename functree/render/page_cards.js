// How one node and its edge look.

const byId = (id) => document.getElementById(id);

// Strings become text nodes, so the user's text is never read as markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

function coloured(made, colour) {
  made.style.setProperty("--colour", colour);
  return made;
}

const classText = (label) => page.key.items[label][0];
const classColour = (label) => page.key.items[label][1];

function makeBar(node) {
  const parts = node.shares?.map(([label, share]) => [classColour(label), share]) ?? node.bar ?? [];
  let end = 0;
  const stops = parts.map(([colour, part]) => `${colour} ${end}% ${(end += 100 * part)}%`);
  const bar = element("span", "bar");
  bar.style.background = `linear-gradient(90deg, ${[...stops, `var(--rule) ${end}% 100%`]})`;
  return bar;
}

function cardLine(className, text, aside) {
  return element("span", "line", element("span", className, text), element("small", "", aside));
}

function makeCard(node) {
  const heading = cardLine("name", node.name, `[${node.place}]`);
  const test = cardLine("test", node.test, node.note);
  const outcome = cardLine("label", node.answer, node.support);
  const card = element("button", "card", heading, test, makeBar(node), outcome);
  card.onclick = () => choose(node);
  const box = coloured(element("div", "node", card), node.colour);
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
  toggle.onclick = () => flip(node);
  return toggle;
}

// Cards grow to hold their words. Digits are of one width, so one card is measured for many.
const knownHeights = new Map();

function measure(nodes) {
  const samples = new Map();
  for (const node of nodes) {
    const { leaves, place, name, test, note, answer, support } = node;
    node.shape ??= [leaves > 1, place, name, test, note, answer, support].join().replace(/\d/g, "0");
    if (!knownHeights.get(node.shape) && !samples.has(node.shape)) {
      samples.set(node.shape, makeCard({ ...node }));
    }
  }
  for (const box of samples.values()) byId("ruler").append(box);
  for (const [shape, box] of samples) knownHeights.set(shape, box.offsetHeight);
  byId("ruler").replaceChildren();
  for (const node of nodes) node.height = knownHeights.get(node.shape);
}

function makeStroke(shape, colour, width, isOnPath) {
  const stroke = document.createElementNS(byId("edges").namespaceURI, "path");
  stroke.setAttribute("d", shape);
  Object.assign(stroke.style, { stroke: colour, strokeWidth: width });
  stroke.classList.toggle("on-path", isOnPath);
  return stroke;
}

// An edge is as wide as the share of the training rows that went along it.
function makeEdge(node) {
  const width = 2 + (view.isNarrow ? 5 : 20) * (node.flow ?? 0);
  return makeStroke(edgeShape(node, 1, 1), node.colour, width, view.path.has(node.place));
}

// From too far away to read a card, a tree is its edges alone, with one stroke for each colour.
function makeSketch(nodes) {
  const [{ zoom, zoomAcross, cardWidth }, shapes] = [view, new Map()];
  for (const node of nodes) {
    const shape = `${edgeShape(node, zoomAcross, zoom)} h${cardWidth * zoomAcross}`;
    const colour = view.path.has(node.place) ? "var(--ink)" : node.colour;
    shapes.set(colour, (shapes.get(colour) ?? "") + shape);
  }
  return [...shapes].map(([colour, shape]) => makeStroke(shape, colour, 1, true));
}
