// The functions that answer for a model, which is given as plain data.
function evaluator(model) {
  const { features, classes, base, divisor, gain, choice } = model;
  const same = (x) => x;
  const toPrecision = model.precision === "float32" ? Math.fround : same;
  const rounded = model.arithmetic === "float32" ? Math.fround : same;

  // Reading. The trees see a number, a category's code or a date's units, and NaN for a gap. A
  // feature with no way to `read` it is one that no tree tests.

  const NUMBER = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i;
  const NOT_FINITE = /^\s*([-+]?)(?:(inf|infinity)|nan)\s*$/i;
  const CLOCK = /^(-?)(?:(\d+):)?(\d+):([0-5]\d)(?:[.,](\d+))? ?([ap]m)?$/;
  const MOMENT =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d+))?)?(Z|[-+]\d\d:\d\d)?)?$/;

  function number(value) {
    if (["number", "bigint", "boolean"].includes(typeof value)) return Number(value);
    if (typeof value !== "string") return undefined;
    if (NUMBER.test(value)) return Number(value);
    const [found, sign, infinite] = NOT_FINITE.exec(value) ?? [];
    return found && (infinite ? Number(`${sign}Infinity`) : NaN);
  }

  function measure(value, { suffix }) {
    const hasUnit = typeof value === "string" && value.endsWith(suffix);
    return number(hasUnit ? value.slice(0, -suffix.length) : value);
  }

  // Seconds, which as text are a clock's reading. Only in the form mm:ss is 08:30 minutes.
  function clock(value, { form }) {
    if (typeof value !== "string") return number(value);
    let [found, sign, hours, minutes, seconds, fraction, half] =
      CLOCK.exec(value.toLowerCase()) ?? [];
    if (!found || (hours && minutes > 59)) return undefined;
    if (!hours && !fraction && (half || form !== "mm:ss")) {
      [hours, minutes, seconds] = [minutes, seconds, 0];
    }
    const hour = half ? (hours % 12 || 0) + (half === "pm" ? 12 : 0) : Number(hours ?? 0);
    return Number(`${sign}${hour * 3600 + minutes * 60 + Number(seconds)}.${fraction ?? ""}`);
  }

  // Text has a zone just if `zoned` says so. Without one it is in UTC, and so is any Date.
  function microseconds(value, zoned) {
    if (value instanceof Date) return BigInt(+value) * 1000n;
    const [, day, time = "00:00", seconds = ":00", fraction = "", zone] =
      MOMENT.exec(value.length === 7 ? `${value}-01` : value) ?? [];
    if (zoned === !zone) return undefined;
    const moment = Date.parse(`${day}T${time}${seconds}${zone ?? "Z"}`);
    // Date turns 30 February into a day in March.
    if (Number.isNaN(moment) || !new Date(day).toJSON().startsWith(day)) return undefined;
    return BigInt(moment) * 1000n + BigInt(fraction.padEnd(6, "0").slice(0, 6));
  }

  function date(value, { epoch, unit, zoned }) {
    if (typeof value !== "string" && !(value instanceof Date)) return number(value);
    if (Number.isNaN(value.valueOf())) return NaN;
    const moment = microseconds(value, zoned);
    if (moment === undefined) return undefined;
    const ticks = moment - epoch;
    return Number(ticks / unit - (ticks % unit < 0n ? 1n : 0n));
  }

  // 1, 1n and true are one category.
  function key(value) {
    const whole = typeof value === "boolean" || Number.isInteger(value);
    return whole ? BigInt(value) : value;
  }

  function reader(feature) {
    if (!feature.read) return () => NaN;
    if (feature.read !== "category") {
      const convert = { number, measure, clock, date }[feature.read];
      return (value) => convert(value, feature);
    }
    const codes = new Map(feature.categories.map((value, code) => [key(value), code]));
    for (const value of feature.pooled) codes.set(key(value), feature.categories.length);
    return (value) => codes.get(key(value)) ?? feature.unseen;
  }

  const readers = features.map(reader);

  // One value as the trees see it, or undefined if the feature cannot hold it.
  function encode(index, value) {
    if (value === null || value === undefined || value === "" || Number.isNaN(value)) return NaN;
    const x = readers[index](value);
    return x === undefined ? x : toPrecision(x);
  }

  function valuesOf(row) {
    if (row === null || typeof row !== "object") {
      throw new TypeError("a row must be an array, an object or a Map");
    }
    if (Array.isArray(row) || ArrayBuffer.isView(row)) {
      if (row.length === features.length) return row;
      throw new TypeError(`a row must hold ${features.length} values, not ${row.length}`);
    }
    const isMap = row instanceof Map;
    return features.map(({ name, read }) => {
      if (!read) return null;
      if (isMap ? row.has(name) : Object.hasOwn(row, name)) return isMap ? row.get(name) : row[name];
      throw new TypeError(`the row has no column ${JSON.stringify(name)}`);
    });
  }

  function read(row) {
    const values = valuesOf(row);
    return features.map(({ name }, index) => {
      const x = encode(index, values[index]);
      if (x !== undefined) return x;
      throw new TypeError(`column ${JSON.stringify(name)} cannot hold ${String(values[index])}`);
    });
  }

  // Trees. A table lists nodes in preorder. A leaf is [[output, amount, output, amount, ...]], and
  // a split is [feature, cuts or groups of codes, children, the child for a missing value].

  function finder(test, children, otherwise) {
    if (Array.isArray(test[0])) {
      const taken = new Map(test.flatMap((group, i) => group.map((code) => [code, children[i]])));
      return (x) => taken.get(x) ?? otherwise;
    }
    return (x) => {
      let [low, high] = [0, test.length];
      while (low < high) {
        const middle = (low + high) >> 1;
        if (x > test[middle]) low = middle + 1;
        else high = middle;
      }
      return Number.isNaN(x) ? otherwise : children[low];
    };
  }

  // What a comparison with `cut` does not settle is left to `find`, or else goes `otherwise`.
  function linked(table) {
    const nodes = [];
    for (let place = table.length - 1; place >= 0; place--) {
      const [head, test, below = [], fallback] = table[place];
      const children = below.map((child) => nodes[table.length - 1 - child]);
      const plain = test?.length === 1 && !Array.isArray(test[0]);
      nodes.push({
        place,
        feature: test ? head : -1,
        cut: plain ? test[0] : NaN,
        first: children[0],
        second: children[1],
        otherwise: children[fallback],
        find: test && !plain ? finder(test, children, children[fallback]) : undefined,
        pays: test ? undefined : head,
      });
    }
    return nodes.pop();
  }

  const roots = model.trees.map(linked);

  function step(node, x) {
    const value = x[node.feature];
    if (value <= node.cut) return node.first;
    if (value > node.cut) return node.second;
    return node.find ? node.find(value) : node.otherwise;
  }

  function leaf(node, x) {
    while (node.feature >= 0) node = step(node, x);
    return node;
  }

  // For each tree, the numbers of the nodes that an encoded row passes, from the root to its leaf.
  function paths(x) {
    return roots.map((node) => {
      const places = [0];
      while (node.feature >= 0) places.push((node = step(node, x)).place);
      return places;
    });
  }

  // Answers. Amounts are added in tree order, and the label is chosen before any link.

  function totalsOf(x) {
    const totals = base.slice();
    for (const root of roots) {
      const { pays } = leaf(root, x);
      for (let i = 0; i < pays.length; i += 2) {
        totals[pays[i]] = rounded(totals[pays[i]] + pays[i + 1]);
      }
    }
    return totals;
  }

  function chosen(x, totals) {
    if (choice.labels) return choice.labels[leaf(roots[0], x).place];
    if ("cut" in choice) return totals[choice.output] > choice.cut ? choice.label : 1 - choice.label;
    const merits = totals.map((total, i) => {
      const weighed = rounded(rounded(total / choice.divisor) * (choice.factors[i] ?? 1));
      return rounded(weighed + (choice.offsets[i] ?? 0));
    });
    return merits.indexOf(Math.max(...merits));
  }

  const each = (link) => (scores) => scores.map(link);
  const link = {
    identity: same,
    logistic: each((x) => 1 / (1 + Math.exp(-x))),
    exp: each(Math.exp),
    softplus: each((x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)))),
    square: each((x) => x * Math.abs(x)),
    step: each((x) => Number(x > 0)),
    isolation: each((x) => 1 - 2 ** -Math.max(x, 0)),
    softmax(scores) {
      const top = Math.max(...scores);
      const powers = scores.map((x) => Math.exp(x - top));
      const sum = powers.reduce((a, b) => a + b);
      return powers.map((power) => power / sum);
    },
  }[model.link];

  // For an encoded row: its `scores`, and its `value`, or else its `probabilities` and the index
  // of its `label`.
  function answer(x) {
    const totals = totalsOf(x);
    const scores = totals.map((total) => rounded(total / divisor));
    const found = link(scores.map((score) => score * gain));
    if (!classes.length) return { scores, value: found[0] };
    const probabilities = found.length < classes.length ? [1 - found[0], found[0]] : found;
    return { scores, probabilities, label: chosen(x, totals) };
  }

  return { features, classes, encode, read, paths, answer };
}
