// One rule with the path through it, and the stack of open rules. A frame is [rule, box, visited bits, lit bits].

class Rules {
  // `open` is called with the { name } of a rule to see, and the { level } of its frame if it has one.
  constructor(stage, open) {
    Object.assign(this, { stage, frames: [] });
    this.list = el("ol", { "aria-label": "Open rules, outermost first" });
    this.empty = el("p.dp-muted");
    this.element = el("aside.dp-call-stack", {}, el("h4", {}, "Stack"), this.list, this.empty);
    this.picker = el("select", { "aria-label": "Rule", onchange: () => open({ name: this.picker.value }) });
    this.back = button("← Back", () => open(this.trail.at(-1), true), { hidden: true });
    this.trail = [];
    this.open = open;
    const enter = (event) => {
      const call = event.target.closest("[data-rule]");
      if (!call || (event.type === "keydown" && !["Enter", " "].includes(event.key))) return;
      event.preventDefault();
      const isOpen = call.matches(".dp-current") && this.frames[this.shown.level + 1];
      open({ name: call.dataset.rule, level: isOpen ? this.shown.level + 1 : undefined });
      if (event.type === "keydown") stage.element.focus();
    };
    stage.element.addEventListener("click", enter);
    stage.element.addEventListener("keydown", enter);
  }

  // The innermost open rule, passing over one that its caller's picture already sums up.
  current(rules) {
    const level = this.frames.findLastIndex(([name]) => !rules.find((rule) => rule.name === name).isSummarised);
    return level < 0 ? { name: rules[0].name } : { name: this.frames[level][0], level };
  }

  drawStack(step, level) {
    const listed = step.is_end ? [] : this.frames;
    const hadFocus = this.list.contains(document.activeElement);
    const entry = ([name], at) =>
      el("li", {}, button(name, () => this.open({ name, level: at }), { "aria-current": at === level && "true" }));
    this.list.start = step.depth - this.frames.length + 1;
    this.list.replaceChildren(...listed.map(entry));
    const unknown = "Not known: these rules don't follow the text this far.";
    this.empty.textContent = listed.length ? "" : step.is_end ? "Every rule has closed." : unknown;
    if (step.constraint == null) this.empty.textContent = "No rule is open.";
    const entryInSight = this.list.children[level] ?? this.list.lastElementChild;
    if (entryInSight) reveal(this.list, entryInSight);
    if (hadFocus) entryInSight?.firstChild.focus({ preventScroll: true });
  }

  drawRule(rules, shown) {
    const option = ({ name }) => el("option", { value: name }, name);
    if (this.rules !== rules) this.picker.replaceChildren(...rules.map(option));
    Object.assign(this, { rules, shown });
    this.picker.value = shown.name;
    this.back.hidden = !this.trail.length;
    this.stage.show(rules.find(({ name }) => name === shown.name).svg);
    const [, current, visited = "0", lit = "0"] = this.frames[shown.level] ?? [];
    const [passed, justPassed] = [visited, lit].map((bits) => BigInt(`0x${bits}`));
    for (const box of this.stage.svg.querySelectorAll(".dp-box")) {
      const [first, last] = [box.dataset.box, box.dataset.last ?? box.dataset.box].map(Number);
      const bits = (2n << BigInt(last)) - (1n << BigInt(first));
      box.classList.toggle("dp-visited", Boolean(passed & bits));
      box.classList.toggle("dp-lit", Boolean(justPassed & bits));
      box.classList.toggle("dp-current", current != null && first <= current && current <= last);
    }
    const { svg } = this.stage;
    const inSight = svg.querySelector(".dp-current") ?? [...svg.querySelectorAll(".dp-visited")].at(-1);
    this.stage.follow(inSight?.querySelector("rect"));
  }
}
