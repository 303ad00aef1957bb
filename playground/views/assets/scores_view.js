// Choice probabilities: bars, the tree and the numbers.

function scoresSummary(scores) {
  const expected = scores.expected != null && ` · expected value ${Number(scores.expected.toPrecision(4))}`;
  return el(
    "p.dp-summary",
    {},
    "Best: ",
    el("code", {}, scores.best),
    ` · coverage ${percent(scores.coverage)}`,
    expected,
  );
}

function scoresNotes(scores) {
  return scores.notes.map((html) => el("p.dp-notice", { html }));
}

function scoresTable(scores) {
  const rows = scores.options.map((o) => [
    o.choice,
    percent(o.prob),
    percent(o.masked_prob),
    o.logprob.toFixed(3),
    o.tokens,
    o.logprob_per_char.toFixed(3),
  ]);
  const header = ["choice", "prob", "masked_prob", "logprob", "tokens", "logprob per character"];
  return el("div.dp-scroll", { tabindex: 0, role: "group", "aria-label": "Table of options" }, table(header, rows));
}

function scoresBars(scores) {
  const box = el("div.dp-plot");
  const top = scores.barsHidden
    ? [...scores.options].sort((a, b) => b.prob - a.prob).slice(0, -scores.barsHidden)
    : scores.options;
  drawChart(box, scores.figure, () =>
    table(
      ["choice", "prob", "masked_prob"],
      top.map((o) => [o.choice, bar(o.prob, "before"), bar(o.masked_prob, "after")]),
    ),
  );
  return [box, hiddenOptions(scores.barsHidden)];
}

function scoresTree(scores) {
  const key =
    "Each edge: token, the model's probability → its share among the edges at that fork. Each option: prob → masked_prob.";
  return [
    el("div.dp-scroll.dp-tree", { html: scores.tree, tabindex: 0 }),
    el("p.dp-caption", {}, key),
    hiddenOptions(scores.treeHidden),
  ];
}

function hiddenOptions(hidden) {
  return hidden > 0 && el("p.dp-caption", {}, `${count(hidden)} less likely options are only in the table.`);
}

function fieldPanel(scores) {
  return panel(
    "field",
    `Field ${scores.pointer}`,
    [],
    scoresSummary(scores),
    ...scoresNotes(scores),
    ...scoresBars(scores),
    folded("Tree and numbers", scoresTree(scores), scoresTable(scores)),
  );
}

function showScores(root, scores) {
  const key =
    "prob: what the model believes, given that it answers with an option. masked_prob: what masking token by token would give.";
  releaseCharts(root);
  root.classList.add("dp");
  root.replaceChildren(
    el(
      "div.dp-stack",
      {},
      introduction(scores),
      scoresSummary(scores),
      scoresNotes(scores),
      scores.instead && el("p.dp-notice", {}, "Left to itself, it writes: ", el("code", {}, scores.instead)),
      el(
        "div.dp-pair",
        {},
        panel("bars", "Probabilities", [], ...scoresBars(scores), el("p.dp-caption", {}, key)),
        panel("choice-tree", "Choice tree", [], ...scoresTree(scores)),
      ),
      panel("options", "Options", [], scoresTable(scores)),
      folded("The exact text that the model got", el("pre.dp-document", {}, scores.prompt)),
    ),
  );
}
