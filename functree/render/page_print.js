// On paper, the page is a table of every rule. It is built only then, since it may be long.

function ruleRow(node) {
  const hidden = node.hiddenLeaves && element("small", "", `… ${node.hiddenLeaves} leaves`);
  const [answer, support] = [element("strong", "", saying(node)), element("small", "", node.support)];
  const cells = [
    element("td", "", `[${node.place}]`),
    element("td", "", listOf(node.parent ? ruleOf(node) : ["All rows"])),
    element("td", "", answer, makeBar(node), support, hidden),
  ];
  return coloured(element("tr", "", ...cells), node.colour);
}

function ruleTable(cards, tree) {
  const titles = [isEnsemble ? `Tree ${tree}` : "Node", "If all of these hold", "Then"];
  const head = element("tr", "", ...titles.map((title) => element("th", "", title)));
  const body = element("tbody", "");
  for (const node of linked(cards)) if (!node.children.length) body.append(ruleRow(node));
  return element("table", "", element("thead", "", head), body);
}

function fillRules() {
  if (!byId("rules").hasChildNodes()) byId("rules").append(...page.drawings.map(ruleTable));
}

addEventListener("beforeprint", fillRules);
matchMedia("print").addEventListener("change", fillRules);
