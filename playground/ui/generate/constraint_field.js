// Check the constraint as it is typed. One request is in flight at a time, and always for the latest text.
const PAUSE = 600;
let latest = null;
let busy = false;
let pause = null;

root.setAttribute("aria-live", "polite");
root.addEventListener("click", (event) => {
  const { fix } = event.target.dataset;
  if (fix) trigger("fix", { text: JSON.parse(fix) });
});

function show(answer) {
  const html = answer.html ?? el("p.dp-notice", {}, answer.error).outerHTML;
  // Redrawing the same thing would take a button from under the pointer.
  if (html !== show.html) root.innerHTML = show.html = html;
  document.getElementById("below-trial").innerHTML = answer.below ?? "";
  for (const field of document.querySelectorAll("#pattern textarea, #schema textarea")) {
    field.setAttribute("aria-invalid", Boolean(answer.isError));
    field.spellcheck = false;
  }
}

async function check() {
  busy = true;
  const values = latest;
  const slow = setTimeout(() => show({ html: '<p class="dp-muted">Compiling…</p>' }), 1000);
  const answer = await ask("check", { values, thorough: false });
  clearTimeout(slow);
  show(answer);
  if (values === latest && !answer.isError) {
    const { messages } = await ask("preview", { values });
    if (messages && values === latest) playgroundPage.announce("preview", messages);
    pause = setTimeout(async () => {
      const thorough = values === latest && (await ask("check", { values, thorough: true }));
      if (values === latest) show(thorough);
    }, PAUSE);
  }
  busy = false;
  if (values !== latest) check();
}

playgroundPage.listen("form", (values) => {
  if (JSON.stringify(values) === JSON.stringify(latest)) return;
  latest = values;
  clearTimeout(pause);
  if (!busy) check();
});
