// The Batch tab's progress, first rows and report.
const { panel, drawChart, releaseCharts } = playgroundView;
const notice = noticeLine();
const intro = "Choose a file and write a template. Preview scores the first rows and estimates the time for all.";
const stage = el("div.dp-stack", {}, el("p.dp-intro", {}, intro));
root.append(el("div.dp-stack", {}, notice, stage));

function histogram(figure) {
  const box = el("div.dp-plot");
  drawChart(box, figure);
  return panel("histogram", "Results", [], box);
}

function confusionMatrix(rows) {
  const grid = table(["true ↓ best →", ...rows.map(([label]) => label)], rows);
  return panel("confusion", "Confusion matrix", [], el("div.dp-scroll", {}, grid));
}

function firstRows({ header, rows, own }) {
  const short = (cell, column) => (column >= own && /^-?\d+\.\d+(e-\d+)?$/.test(cell) ? Number(cell).toFixed(3) : cell);
  const cells = rows.map((row) => row.map(short));
  const box = el("div.dp-scroll", { tabindex: 0, role: "group", "aria-label": "Rows" }, table(header, cells));
  return panel("rows", `The first ${rows.length} rows`, [], box);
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
  const [value, max] = update.progress ?? [];
  const progress = max ? el("progress", { value, max, "aria-label": "Rows scored" }) : "";
  const lines = el("div", { role: "status" }, ...update.lines.map((line) => el("p", {}, line)));
  stage.replaceChildren(progress, lines, charts.length ? el("div.dp-pair", {}, charts) : "", firstRows(update));
});
