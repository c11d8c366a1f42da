// What surrounds the drawing: the legend, the form, the selected node and the importances.

const MOST_BARS = 12;
const isEnsemble = page.treeCount > 1;

function percent(share) {
  return share < 0.005 ? "<1%" : share > 0.99 && share < 1 ? "99%" : `${Math.round(100 * share)}%`;
}

// A value as the cards give theirs: to six digits, and all of its whole part.
function short(x) {
  const card = !page.isSum && view.nodes.find((node) => node.amount === x);
  if (card) return card.answer;
  return String(Number(Math.abs(x) >= 1e5 && Math.abs(x) < 1e16 ? x.toFixed(1) : x.toPrecision(6)));
}

// The largest shares first. Each row is [name, share, colour].
function bars(rows) {
  const kept = rows.filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
  const cells = kept.slice(0, MOST_BARS).flatMap(([name, share, colour]) => {
    const bar = coloured(element("i", ""), colour);
    bar.style.width = `${(100 * share) / kept[0][1]}%`;
    return [element("span", "", name), bar, element("small", "", percent(share))];
  });
  if (kept.length > MOST_BARS) cells.push(`… ${kept.length - MOST_BARS} more`);
  return element("div", "bars", ...cells);
}

function classBars(shares = []) {
  return bars(shares.map(([label, share]) => [classText(label), share, classColour(label)]));
}

// The condition nearest to the node has all the earlier ones on its feature merged in.
function ruleOf(node) {
  if (node.note === "unreachable") return ["No row can get here."];
  const path = [];
  for (let above = node; above.parent; above = above.parent) path.push(above);
  return [...new Map(path.reverse().map(({ name, merged }) => [name, merged])).values()];
}

const listOf = (texts) => element("ul", "", ...texts.map((text) => element("li", "", text)));
const saying = (node) => (page.isSum ? `score ${node.answer}` : `${page.target} = ${node.answer}`);

function select(node) {
  view.selected = node;
  const title = isEnsemble ? `Tree ${view.tree} alone, node` : "Node";
  byId("node-title").textContent = node ? `${title} ${node.place}` : "Node";
  const parts = node && [
    element("p", "says", saying(node), node.support && element("small", "", ` (${node.support})`)),
    listOf(ruleOf(node)),
    classBars(node.shares),
  ];
  byId("details").replaceChildren(...(parts ?? [element("p", "", "Choose a card for its rule.")]));
  draw();
}

// Unlike scrollIntoView, this leaves a notebook around the page where it is.
function choose(node) {
  select(node);
  reveal(node);
  const panel = document.querySelector("aside");
  const [outer, inner] = [panel, byId("node")].map((box) => box.getBoundingClientRect());
  panel.scrollTop += Math.min(inner.top - outer.top, Math.max(0, inner.bottom - outer.bottom));
}

function makeField(feature) {
  const control = element(feature.kind === "category" ? "select" : "input", "");
  if (feature.kind === "category") {
    control.title = "Blank is missing";
    control.append(new Option("", ""));
    for (const [name, code] of feature.categories) control.append(new Option(name, code));
  } else {
    control.title = `Such as ${feature.example}. Blank is missing.`;
  }
  Object.assign(control, { id: `feature-${feature.index}`, autocomplete: "off" });
  feature.control = control;
  return element("label", "", element("span", "", feature.name), control);
}

// A field's value as the trees see it: NaN if it is blank, and undefined if it makes no sense.
function entered({ index, kind, control }) {
  const text = control.value.trim();
  return kind === "category" && text ? Number(text) : model.encode(index, text);
}

function showNoAnswer(reason) {
  byId("answer").replaceChildren(reason);
  showPath([]);
  select(undefined);
}

function trace() {
  view.isTracing = true;
  const row = [];
  for (const feature of page.features) {
    row[feature.index] = entered(feature);
    feature.control.setAttribute("aria-invalid", row[feature.index] === undefined);
  }
  const wrong = page.features.find((feature) => row[feature.index] === undefined);
  if (wrong) {
    showNoAnswer(`${wrong.name} needs a ${wrong.kind}, such as ${wrong.example}.`);
    return;
  }
  const { scores, value, probabilities, label } = model.answer(row);
  const answer = probabilities ? classText(label) : short(value);
  const verdict = element("strong", "verdict", `${page.target} = ${answer}`);
  if (!probabilities) verdict.title = value;
  const score = page.isSum && `score ${short(scores[scores.length > 1 ? label : 0])}`;
  byId("answer").replaceChildren(
    isEnsemble ? `All ${page.treeCount.toLocaleString("en")} trees together answer` : "",
    verdict,
    score || "",
    classBars(isEnsemble || page.isSum ? probabilities?.map((share, i) => [i, share]) : []),
  );
  select(showPath(model.paths(row)[view.tree]));
}

function clearForm() {
  view.isTracing = false;
  for (const { control } of page.features) {
    control.value = "";
    control.removeAttribute("aria-invalid");
  }
  showNoAnswer("Enter values to trace a path. Blank means missing.");
}

function chooseTree(index) {
  Object.assign(view, { tree: index, nodes: linked(page.drawings[index]), focused: undefined });
  showOverview();
  if (view.isTracing) trace();
  else select(undefined);
}

function showKey() {
  byId("key-title").textContent = page.key.title;
  const items = page.key.items.map(([name, colour]) => coloured(element("li", "", name), colour));
  byId("legend").classList.toggle("scale", Boolean(page.ramp));
  if (page.ramp) byId("legend").style.setProperty("--ramp", `linear-gradient(90deg, ${page.ramp})`);
  byId("legend").replaceChildren(...items);
}

page.features.sort((a, b) => b.importance - a.importance);
byId("trial").hidden = !model || !page.features.length;
for (const feature of page.features) byId("fields").append(makeField(feature));
byId("fields").oninput = trace;
byId("clear").onclick = clearForm;
byId("importance").hidden = !page.features.some((feature) => feature.importance > 0);
byId("importance").append(bars(page.features.map((f) => [f.name, f.importance, "var(--faint)"])));
byId("tree").hidden = !isEnsemble;
page.drawings.forEach((_, index) => byId("tree").append(new Option(`Tree ${index}`, index)));
byId("tree").onchange = (event) => chooseTree(Number(event.target.value));
showKey();
chooseTree(0);
clearForm();
// On Back, a browser may refill or empty the fields without telling them.
addEventListener("pageshow", () =>
  setTimeout(() => (page.features.some(({ control }) => control.value) ? trace : clearForm)()),
);
// A frame in a notebook may have no size until its cell is scrolled to.
let hadSize = viewport.clientWidth > 0;
new ResizeObserver(() => {
  if (!viewport.clientWidth) return;
  if (hadSize && view.isNarrow === isNarrowScreen()) draw();
  else chooseTree(view.tree);
  hadSize = true;
}).observe(viewport);
