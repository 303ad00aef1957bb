// The linked view on the live page, with what needs the page: history, comparison, new runs from old, and downloads.
const KEPT_RUNS = 6;
const FORMATS = { json: "application/json", csv: "text/csv", html: "text/html" };

const notice = noticeLine();
const historyBar = el("div.dp-history");
const stage = el("div");
root.append(el("div.dp-stack", {}, notice, historyBar, stage));

const runs = [];
let made = 0;
let current = null; // the run on the stage: { messages, view, name }
let incoming = null; // the run whose messages are arriving
let preview = null;

const endOf = (run) => (run?.messages.at(-1)?.type === "end" ? run.messages.at(-1) : null);

function act(action, extra = {}) {
  trigger("act", { action, run: endOf(current).run, ...extra });
}

const host = {
  branch: (step, token) => act("branch", { step, token }),
  inspect: (step, text) => ask("inspect", { run: endOf(current).run, step, text }),
};

function open(run) {
  current = run;
  run.view = new playgroundView.TraceView(stage, run.messages[0], host);
  take(run, run.messages.slice(1));
}

function take(run, messages) {
  if (run === current) {
    run.view.read(messages);
    if (endOf(run)?.run) addActions(run.view, endOf(run));
  }
  drawHistory();
}

function addActions(view, end) {
  view.summary.append(
    end.offersBudget ? button("Finish in budget", () => act("budget")) : "",
    end.offersUnconstrained ? button("Run without the constraint", () => act("unconstrained")) : "",
  );
  const fetchAs = async (format) => {
    const { text, error } = await ask("export", { run: end.run, format });
    notice.show(error, true);
    return text;
  };
  const downloads = Object.entries(FORMATS).map(([format, type]) =>
    button(`Download ${format.toUpperCase()}`, async () => {
      const text = await fetchAs(format);
      if (!text) return;
      const href = URL.createObjectURL(new Blob([text], { type }));
      el("a", { href, download: `run.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }),
  );
  const python = button("Copy as Python", async () => {
    const text = await fetchAs("python");
    if (text) playgroundView.copyText(text, python);
  });
  view.outcome.append(el("div.dp-history", {}, downloads, python));
}

function drawHistory() {
  const signature = runs.map((run) => [run.name, run === current, Boolean(endOf(run))]).join();
  if (signature === drawHistory.signature) return;
  drawHistory.signature = signature;
  const hadFocus = historyBar.contains(document.activeElement);
  const others = runs.filter((run) => run !== current && endOf(run));
  const picker = el(
    "select",
    { "aria-label": "Compare with another run", onchange: () => compare(others[picker.selectedIndex - 1], current) },
    ["Compare with…", ...others.map((run) => run.name)].map((name) => el("option", {}, name)),
  );
  const chips = runs.map((run) =>
    button(run.name, () => open(run), { "aria-pressed": String(run === current), title: endOf(run)?.text }),
  );
  historyBar.replaceChildren(
    el("span.dp-muted", {}, "History"),
    ...chips,
    runs.includes(current) && endOf(current) && others.length ? picker : "",
  );
  historyBar.hidden = !runs.some((run) => run !== current);
  if (hadFocus) (chips[runs.indexOf(current)] ?? chips[0]).focus();
}

function compare(...pair) {
  const [left, right] = pair.map((run) => run.messages.filter((message) => message.type === "step"));
  const parting = left.findIndex((step, index) => step.token_id !== right[index]?.token_id);
  const first = parting < 0 && left.length !== right.length ? left.length : parting;
  const sides = pair.map(() => el("div.dp-side"));
  stage.replaceChildren(
    el("p.dp-intro", {}, first < 0 ? "The two runs have the same tokens." : `The two runs part at step ${first}.`),
    el(
      "div.dp-pair.dp-compare",
      {},
      pair.map((run, index) => el("div", {}, el("h3", {}, run.name), sides[index])),
    ),
  );
  pair.forEach((run, index) => {
    const view = playgroundView.showTrace(sides[index], [
      { ...run.messages[0], intro: null },
      ...run.messages.slice(1),
    ]);
    if (view.steps.length) view.choose(Math.max(0, first));
  });
  current = { messages: [] };
  drawHistory();
}

onValue((text) => {
  if (!text) return;
  const [first, ...lines] = text.trimEnd().split("\n");
  const header = JSON.parse(first);
  if (header.type === "notice") {
    if (incoming && !endOf(incoming)) incoming.view.summary.textContent = "This run broke off.";
    incoming = null;
    return notice.show(header.text, header.isError);
  }
  // A run goes on in the history if something else is opened meanwhile.
  const begun = runs.find((run) => run.nonce === header.nonce);
  const known = (begun?.messages.length ?? 0) - header.index;
  // After a gap, wait for the last update, which holds everything.
  if (known < 0 || known >= lines.length) return;
  const messages = lines.slice(known).map((line) => JSON.parse(line));
  notice.show("");
  if (!begun) {
    incoming = { nonce: header.nonce, messages, name: `${++made} ${messages[0].label ?? "pasted"}` };
    runs.push(incoming);
    runs.splice(0, runs.length - KEPT_RUNS);
    open(incoming);
  } else {
    incoming = begun;
    incoming.messages.push(...messages);
    take(incoming, messages);
  }
});

// When the constraint is edited, draw its machine, unless a run is streaming or the run shown already has it.
playgroundPage.listen("preview", (messages) => {
  const specOf = (list) => JSON.stringify(list?.[0]?.constraints[0]?.spec ?? null);
  const isUnchanged = preview && specOf(preview) === specOf(messages);
  preview = messages;
  const isStreaming = incoming && !endOf(incoming);
  const isShown = current && specOf(current.messages) === specOf(messages);
  if (isUnchanged || isStreaming || isShown) return;
  const intro = messages[0].constraints.length
    ? "This is your constraint before any model runs. Press Run, or pick an example above."
    : "With no constraint the model writes freely. Press Run.";
  if (current) notice.show("");
  open({ messages: [{ ...messages[0], intro }, ...messages.slice(1)] });
});
