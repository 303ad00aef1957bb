// Plotly charts. The page loads Plotly when first asked; a notebook may have none, and gets a still.

async function drawChart(box, figure, withoutPlotly) {
  await window.playgroundPlotly?.();
  if (!box.isConnected) return false;
  if (!window.Plotly) {
    box.replaceChildren(figure.image ? el("div.dp-still", { html: figure.image }) : (withoutPlotly?.() ?? ""));
    return false;
  }
  const grid = "rgba(128, 128, 128, 0.22)";
  // An enlarged panel has larger type, and its charts follow.
  const size = Math.round(parseFloat(getComputedStyle(box).fontSize));
  const layout = { margin: { l: 40, r: 16, t: 1.8 * size, b: 1.8 * size }, ...structuredClone(figure.layout) };
  Object.assign(layout, { paper_bgcolor: "transparent", plot_bgcolor: "transparent", dragmode: false });
  layout.font = { size, family: "system-ui, sans-serif" };
  for (const axis of Object.keys(layout).filter((name) => /^[xy]axis/.test(name))) {
    if (layout[axis].title) layout[axis].title.font = { size };
    Object.assign(layout[axis], { gridcolor: grid, fixedrange: true, automargin: true });
    layout[axis].zeroline ??= false;
  }
  if (layout.height) box.style.minHeight = `${layout.height}px`;
  delete layout.height;
  const isNew = !box.data;
  await Plotly.react(box, figure.data, layout, { displayModeBar: false, typesetMath: false });
  box.resized = () => {
    const isSameType = Math.round(parseFloat(getComputedStyle(box).fontSize)) === size;
    Promise.resolve(isSameType || drawChart(box, figure)).then(() => box.offsetWidth && Plotly.Plots.resize(box));
  };
  if (isNew) new ResizeObserver(() => box.data && box.offsetWidth && box.resized()).observe(box);
  return true;
}

function releaseCharts(root) {
  root.querySelectorAll(".js-plotly-plot").forEach((box) => window.Plotly?.purge(box));
}

// Allowed tokens and their mass at each step, with a marker on the selected one.
class AllowedChart {
  constructor(figure, steps, onSelect) {
    Object.assign(this, { figure, steps, selected: 0, nextDraw: 0 });
    this.plot = el("div.dp-plot");
    this.marker = el("div.dp-marker", { hidden: true });
    this.readout = el("b.dp-readout");
    const onclick = (event) => {
      const { left, width } = this.area();
      const x = event.clientX - this.plot.getBoundingClientRect().left;
      onSelect(Math.floor(((x - left) / width) * (this.drawn ?? steps.length)));
      chart.focus({ preventScroll: true }); // Plotly keeps a click from moving the focus, and the arrow keys need it
    };
    const chart = el("div.dp-chart", { onclick, tabindex: 0, role: "group", "aria-label": "Chart" }, this.plot, this.marker);
    this.element = panel("allowed", "Allowed at each step", [this.readout], chart);
  }

  // While streaming, redraw for at most a fortieth of the time, however long the run gets.
  update(isFinal) {
    if (this.timer && !isFinal) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.draw(), isFinal ? 0 : Math.max(0, this.nextDraw - performance.now()));
  }

  async draw() {
    await window.playgroundPlotly?.();
    const started = performance.now();
    const x = this.steps.map((_, index) => index);
    // Bars too thin to tell apart become one filled outline, which is also quicker to draw.
    const outline = ({ color }) => ({ mode: "lines", fill: "tozeroy", fillcolor: color, line: { color, shape: "hvh" } });
    const shape = (trace) => (x.length > 120 ? outline(trace.marker) : { type: "bar" });
    const columns = ["allowed", "allowed_mass"].map((name) => this.steps.map((step) => step[name] ?? null));
    const data = this.figure.data.map((trace, index) => ({ ...trace, x, y: columns[index], ...shape(trace) }));
    const xaxis = { ...this.figure.layout.xaxis, range: [-0.5, x.length - 0.5], dtick: x.length < 12 ? 1 : undefined };
    const figure = { data, layout: { ...this.figure.layout, xaxis } };
    if (columns[1].every((mass) => mass === null)) {
      // A pasted text has no probabilities.
      const { yaxis, annotations } = figure.layout;
      figure.data = data.slice(0, 1);
      figure.layout = { xaxis: { ...xaxis, anchor: "y" }, yaxis: { ...yaxis, domain: [0, 1] } };
      figure.layout.annotations = annotations.slice(0, 1);
    }
    const isNew = !this.plot.data;
    this.drawn = x.length;
    if ((await drawChart(this.plot, figure, () => this.plainBars())) && isNew) {
      this.plot.on("plotly_afterplot", () => this.select(this.selected));
    }
    this.nextDraw = performance.now() + Math.max(1500, 40 * (performance.now() - started));
    this.timer = null;
    this.select(this.selected);
  }

  plainBars() {
    const column = (step) =>
      el("span", {
        style: `height: ${4 + 18 * Math.log10(step.allowed || 1)}%`,
        title: `${count(step.allowed ?? 0)} allowed`,
      });
    return el("div.dp-plain-bars", {}, this.steps.map(column));
  }

  area() {
    const axis = this.plot._fullLayout?.xaxis;
    return axis ? { left: axis._offset, width: axis._length } : { left: 0, width: this.plot.offsetWidth };
  }

  // The marker is an element over the chart, so moving it costs no redraw.
  select(index) {
    this.selected = index;
    this.marker.hidden = !(index < this.drawn);
    const { left, width } = this.area();
    this.marker.style.left = `${left + ((index + 0.5) / this.drawn) * width}px`;
    const size = this.plot._fullLayout?._size;
    Object.assign(this.marker.style, { top: `${size?.t ?? 0}px`, height: size ? `${size.h}px` : "100%" });
    this.marker.style.width = `${Math.max(2, width / this.drawn)}px`;
    const { allowed, allowed_mass: mass } = this.steps[index];
    const facts = [allowed != null && plural(allowed, "token"), mass != null && percent(mass)];
    this.readout.textContent = facts.filter(Boolean).join(" · ");
    this.marker.dataset.step = index;
  }
}
