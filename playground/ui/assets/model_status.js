// The line beside the model picker. Other visitors load and evict models too, so it keeps asking.

const STATUS_EVERY_MS = { ready: 3000, other: 700 };

function watchModel(form) {
  let timer = null;
  async function ask() {
    clearTimeout(timer);
    const query = () => `${new URLSearchParams(PICKER.map((name) => [name, form.values[name]]))}`;
    const asked = query();
    const answer = await fetch(`playground/model?${asked}`, { cache: "no-store" }).catch(() => null);
    const lost = { state: "failed", text: "The server isn't answering." };
    const { state, text } = (answer?.ok && (await answer.json().catch(() => null))) || lost;
    if (asked !== query()) return; // the newer pick has asked for itself
    const line = document.querySelector("#model-status [role=status]");
    if (line && line.textContent !== text) Object.assign(line, { className: `model-${state}`, textContent: text });
    clearTimeout(timer);
    timer = setTimeout(ask, STATUS_EVERY_MS[line ? state : "other"] ?? STATUS_EVERY_MS.other);
  }
  form.listen((changed) => changed.some((name) => PICKER.includes(name)) && ask());
  ask();
}
