// A window on a diagram. It pans and zooms, and keeps one part in sight.

const READABLE_SCALE = 0.72;

class Stage {
  constructor() {
    Object.assign(this, { view: { x: 0, y: 0, scale: 1 }, svg: null, source: null, target: null });
    const help = "Diagram. Shift with arrow keys pans; plus and minus zoom.";
    this.element = el("div.dp-stage", { tabindex: 0, role: "group", "aria-label": help });
    this.tools = [
      button("−", () => this.zoom(1 / 1.3), { "aria-label": "Zoom out" }),
      button("+", () => this.zoom(1.3), { "aria-label": "Zoom in" }),
      button("Fit", () => this.fit(0)),
    ];
    this.listen();
    new ResizeObserver(() => this.fit(READABLE_SCALE)).observe(this.element);
  }

  listen() {
    const stage = this.element;
    stage.addEventListener("pointerdown", (event) => {
      const isOnGrip =
        event.target === stage && stage.offsetWidth - event.offsetX < 16 && stage.offsetHeight - event.offsetY < 16;
      // A captured pointer's click would go to the stage, and not to the button under it.
      if (!isOnGrip && !event.target.closest("[role=button]")) stage.setPointerCapture(event.pointerId);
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
    stage.addEventListener("focusin", ({ target }) => target.matches("g:focus-visible") && this.follow(target));
  }

  show(source) {
    if (this.source === source) return;
    this.element.innerHTML = this.source = source;
    Object.assign(this, { svg: this.element.firstElementChild, target: null });
    this.fit(READABLE_SCALE);
  }

  // Show the whole diagram, unless that would make it smaller than `least`.
  fit(least) {
    const { offsetWidth, offsetHeight } = this.element;
    if (!this.svg || !offsetWidth) return;
    const { width, height } = this.svg.viewBox.baseVal;
    const largest = this.element.closest(".dp-enlarged") ? 2.5 : 1.25;
    const scale = Math.max(least, Math.min(offsetWidth / width, offsetHeight / height, largest));
    const [x, y] = [offsetWidth - scale * width, offsetHeight - scale * height].map((slack) => Math.max(0, slack / 2));
    this.view = { scale, x, y };
    this.pan(0, 0);
    this.follow(this.target);
  }

  follow(target) {
    this.target = target;
    if (!target || !this.element.offsetWidth) return;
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
      shift(this.view.x, x + width / 2, fullWidth, this.element.offsetWidth),
      shift(this.view.y, y + height / 2, fullHeight, this.element.offsetHeight),
    );
  }

  pan(dx, dy) {
    this.view.x += dx;
    this.view.y += dy;
    if (this.svg) this.svg.style.transform = `translate(${this.view.x}px, ${this.view.y}px) scale(${this.view.scale})`;
  }

  zoom(factor, x = this.element.offsetWidth / 2, y = this.element.offsetHeight / 2) {
    const applied = Math.min(4, Math.max(0.1, this.view.scale * factor)) / this.view.scale;
    this.view.scale *= applied;
    this.pan((x - this.view.x) * (1 - applied), (y - this.view.y) * (1 - applied));
  }
}
