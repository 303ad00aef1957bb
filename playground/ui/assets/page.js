// What the page's components share: Plotly, a notice board, and links that carry the form.

// Running Plotly's script holds the page up for a second, so that waits until a chart is wanted.
window.playgroundPlotly = (() => {
  const src = "playground/plotly.js";
  document.head.append(Object.assign(document.createElement("link"), { rel: "prefetch", href: src }));
  let loaded = null;
  return () =>
    (loaded ??= new Promise((resolve) => {
      document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve, onerror: resolve }));
    }));
})();

window.playgroundPage = (() => {
  const latest = new Map();
  const listeners = new Map();
  const LINK = "#form=";
  return {
    // Components mount in any order, so a late listener still gets the latest value.
    announce(topic, value) {
      latest.set(topic, value);
      listeners.get(topic)?.(value);
    },
    listen(topic, listener) {
      listeners.set(topic, listener);
      if (latest.has(topic)) listener(latest.get(topic));
    },
    copyLink(names, values) {
      const form = Object.fromEntries(names.map((name, index) => [name, values[index]]));
      const link = location.href.split("#")[0] + LINK + encodeURIComponent(JSON.stringify(form));
      playgroundView.copyText(link, document.getElementById("copy-link"));
    },
    linkedForm() {
      if (!location.hash.startsWith(LINK)) return "";
      try {
        return decodeURIComponent(location.hash.slice(LINK.length));
      } catch {
        return "damaged";
      }
    },
  };
})();
