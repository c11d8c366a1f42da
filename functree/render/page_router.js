// The model's prediction, over the same flat arrays and by the same rules as in Python.

const [LEAF, THRESHOLD, RANGES, CATEGORIES] = [0, 1, 2, 3];
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d{1,6}))?)?)?$/;

// A field's text as the trees see it: NaN if it is empty, and undefined if it makes no sense.
function inputValue(feature, text) {
  if (text === "") return NaN;
  if (feature.kind === "category") return Number(text);
  const x = feature.kind === "date" ? dateValue(feature, text) : numberValue(text);
  return x !== undefined && model.precision === "float32" ? Math.fround(x) : x;
}

function numberValue(text) {
  if (/^[-+]?inf(inity)?$/i.test(text)) return text[0] === "-" ? -Infinity : Infinity;
  return NUMBER.test(text) ? Number(text) : undefined;
}

function dateValue(feature, text) {
  const [, day, time = "00:00", seconds = ":00", fraction = ""] = MOMENT.exec(text) ?? [];
  const moment = new Date(`${day}T${time}${seconds}Z`);
  // Date turns 30 February into a day in March.
  if (!day || moment.toJSON()?.slice(0, 10) !== day) return undefined;
  const ticks = BigInt(+moment) * 1000n + BigInt(fraction.padEnd(6, "0")) - BigInt(feature.epoch);
  const unit = BigInt(feature.unit);
  return Number(ticks / unit - (ticks % unit < 0n ? 1n : 0n));
}

function offsets(counts) {
  const starts = [0];
  for (const count of counts) starts.push(starts.at(-1) + count);
  return starts;
}

// Where each node's subtree ends in preorder, which is where its next sibling starts.
function subtreeEnds(arity) {
  const ends = new Int32Array(arity.length);
  for (let node = arity.length - 1; node >= 0; node--) {
    ends[node] = node + 1;
    for (let child = 0; child < arity[node]; child++) ends[node] = ends[ends[node]];
  }
  return ends;
}

function branch(tree, node, x) {
  if (Number.isNaN(x)) return tree.default[node];
  tree.operandStarts ??= offsets(tree.operand_count);
  const [start, end] = tree.operandStarts.slice(node, node + 2);
  const operands = tree.operand.slice(start, end).map(Number);
  switch (tree.kind[node]) {
    case THRESHOLD:
      return x <= Number(tree.threshold[node]) ? 0 : 1;
    case RANGES:
      return operands.filter((cut) => x > cut).length;
    case CATEGORIES:
      if (!operands.includes(x)) return tree.default[node];
      return tree.operand_branch[start + operands.indexOf(x)];
    default:
      return 0;
  }
}

// The places of the nodes that a row passes, from the root to its leaf.
function path(tree, row) {
  tree.ends ??= subtreeEnds(tree.arity);
  const places = [0];
  for (let node = 0; tree.kind[node] !== LEAF; places.push(node)) {
    let elders = branch(tree, node, row[tree.feature[node]]);
    for (node += 1; elders > 0; elders--) node = tree.ends[node];
  }
  return places;
}

// A row's path through each tree, the answer as text, and a forest's shares of the vote.
function predict(row) {
  const paths = model.trees.map((tree) => path(tree, row));
  const answers = model.trees.map((tree, i) => Number(tree.answer[paths[i].at(-1)]));
  if (!model.classes.length) {
    return { paths, text: String(answers.reduce((sum, x) => sum + x) / answers.length) };
  }
  if (answers.length === 1) return { paths, text: model.classes[answers[0]] };
  const totals = model.classes.map(() => 0);
  model.trees.forEach((tree, i) => {
    tree.shareStarts ??= offsets(tree.share_count);
    const leaf = paths[i].at(-1);
    for (let at = tree.shareStarts[leaf]; at < tree.shareStarts[leaf + 1]; at++) {
      totals[tree.share_class[at]] += tree.votes[at];
    }
  });
  const shares = totals.map((votes, label) => [label, votes / (answers.length * model.resolution)]);
  return { paths, shares, text: model.classes[totals.indexOf(Math.max(...totals))] };
}
