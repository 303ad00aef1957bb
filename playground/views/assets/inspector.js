// One step: the model's top tokens before and after the mask. With a `host`, it can also search, try and branch.

const CAUSES = {
  continuation: "injected: the continuation text",
  answer_prefix: "injected: the text before the answer",
  choice: "injected: the field's best option",
  branch: "injected: your branch",
  respelled: "injected: the model's text before its end marker",
};
const KINDS = {
  sampled: "sampled: the model chose among the allowed tokens",
  forced: "forced: the constraint fixed this text",
  pasted: "allowed",
  blocked: "blocked",
  unchecked: "not followed: it stands outside what decoding here would write",
};

// Where a step took the machine, in the numbers that are drawn.
function moveInWords(before, { node, edge, name, written, isPast }) {
  const from = `${before.edge == null ? "state" : "edge"} ${before.name} →`;
  if (edge == null) return [isPast ? `${from} just past ${node}, on no edge yet` : `${from} ${node}`];
  const inside = `${from} inside edge ${name}`;
  return written ? [`${inside}, after `, el("code", {}, pieceText([...written].slice(-12).join("")))] : [inside];
}

class Inspector {
  constructor(steps, host) {
    Object.assign(this, { steps, host });
    this.facts = el("p.dp-facts");
    this.rows = el("div.dp-candidates", { tabindex: 0, role: "group", "aria-label": "Top tokens" });
    const hint = "Search the allowed set, or try any text";
    this.query = el("input", { type: "search", placeholder: hint, "aria-label": hint });
    this.query.addEventListener("search", () => this.query.value || this.select(this.index));
    const onsubmit = (event) => {
      event.preventDefault();
      this.ask();
    };
    this.form = el("form.dp-ask", { onsubmit, hidden: true }, this.query, el("button.dp-button", {}, "Ask"));
    this.element = panel("inspector", "Inspector", [], this.facts, this.rows, this.form);
    this.title = this.element.querySelector("h3");
  }

  // Questions need the finished run.
  enable() {
    this.enabled = Boolean(this.host);
  }

  select(index) {
    const step = this.steps[(this.index = index)];
    this.question = null;
    const kind = el("span.dp-muted", {}, ` ${CAUSES[step.cause] ?? KINDS[step.kind]}`);
    this.title.replaceChildren(`Step ${index}: `, el("code", {}, pieceText(step.piece)), kind);
    const facts = [
      step.allowed != null && `${count(step.allowed)} allowed`,
      step.allowed_mass != null && `holding ${percent(step.allowed_mass)} of the probability`,
      step.places && moveInWords(...step.places),
      step.pointer && `at ${step.pointer}`,
      step.budget_masked && `${count(step.budget_masked)} more masked to finish in budget`,
    ];
    this.facts.replaceChildren(...facts.filter(Boolean).flatMap((fact, at) => [at ? " · " : "", fact].flat()));
    this.canAsk = this.enabled && step.candidates && [null, "branch"].includes(step.cause);
    this.form.hidden = !this.canAsk;
    this.rows.replaceChildren(step.candidates ? this.table(step.candidates) : el("p", {}, prose(step.reason ?? "")));
    if (step.rivals?.length) this.rows.append(this.serversTable(step));
    this.rows.scrollTop = 0;
  }

  serversTable({ rivals, piece, prob, logprobs }) {
    const listed = rivals.some(([text]) => text === piece) ? rivals : [...rivals, [piece, prob]];
    const row = ([text, share]) => [el("code", {}, pieceText(text)), bar(share, logprobs ?? "before"), text === piece ? "✓ written" : ""];
    return table(["token", `the server's figure${logprobs ? `, ${logprobs} its mask` : ""}`, ""], listed.map(row));
  }

  table(candidates) {
    const { index } = this;
    const step = this.steps[index];
    const blocked = candidates.filter((candidate) => !candidate.allowed);
    // Keep the written token in sight when many blocked ones rank above it.
    const rank = candidates.findIndex((candidate) => candidate.token_id === step.token_id);
    const mostBlocked = rank > 2 ? 2 : 6;
    const shown = candidates.filter((candidate) => candidate.allowed || blocked.indexOf(candidate) < mostBlocked);
    const rows = shown.map((candidate) => {
      const isChosen = candidate.token_id === step.token_id;
      const branch = (event) => this.host.branch(index, candidate.token_id, event.target);
      const action = isChosen
        ? "✓ written"
        : this.canAsk && button("Branch", branch, { "aria-label": `Branch with ${candidate.text}` });
      return el(
        `tr.${isChosen ? "dp-chosen" : candidate.allowed ? "dp-open" : "dp-struck"}`,
        {},
        el("td", {}, el("code", {}, pieceText(candidate.text))),
        el("td", {}, bar(candidate.prob, "before")),
        candidate.allowed
          ? [el("td", {}, bar(candidate.masked_prob, "after")), el("td", {}, action)]
          : el("td.dp-reason", { colspan: 2 }, prose(candidate.reason ?? "")),
      );
    });
    const header = el("tr", {}, ...["token", "before mask", "after mask", ""].map((name) => el("th", {}, name)));
    return el("table.dp-table", {}, el("thead", {}, header), el("tbody", {}, rows));
  }

  async ask() {
    const { index } = this;
    const text = this.query.value;
    const question = (this.question = {});
    this.rows.replaceChildren(el("p.dp-muted", {}, "Asking the model…"));
    const answer = await this.host.inspect(index, text, this.form, () => this.ask());
    if (question !== this.question) return;
    if (!answer) return this.select(index);
    if (answer.error) return this.rows.replaceChildren(el("p.dp-notice.dp-error", { role: "alert" }, answer.error));
    const found = `${plural(answer.count, "allowed token")}${text && " with this text"}.`;
    const verdict = answer.trial ? this.verdict(answer.trial) : "";
    this.rows.replaceChildren(verdict, el("p.dp-muted", {}, found), answer.count ? this.table(answer.candidates) : "");
  }

  verdict({ pieces, prob, reason }) {
    const tokens = pieces.flatMap((piece) => [el("code", {}, pieceText(piece)), " "]);
    const verdict = reason ? ["is not allowed here: ", ...prose(reason), "."] : ["is allowed here."];
    return el("p.dp-trial", {}, tokens, verdict, ` The model gives it ${percent(prob)}.`);
  }
}
