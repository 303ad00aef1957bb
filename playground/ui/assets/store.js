// What this browser tab keeps over a reload. The store may be full or blocked, and the page works without it.

const store = (() => {
  const PREFIX = "playground/1/";
  const LARGEST = 4_500_000; // browsers allow about five million characters in all

  function attempt(action, otherwise) {
    try {
      return action();
    } catch {
      return otherwise;
    }
  }

  const keys = (start) =>
    attempt(() => Object.keys(sessionStorage), [])
      .filter((key) => key.startsWith(PREFIX + start))
      .map((key) => key.slice(PREFIX.length))
      .sort();
  const read = (key) => attempt(() => JSON.parse(sessionStorage.getItem(PREFIX + key)), null);
  const remove = (key) => attempt(() => sessionStorage.removeItem(PREFIX + key));

  // Says whether the value was kept. The oldest results give way to it.
  function write(key, value) {
    const text = JSON.stringify(value);
    const spare = keys("result/").filter((other) => other !== key);
    while (text.length < LARGEST) {
      if (attempt(() => (sessionStorage.setItem(PREFIX + key, text), true), false)) return true;
      if (!spare.length) break;
      remove(spare.shift());
    }
    remove(key); // an older value would pass for this one
    return false;
  }

  return { keys, read, write, remove };
})();

function randomId() {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((number) => number.toString(36)).join("");
}
