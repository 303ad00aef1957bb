// The Batch tab's progress, first rows and report.
const { panel, drawChart, releaseCharts } = playgroundView;
const notice = noticeLine();
const stage = el(
  "div.dp-stack",
  {},
  el(
    "p.dp-intro",
    {},
    "Choose a file and write a template. Preview scores the first rows and estimates the time for all.",
  ),
);
root.append(el("div.dp-stack", {}, notice, stage));

function histogram(figure) {
  const box = el("div.dp-plot");
  drawChart(box, figure);
  return panel("histogram", "Results", [], box);
}

function confusionMatrix(rows) {
  return panel(
    "confusion",
    "Confusion matrix",
    [],
    el("div.dp-scroll", {}, table(["true ↓ best →", ...rows.map(([label]) => label)], rows)),
  );
}

function firstRows({ header, rows, own }) {
  const short = (cell, column) => (column >= own && /^-?\d+\.\d+(e-\d+)?$/.test(cell) ? Number(cell).toFixed(3) : cell);
  const grid = table(
    header,
    rows.map((row) => row.map(short)),
  );
  return panel(
    "rows",
    `The first ${rows.length} rows`,
    [],
    el("div.dp-scroll", { tabindex: 0, role: "group", "aria-label": "Rows" }, grid),
  );
}

onValue((text) => {
  const update = JSON.parse(text || "{}");
  notice.show(update.notice, update.isError);
  if (!update.lines) return;
  const charts = [
    update.figure && histogram(update.figure),
    update.confusion?.length > 0 && confusionMatrix(update.confusion),
  ].filter(Boolean);
  releaseCharts(stage);
  stage.replaceChildren(
    update.progress
      ? el("progress", { value: update.progress[0], max: update.progress[1], "aria-label": "Rows scored" })
      : "",
    el(
      "div",
      { role: "status" },
      update.lines.map((line) => el("p", {}, line)),
    ),
    charts.length ? el("div.dp-pair", {}, charts) : "",
    firstRows(update),
  );
});
