// The state machine, with the path so far and the selected token's edges. It pans and zooms.

const READABLE_SCALE = 0.72;

class Machine {
  constructor(steps, constraints) {
    Object.assign(this, { steps, constraints, drawings: [], shown: null, firstVisit: new Map() });
    this.view = { x: 0, y: 0, scale: 1 };
    const help = "Diagram. Shift with arrow keys pans; plus and minus zoom.";
    this.stage = el("div.dp-stage", { tabindex: 0, role: "group", "aria-label": help });
    this.document = el("pre.dp-document", { hidden: true, tabindex: 0 });
    this.caption = el("p.dp-caption", { html: constraints[0]?.note ?? "" });
    const keys = { start: "start", accepting: "accepting", visited: "visited", current: "now" };
    this.tools = el(
      "span.dp-tools",
      {},
      Object.entries(keys).map(([name, label]) => el(`span.dp-state-key.dp-key-${name}`, {}, label)),
      button("−", () => this.zoom(1 / 1.3), { "aria-label": "Zoom out" }),
      button("+", () => this.zoom(1.3), { "aria-label": "Zoom in" }),
      button("Fit", () => this.fit(0)),
    );
    this.element = panel("machine", "State machine", [this.tools], this.stage, this.document, this.caption);
    this.element.hidden = !constraints.length;
    this.stage.hidden = this.tools.hidden = !constraints[0]?.hasMachine;
    this.listen();
    new ResizeObserver(() => this.fit(READABLE_SCALE)).observe(this.stage);
  }

