// Every step as a row.

class StepsTable {
  constructor(onSelect) {
    const grid = table(["step", "token", "kind", "allowed", "mass", "prob", "masked prob", "state"], []);
    this.body = grid.tBodies[0];
    this.body.addEventListener("click", (event) => onSelect(event.target.closest("tr").sectionRowIndex));
    this.box = el("div.dp-scroll", { tabindex: 0, role: "group", "aria-label": "Table of steps" }, grid);
    this.element = panel("steps", "Steps", [], this.box);
  }

  add(step, index) {
    const shares = [step.allowed_mass, step.prob, step.masked_prob].map((prob) => (prob == null ? "" : percent(prob)));
    const move = step.state == null ? (step.pointer ?? "") : `${step.state} → ${step.next_state}`;
    const cells = [index, el("code", {}, pieceText(step.piece)), step.kind, step.allowed == null ? "" : count(step.allowed), ...shares, move];
    this.body.append(el("tr", {}, cells.map((cell) => el("td", {}, cell))));
  }

  select(index) {
    this.current?.classList.remove("dp-chosen");
    this.current = this.body.rows[index];
    this.current.classList.add("dp-chosen");
    reveal(this.box, this.current, 26);
  }
}
