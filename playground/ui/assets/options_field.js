// Say how the options are read, as they are typed. The element's id names the tab and the field.
const [name, field] = element.closest('[id$="-reading"]').id.split("-");
const { form } = playgroundPage.tabs[name];
let shown = null;
let busy = false;

root.setAttribute("aria-live", "polite");

async function update() {
  const request = { text: form.values[field], caseVariants: Boolean(form.values.case_variants) };
  if (busy || JSON.stringify(request) === shown) return;
  [busy, shown] = [true, JSON.stringify(request)];
  const { html } = request.text.trim() ? await ask("read", request) : {};
  root.replaceChildren(html ? el("p.dp-caption", { html }) : "");
  busy = false;
  update();
}

form.listen(update);
