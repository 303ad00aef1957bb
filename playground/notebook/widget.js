
// The live view in a notebook: a small form above the page's own view. See widget.py for the other half.
const { el, button, TraceView, releaseCharts } = window.playgroundView;
const DOUBLE_CLICK_MS = 500;
const SLOW_MS = 1500;

function channel(model) {
  const waiting = new Map();
  model.on("msg:custom", ({ id, ...answer }) => {
    waiting.get(id)?.(answer);
    waiting.delete(id);
  });
  return (action, request = {}) =>
    new Promise((resolve) => {
      const id = Math.random().toString(36).slice(2);
      waiting.set(id, resolve);
      model.send({ action, id, ...request });
    });
}

// Plotly comes from the kernel, once for all the widgets. With `define` hidden, it doesn't hand itself to RequireJS.
function offerPlotly(ask) {
  let loaded = null;
  window.playgroundPlotly = () =>
    window.Plotly ??
    (loaded ??= ask("plotly").then(({ script }) => new Function("define", "module", "exports", script).call(window)));
}

class LiveView {
  constructor(model, element) {
    Object.assign(this, { model, ask: channel(model), shown: null });
    offerPlotly(this.ask);
    const field = (rows) => el("textarea", { rows, spellcheck: "false", oninput: () => this.edited() });
    this.fields = { prompt: field(1), source: field(1) };
    this.labels = Object.entries(this.fields).map(([name, box]) => el(`label.dp-${name}`, {}, el("span"), box));
    this.feedback = el("div", { "aria-live": "polite", onclick: ({ target }) => this.fix(target.dataset.fix) });
    this.status = el("span.dp-muted", { role: "status" });
    this.error = el("p.dp-notice.dp-error", { role: "alert", hidden: true });
    const restore = button("Restore its form", () => this.fill(this.shown.form));
    this.stale = el("p.dp-notice.dp-stale", { hidden: true }, "The form differs from the one that made this run. ", restore);
    this.history = el("div.dp-history");
    const buttons = [button("Run", () => this.press("run", this.values())), button("Stop", () => this.ask("stop"))];
    this.form = el("div.dp-stack.dp-form", {}, this.labels, this.feedback, el("div.dp-history", {}, buttons, this.status));
    this.stage = el("div.dp-result");
    const parts = [this.form, this.error, this.history, this.stale, this.stage];
    // The notebook must not take the arrow keys for itself.
    element.append(el("div.dp.dp-live", { "data-lm-suppress-shortcuts": true }, el("div.dp-stack", {}, parts)));
    model.on("change:_shown", () => this.draw());
    model.on("change:_status", () => (this.status.textContent = model.get("_status")));
    this.draw();
  }

  values() {
    return { prompt: this.shown.form.prompt === null ? null : this.fields.prompt.value, source: this.fields.source.value };
  }

  differs(form) {
    return Object.entries(this.values()).some(([name, value]) => value !== form[name]?.replaceAll("\r\n", "\n") && value !== null);
  }

  fill(form) {
    for (const [name, box] of Object.entries(this.fields)) {
      box.value = form[name] ?? "";
      box.rows = Math.min(10, box.value.split("\n").length);
    }
    this.edited();
  }

  fix(text) {
    if (text && this.checked === this.fields.source.value) this.fill({ ...this.values(), source: JSON.parse(text) });
  }

  draw() {
    // What has been typed stays. A form that was the last run's own follows the new one.
    const isOwn = !this.shown || !this.differs(this.shown.form);
    const { messages, form, noun, isLive, history, number } = (this.shown = JSON.parse(this.model.get("_shown")));
    const host = {
      branch: (step, token) => this.press("branch", { step, token }),
      inspect: (step, text) => this.ask("inspect", { number, step, text }),
    };
    new TraceView(this.stage, messages[0], isLive ? host : null).read(messages.slice(1));
    this.form.hidden = !isLive;
    this.labels[0].hidden = form.prompt === null;
    ["Prompt", noun[0].toUpperCase() + noun.slice(1)].forEach((text, at) => (this.labels[at].firstChild.textContent = text));
    const chip = ([n, text]) => button(`${n} ${text}`, () => this.ask("open", { number: n }), { "aria-pressed": String(n === number) });
    this.history.replaceChildren(el("span.dp-muted", {}, "History"), ...history.map(chip));
    this.history.hidden = history.length < 2;
    if (isOwn) this.fill(form);
    else this.edited();
  }

  // One check is in flight at a time, and always for the latest text.
  async edited() {
    this.error.hidden = true;
    this.stale.hidden = !this.differs(this.shown.form);
    this.stage.classList.toggle("dp-is-stale", !this.stale.hidden);
    if (this.isChecking || !this.shown.isLive) return;
    this.isChecking = true;
    for (let source; (source = this.fields.source.value) !== this.checked; this.checked = source) {
      const { html, isError } = await this.ask("check", { number: this.shown.number, source });
      this.feedback.innerHTML = html ?? "";
      this.fields.source.setAttribute("aria-invalid", Boolean(isError));
    }
    this.isChecking = false;
  }

  async press(action, details) {
    const press = { request: JSON.stringify([action, details]), at: performance.now() };
    if (press.request === this.last?.request && press.at - this.last.at < DOUBLE_CLICK_MS) return;
    this.last = press;
    this.error.hidden = true;
    this.status.textContent = "Starting…";
    const explain = () => this.model.get("_status") || (this.status.textContent = "Waiting for the kernel. Is a cell running?");
    const slow = setTimeout(explain, SLOW_MS);
    const { error } = await this.ask(action, { number: this.shown.number, ...details });
    clearTimeout(slow);
    if (press !== this.last) return;
    this.status.textContent = "";
    Object.assign(this.error, { hidden: !error, textContent: error ?? "" });
    if (error) this.error.scrollIntoView({ block: "nearest" });
  }
}

export default {
  render({ model, el: element }) {
    new LiveView(model, element);
    return () => releaseCharts(element);
  },
};
