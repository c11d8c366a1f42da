// What surrounds the drawing: the legend, the form, the selected node and the importances.

const MOST_BARS = 12;

function percent(share) {
  return share < 0.005 ? "<1%" : share > 0.99 && share < 1 ? "99%" : `${Math.round(100 * share)}%`;
}

// The largest shares first. Each row is [name, share, colour].
function bars(rows) {
  const kept = rows.filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
  const cells = kept.slice(0, MOST_BARS).flatMap(([name, share, colour]) => {
    const bar = coloured(element("i", ""), colour);
    bar.style.width = `${(100 * share) / kept[0][1]}%`;
    const label = Object.assign(element("span", "clipped", name), { title: name });
    return [label, bar, element("small", "", percent(share))];
  });
  if (kept.length > MOST_BARS) cells.push(`… ${kept.length - MOST_BARS} more`);
  return element("div", "bars", ...cells);
}

function classBars(shares = []) {
  return bars(shares.map(([label, share]) => [model.classes[label], share, classColour(label)]));
}

const verdict = (answer) => element("strong", "verdict", `${model.target} = ${answer}`);

function select(node) {
  view.selected = node;
  // The condition nearest to the node has all the earlier ones on its feature merged in.
  const conditions = new Map();
  for (let above = node; above.parent; above = above.parent) {
    if (!conditions.has(above.name)) conditions.set(above.name, above.merged);
  }
  const texts = node.note === "unreachable" ? ["No row can get here."] : [...conditions.values()];
  byId("details").replaceChildren(
    verdict(node.answer),
    element("p", "", node.support),
    element("ul", "", ...texts.reverse().map((text) => element("li", "", text))),
    classBars(node.shares),
  );
  draw();
}

function makeField(feature) {
  const control = element(feature.kind === "category" ? "select" : "input", "");
  if (feature.kind === "category") {
    control.title = "A category that is not listed counts as missing";
    control.append(new Option("missing", ""));
    for (const [name, code] of feature.categories) control.append(new Option(name, code));
  } else {
    control.placeholder = feature.kind === "date" ? "YYYY-MM-DD" : "missing";
    control.autocomplete = "off";
  }
  control.id = `feature-${feature.index}`;
  feature.control = control;
  const name = Object.assign(element("span", "clipped", feature.name), { title: feature.name });
  return element("label", "", name, control);
}

function trace() {
  view.isTracing = true;
  const row = [];
  for (const feature of model.features) {
    row[feature.index] = inputValue(feature, feature.control.value.trim());
    feature.control.setAttribute("aria-invalid", row[feature.index] === undefined);
  }
  const wrong = model.features.find((feature) => row[feature.index] === undefined);
  if (wrong) {
    const example = wrong.kind === "date" ? "2024-01-31 or 2024-01-31 18:30:00" : "12.5";
    byId("answer").replaceChildren(`${wrong.name} needs a ${wrong.kind}, such as ${example}.`);
    showPath([]);
    return;
  }
  const { paths, shares, text } = predict(row);
  byId("answer").replaceChildren(verdict(text), classBars(shares));
  select(showPath(paths[view.tree]));
}

function clearForm() {
  view.isTracing = false;
  for (const { control } of model.features) {
    control.value = "";
    control.removeAttribute("aria-invalid");
  }
  byId("answer").replaceChildren("Enter values to trace a path. Empty means missing.");
  showPath([]);
}

function chooseTree(index) {
  loadTree(index);
  const key = model.classes.length
    ? model.classes.map((name, label) => [name, classColour(label)])
    : [view.lowest, view.highest].map((node) => [node.answer, nodeColour(node)]);
  const items = key.map(([name, colour]) => coloured(element("li", "", name), colour));
  byId("legend").replaceChildren(...items);
  showOverview();
  select(view.nodes[0]);
  if (view.isTracing) trace();
}

model.features.sort((a, b) => b.importance - a.importance);
byId("trial").hidden = !model.trees.length || !model.features.length;
for (const feature of model.features) byId("fields").append(makeField(feature));
byId("fields").oninput = trace;
byId("clear").onclick = clearForm;
byId("importance").hidden = !model.features.some((feature) => feature.importance > 0);
byId("importance").append(bars(model.features.map((f) => [f.name, f.importance, "var(--faint)"])));
byId("tree").hidden = model.drawings.length < 2;
model.drawings.forEach((_, index) => byId("tree").append(new Option(`Tree ${index}`, index)));
byId("tree").onchange = (event) => chooseTree(Number(event.target.value));
chooseTree(0);
clearForm();
// A frame in a notebook may have no size until its cell is scrolled to.
let hadSize = viewport.clientWidth > 0;
new ResizeObserver(() => {
  if (hadSize) draw();
  else showOverview();
  hadSize = viewport.clientWidth > 0;
}).observe(viewport);
