// Messages that stand by the control that they are about, one at a time on each tab.

const { el, button, prose, count } = playgroundView;

class Notice {
  constructor(form) {
    Object.assign(this, { form, box: el("div.dp.control-notice") });
    form.listen((changed) => changed.length && this.clear());
  }

  clear() {
    this.box.remove();
  }

  // Under the field that is at fault, or else by the button that was pressed.
  async error({ text, field }, source) {
    const spec = field in this.form.applicable() && this.form.specs.find(({ name }) => name === field);
    if (spec) {
      this.form.unfold(spec);
      for (let frames = 0; frames < 30 && !document.getElementById(spec.id)?.offsetWidth; frames++) {
        await new Promise(requestAnimationFrame);
      }
    }
    const block = spec && document.getElementById(spec.id);
    this.show(block || source, el("p.dp-notice.dp-error", { role: "alert" }, prose(text)));
  }

  say(source, ...content) {
    this.show(source, el("p.dp-notice", { role: "status" }, ...content));
  }

  show(control, line) {
    this.box.replaceChildren(line);
    const actions = control.closest(".actions");
    const group = control.closest(".dp-panel, .dp-summary, .dp-history, .inputs .row");
    if (actions) actions.prepend(this.box);
    else (group ?? control).after(this.box);
    const { top, bottom } = this.box.getBoundingClientRect();
    // The row of buttons stays at the foot of the window, and a constraint's diagnostic follows its notice.
    if (top < 0 || bottom > innerHeight - (actions ? 0 : 160)) this.box.scrollIntoView({ block: "center" });
  }
}