  listen() {
    const { stage } = this;
    stage.addEventListener("pointerdown", (event) => {
      const isOnGrip =
        event.target === stage && stage.offsetWidth - event.offsetX < 16 && stage.offsetHeight - event.offsetY < 16;
      if (!isOnGrip) stage.setPointerCapture(event.pointerId);
    });
    stage.addEventListener(
      "pointermove",
      (event) => stage.hasPointerCapture(event.pointerId) && this.pan(event.movementX, event.movementY),
    );
    stage.addEventListener("wheel", (event) => {
      // A plain wheel keeps scrolling the page until the diagram has been clicked.
      if (!event.ctrlKey && document.activeElement !== stage) return;
      event.preventDefault();
      const { left, top } = stage.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
    });
    stage.addEventListener("keydown", (event) => {
      const shift = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.3, "=": 1.3, "-": 1 / 1.3 }[event.key];
      if (shift && event.shiftKey) this.pan(...shift);
      else if (factor && !event.ctrlKey && !event.metaKey) this.zoom(factor);
      else return;
      event.preventDefault();
    });
  }

  addDrawing(drawing) {
    this.drawings.push(drawing);
    if (this.drawings.length === 1 && drawing.constraint === 0) this.show(0);
  }

  add(step, index) {
    const visits = [...(step.edges ?? []).map((edge) => `e${edge}`), ...(step.path ?? []).map((state) => `n${state}`)];
    for (const key of visits.map((visit) => `${step.round}/${visit}`)) {
      if (!this.firstVisit.has(key)) this.firstVisit.set(key, index);
    }
  }

  show(number) {
    if (this.shown === number) return;
    this.shown = number;
    this.stage.innerHTML = this.drawings[number].svg;
    this.svg = this.stage.firstElementChild;
    this.fit(READABLE_SCALE);
  }

  select(index) {
    const step = this.steps[index];
    const constraint = this.constraints[step.constraint];
    if (constraint) {
      this.stage.hidden = this.tools.hidden = !constraint.hasMachine;
      this.document.hidden = constraint.hasMachine;
      if (!constraint.hasMachine) return this.showDocument(index, constraint);
    }
    // A step that the machine didn't follow leaves it where it last was.
    const placed = this.steps.findLast((other, at) => at <= index && other.drawing != null);
    if (placed) this.show(placed.drawing);
    this.lastEdge = placed?.edges.at(-1);
    if (!this.svg) return;
    this.caption.textContent = constraint
      ? this.drawings[this.shown].caption
      : "This token stands outside the constraint, so the machine doesn't move.";
    const place = step.places?.[1];
    const visited = (key) => this.firstVisit.get(`${step.round}/${key}`) <= index;
    for (const edge of this.svg.querySelectorAll(".dp-edge")) {
      edge.classList.toggle("dp-lit", Boolean(step.edges?.includes(Number(edge.dataset.edge))));
      edge.classList.toggle("dp-visited", visited(`e${edge.dataset.edge}`));
    }
    for (const node of this.svg.querySelectorAll(".dp-node")) {
      node.classList.toggle("dp-current", Number(node.dataset.node) === place?.node);
      node.classList.toggle("dp-visited", visited(`n${node.dataset.node}`));
    }
    this.markInside(place);
    this.follow();
  }

  // A state inside a folded edge has no node, so it gets a dot on that edge.
  markInside(place) {
    this.svg.querySelector(".dp-inside")?.remove();
    const path = this.svg.querySelector(`.dp-edge[data-edge="${place?.edge}"] path`);
    if (!path) return;
    const { x, y } = path.getPointAtLength(path.getTotalLength() * (0.08 + 0.84 * place.share));
    this.svg.insertAdjacentHTML("beforeend", `<circle class="dp-current dp-inside" cx="${x}" cy="${y}" r="5"/>`);
  }

  // With no machine to draw, show how far the text has got.
  showDocument(index, constraint) {
    const step = this.steps[index];
    const before = this.steps.slice(0, index).filter((other) => other.round === step.round && other.constraint != null);
    const here = el("mark", {}, step.text || " ");
    this.document.replaceChildren(before.map((other) => other.text).join(""), here);
    const place = step.pointer != null && el("b", {}, "In the document at ", el("code", {}, step.pointer || "/"), ". ");
    this.caption.replaceChildren(place || "", el("span", { html: constraint.note }));
    reveal(this.document, here);
  }

  // Show the whole diagram, unless that would make it smaller than `least`.
  fit(least) {
    if (!this.svg || !this.stage.offsetWidth) return;
    const { width, height } = this.svg.viewBox.baseVal;
    const { offsetWidth, offsetHeight } = this.stage;
    const largest = this.element.classList.contains("dp-enlarged") ? 2.5 : 1.25;
    const scale = Math.max(least, Math.min(offsetWidth / width, offsetHeight / height, largest));
    this.view = { scale, x: Math.max(0, (offsetWidth - scale * width) / 2), y: (offsetHeight - scale * height) / 2 };
    this.pan(0, 0);
    this.follow();
  }

  follow() {
    const target =
      this.svg.querySelector(".dp-current") ??
      this.svg.querySelector(".dp-lit text") ??
      this.svg.querySelector(`.dp-edge[data-edge="${this.lastEdge}"] text`) ??
      this.svg.querySelector(".dp-node");
    if (!target) return;
    const { x, y, width, height } = target.getBBox();
    const { width: fullWidth, height: fullHeight } = this.svg.viewBox.baseVal;
    const { scale } = this.view;
    // Along one axis: bring the target to the middle if it is near an edge, without showing more blank than needed.
    const shift = (offset, middle, size, room) => {
      const at = offset + scale * middle;
      if (at > 0.15 * room && at < 0.85 * room) return 0;
      const slack = room - scale * size;
      return (slack >= 0 ? slack / 2 : Math.min(0, Math.max(slack, room / 2 - scale * middle))) - offset;
    };
    this.pan(
      shift(this.view.x, x + width / 2, fullWidth, this.stage.offsetWidth),
      shift(this.view.y, y + height / 2, fullHeight, this.stage.offsetHeight),
    );
  }

  pan(dx, dy) {
    this.view.x += dx;
    this.view.y += dy;
    if (this.svg) this.svg.style.transform = `translate(${this.view.x}px, ${this.view.y}px) scale(${this.view.scale})`;
  }

  zoom(factor, x = this.stage.offsetWidth / 2, y = this.stage.offsetHeight / 2) {
    const applied = Math.min(4, Math.max(0.1, this.view.scale * factor)) / this.view.scale;
    this.view.scale *= applied;
    this.pan((x - this.view.x) * (1 - applied), (y - this.view.y) * (1 - applied));
  }
}
