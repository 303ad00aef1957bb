"""The page: start-up, memory, streaming, typing and stepping. The browser shares the machine with the server."""

import json
import secrets
import statistics
import time
from urllib.request import Request, urlopen

import playground as pg
from benchmarks.server import opened, served
from benchmarks.timing import compare
from benchmarks.workloads import LOOSE
from tests.support import SMOL
from tests.ui.actions import field, press, start_run

PATTERNS = [r"\d{%d}-\d{4}", r"[A-Z][a-z]{1,%d}", r"[\w.]{1,%d}@\w+\.com", r"(yes|no){%d}(", r"(?=.*\d)\w{%d,20}"]
TIME_TO_FEEDBACK = """pattern => new Promise(resolve => {
  const box = document.querySelector("#pattern textarea"), started = performance.now();
  const observer = new MutationObserver(() => resolve(performance.now() - started));
  observer.observe(document.getElementById("feedback"), {childList: true, subtree: true});
  box.value = pattern;
  box.dispatchEvent(new Event("input", {bubbles: true}));
})"""
TIME_TO_STEP = """async () => {
  const list = document.querySelector(".dp-tokens"), times = [];
  for (const key of ["Home", ...Array(99).fill("ArrowRight")]) {
    const started = performance.now();
    list.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - started);
  }
  return times;
}"""


def wait_for(page, selector):
    """Polls slowly, so that watching costs the two cores next to nothing."""
    page.wait_for_function("selector => document.querySelector(selector)", arg=selector, polling=50)
    return time.perf_counter()


def read_stream(address, body):
    """Send a request that the page made, and read every update that the page would get."""
    visitor, url = secrets.token_hex(6), f"{address}gradio_api/queue/"
    request = json.loads(body) | {"session_hash": visitor}
    request["event_data"]["press"] = visitor
    data = json.dumps(request).encode()
    urlopen(Request(f"{url}join", data, {"Content-Type": "application/json"})).close()
    with urlopen(f"{url}data?session_hash={visitor}") as stream:
        assert b"64 tokens" in next(line for line in stream if b'"process_completed"' in line)


def alone(topic):
    return lambda number: pg.generate(model, f"Write {topic} number {number}.", pg.Regex(LOOSE), 64)


def typing(page, title, counts):
    times = []
    for pattern in (template % count for count in counts for template in PATTERNS):
        times.append(page.evaluate(TIME_TO_FEEDBACK, pattern))
        page.wait_for_timeout(300)
    print(
        f"Feedback on typing, {title}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms",
        flush=True,
    )


with served() as (address, process, seconds), opened(address) as page:
    start_run(page)
    wait_for(page, ".dp-result:not(.dp-is-welcome) .dp-text")
    print(
        f"First answer {seconds:.1f} s after starting; {process.memory_info().rss / 1e9:.2f} GB with the default model",
        flush=True,
    )

model = pg.load(SMOL)
with served("--model", SMOL) as (address, _, _), opened(address) as page:
    press(page, "Length and randomness")
    field(page, "max-tokens").fill("64")
    field(page, "pattern").fill(LOOSE)

    def on_the_page(number):
        field(page, "prompt").fill(f"Write essay number {number}.")
        page.evaluate("document.querySelector('.dp-text')?.remove(); document.getElementById('run').click()")
        wait_for(page, ".dp-text")

    with page.expect_request("**/queue/join*") as sent:
        on_the_page("one")
    compare(
        "64 tokens, from the click to the finished view, against pg.generate", on_the_page, alone("essay"), rounds=9
    )
    page.goto("about:blank")
    compare(
        "The same stream, read with no browser on these cores",
        lambda n: read_stream(address, sent.value.post_data.replace("essay number one", f"story number {n}")),
        alone("story"),
        rounds=9,
    )
    page.goto(address)
    field(page, "max-tokens").wait_for()  # the form comes back, with this section open
    typing(page, "idle", [2, 3])
    field(page, "max-tokens").fill("1000")
    start_run(page, pattern=LOOSE)
    marks = [wait_for(page, f".dp-token[data-step='{step}']") for step in (50, 200)]
    typing(page, "while generating", [4, 5])
    marks += [wait_for(page, f".dp-token[data-step='{step}']") for step in (849, 999)]
    print(
        f"1,000 tokens: {(marks[1] - marks[0]) / 0.15:.0f} ms a token early on, "
        f"{(marks[3] - marks[2]) / 0.15:.0f} ms at the end"
    )
    print(f"One step through them: median {statistics.median(page.evaluate(TIME_TO_STEP)):.0f} ms to the next frame")
