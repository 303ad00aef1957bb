"""A classroom on a public server at 127.0.0.1: short requests, among the heaviest that public mode allows.

`python -m benchmarks.load 1800` sends that many short requests in place of 300.
"""

import json
import statistics
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

import httpx
from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.server import served
from tests.fake_hub import stalling_hub
from tests.plain_http import call, send
from tests.support import SMOL

CLIENTS, DEADLINE = 30, 1800
REQUESTS = int(sys.argv[1]) if len(sys.argv) > 1 else 300
NUMBERS = count(100)
BAD = [
    ("check", ["a(?R)b"]),
    ("generate", ["Hi", "(("]),
    ("generate", ["Hi", "((a{1000}){1000}){1000}("]),
    ("generate", ["x" * 9_000]),
    ("choices", ["Hi", ["a", "a"]]),
]


def long_prompt(client):
    """A digit is a token, so these 7,600 characters nearly fill the model's context."""
    return send(address, "generate", [f"{next(NUMBERS)}" + "7" * 7_600, "[0-9]+~", None, False, 512], client)


def long_run(client):
    return send(address, "generate", [f"Write essay {next(NUMBERS)}.", "[a-z ]+~", None, False, 512], client)


def many_options(client):
    return send(address, "choices", [f"Pick {next(NUMBERS)}.", [f"{n:03}" + "7" * 36 for n in range(200)]], client)


def table(client):
    """As the Batch tab sends it."""
    rows = "review\n" + "".join(f"Visit {next(NUMBERS)} was {'very ' * 100}good.\n" for _ in range(200))
    [path] = httpx.post(f"{address}gradio_api/upload", files={"files": ("rows.csv", rows)}).json()
    page = httpx.get(f"{address}config").json()
    [view] = [part["id"] for part in page["components"] if part["props"].get("elem_id") == "batch-view"]
    [event] = [event["id"] for event in page["dependencies"] if [view, "work"] in event["targets"]]
    form, session = {"file": {"path": path}, "model": "", "dtype": "float32"}, uuid4().hex
    press = {"action": "score", "form": form, "press": session, "secret": client}
    body = {"data": [], "event_data": press, "fn_index": event, "session_hash": session}
    httpx.post(f"{address}gradio_api/queue/join", json=body).raise_for_status()
    return urllib.request.urlopen(f"{address}gradio_api/queue/data?session_hash={session}")


def stalled_download(client):
    return send(address, "choices", ["Hi", ["a", "b"], "", "boundary", "Qwen/Qwen3-0.6B"], client)


@contextmanager
def visitor(client, works):
    """One client with these under way. It hangs up at the end."""
    with ExitStack() as streams:
        for work in works:
            streams.enter_context(closing(work(client)))
        time.sleep(3)
        yield


def question(client):
    number = next(NUMBERS)
    answer = call(address, "choices", [f"Is {number} even? Answer yes or no.", ["Yes", "No"]], client)
    return answer["best"] in ("Yes", "No") and str(number) in answer["prompt"]


def short_run(client):
    """It has an answer that only it can get, so a mix-up between clients would show."""
    run = call(address, "generate", [f"Ticket {(number := next(NUMBERS))}?", "[0-9]{3}-[0-9]{4}"], client)
    return run["valid"] and f"Ticket {number}?" in run["prompt"]


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def median_seconds(work):
    answers = [timed(work, "light") for _ in range(15)]
    assert all(is_right for is_right, _ in answers)
    return statistics.median(seconds for _, seconds in answers)


def short_behind_heavy():
    heaviest = [long_prompt, *[long_run] * 14, many_options, table, stalled_download]
    kinds = {"a long prompt": [long_prompt], "four long runs": [long_run] * 4, "200 options": [many_options]}
    for name, works in (kinds | {"a table": [table], "all of those, and a stalled download": heaviest}).items():
        alone = [median_seconds(work) for work in (question, short_run)]
        with visitor("heavy", works):
            busy, behind = process.cpu_percent(1), [median_seconds(work) for work in (question, short_run)]
        time.sleep(2)
        figures = [f"{b:.2f} s against {a:.2f} s alone (x{b / a:.1f})" for a, b in zip(alone, behind, strict=True)]
        print(f"Behind {name}: a yes/no question {figures[0]}; a 9-token run {figures[1]}.", end=" ")
        print(f"CPU {busy:.0f}%, and {process.cpu_percent(1):.0f}% 2 s after it hung up", flush=True)
    print(f"The abandoned download was ended: {hub.hung_up.wait(30)}")


def request(number):
    client = f"student {threading.get_ident()}"
    if number % 6 == 0:
        return "bad, refused" if "error" in call(address, *BAD[number // 6 % len(BAD)], client) else "WRONG"
    if number % 6 == 1:
        with closing(long_run(f"leaver {number}")):
            return time.sleep(0.2) or "hung up"
    if number % 6 == 2:
        is_right = call(address, "check", [f"x{number}", None, False, f"x{number}"], client)["matches"]
    else:
        is_right = (short_run if number % 6 == 3 else question)(client)
    return "right" if is_right else "WRONG"


def classroom():
    outcomes, waits, memory = Counter(), [], []
    with ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as clients:
        for work in (long_prompt, long_run, many_options, table, stalled_download):
            stack.enter_context(visitor(work.__name__, [work]))
        answers = clients.map(lambda n: timed(request, n), range(REQUESTS), timeout=DEADLINE)
        for done, (outcome, seconds) in enumerate(answers, 1):
            outcomes[outcome] += 1
            waits += [seconds] * (outcome == "right")
            if done % (REQUESTS // 6) == 0:
                memory.append(f"{process.memory_info().rss / 1e9:.2f}")
    print(f"{json.dumps(outcomes)}; a good request took {statistics.median(waits):.1f} s, {max(waits):.1f} s at most")
    print(f"Same process throughout: {process.is_running()}. GB after each sixth: {', '.join(memory)}")
    if outcomes["WRONG"]:
        raise SystemExit(1)


with stalling_hub(unknown=[SMOL]) as hub, tempfile.TemporaryDirectory() as cache:
    folder = "models--" + SMOL.replace("/", "--")
    Path(cache, folder).symlink_to(Path(HF_HUB_CACHE, folder))
    with served("--public", "--model", SMOL, **hub.environment, HF_HUB_CACHE=cache) as (address, process, _):
        short_run("first")
        short_behind_heavy()
        classroom()
