// Runs before each component's own script. Gradio supplies `element`, `props`, `watch`, `trigger` and `server`.
const { el, button, table } = playgroundView;

// Gradio resets the element's content whenever the value changes, so ours stands beside it.
const root = el("div.dp");
element.after(root);

function onValue(listener) {
  watch("value", () => listener(props.value ?? ""));
  listener(props.value ?? "");
}

function noticeLine() {
  const line = el("p.dp-notice", { role: "alert", hidden: true });
  line.show = (text, isError) => {
    Object.assign(line, { hidden: !text, textContent: text ?? "" });
    line.classList.toggle("dp-error", Boolean(isError));
  };
  return line;
}

async function ask(name, request) {
  const answer = await server[name](request).catch(() => null);
  return answer ?? { error: "The server didn't answer. Is it still running?" };
}
