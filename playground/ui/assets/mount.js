// Runs before each component's own script. Gradio supplies `element`, `props`, `watch`, `trigger` and `server`.
const { el, button, table, count, plural, releaseCharts } = playgroundView;
const { endOf } = playgroundPage;

// Gradio resets the element's content whenever the value changes, so ours stands beside it.
const root = el("div.dp");
element.after(root);

async function ask(name, request) {
  const answer = await server[name](request).catch(() => null);
  return answer ?? { error: "The server didn't answer. Is it still running?" };
}

function mountTab(tab, view, actions) {
  const events = {
    fill: () => trigger("fill"),
    work: (request) => trigger("work", request),
  };
  tab.mount({ root, ask, events }, view, actions);
  watch("value", () => tab.receive(props.value ?? ""));
}
