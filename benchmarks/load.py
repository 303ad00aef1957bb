"""A classroom on a public server at 127.0.0.1: 30 clients send 300 requests, a third of them bad or cancelled."""

import json
import statistics
import sys
import time
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.server import served
from tests.support import SMOL

CLIENTS, DEADLINE = 30, 600
REQUESTS = int(sys.argv[1]) if len(sys.argv) > 1 else 300
BAD = [
    ("check", ["a(?R)b"]),
    ("generate", ["Hi", "(("]),
    ("generate", ["Hi", "((a{1000}){1000}){1000}("]),
    ("generate", ["x" * 9_000]),
    ("choices", ["Hi", ["a", "a"]]),
]
DEFAULTS = {
    "generate": ["", None, None, False, 256, 0, 1, None, " But wait,", 0, False, ""],
    "choices": ["", [], "", "boundary", ""],
    "check": [None, None, False, None],
}


def call(address, endpoint, arguments, hang_up=False):
    """Gradio's plain HTTP protocol: post the arguments, then read the result as a stream of events."""
    body = json.dumps({"data": arguments + DEFAULTS[endpoint][len(arguments) :]}).encode()
    url = f"{address}gradio_api/call/{endpoint}"
    with urllib.request.urlopen(
        urllib.request.Request(url, body, {"Content-Type": "application/json"}), timeout=DEADLINE
    ) as posted:
        event = json.load(posted)["event_id"]
    with urllib.request.urlopen(f"{url}/{event}", timeout=DEADLINE) as stream:
        if hang_up:
            return None
        return json.loads([line for line in stream if line.startswith(b"data:")][-1].removeprefix(b"data:"))[0]


def request(address, number):
    """Each good request has an answer that only it can get, so a mix-up between clients would show."""
    if number % 6 == 0:
        return "bad, refused" if "error" in call(address, *BAD[number // 6 % len(BAD)]) else "WRONG"
    if number % 6 == 1:
        return call(address, "generate", [f"Tell story {number}.", None, None, False, 8], hang_up=True) or "cancelled"
    if number % 6 == 2:
        return "right" if call(address, "check", [f"x{number}", None, False, f"x{number}"])["matches"] else "WRONG"
    if number % 6 == 3:
        options = [f"a{number}", f"b{number}"]
        return "right" if call(address, "choices", ["Pick one.", options])["best"] in options else "WRONG"
    run = call(address, "generate", [f"Ticket {number}?", f"{number}-[a-z]"])
    return (
        "right"
        if run["valid"] and run["text"].startswith(f"{number}-") and f"Ticket {number}?" in run["prompt"]
        else "WRONG"
    )


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


with served("--public", "--model", SMOL) as (address, process, _), ThreadPoolExecutor(CLIENTS) as clients:
    call(address, "generate", ["Warm up.", "a"])
    _, alone = timed(call, address, "generate", ["Write about rivers.", "[a-z ]+~", None, False, 48])
    same = [
        clients.submit(timed, call, address, "generate", ["Write about lakes.", "[a-z ]+~", None, False, 48])
        for _ in range(CLIENTS)
    ]
    print(
        f"One run alone: {alone:.1f} s. The slowest of {CLIENTS} identical ones at once: "
        f"{max(f.result()[1] for f in same):.1f} s"
    )
    outcomes, waits, memory = Counter(), [], []
    for done, (outcome, seconds) in enumerate(
        clients.map(lambda n: timed(request, address, n), range(REQUESTS), timeout=DEADLINE), 1
    ):
        outcomes[outcome] += 1
        if outcome == "right":
            waits.append(seconds)
        if done % (REQUESTS // 6) == 0:
            memory.append(f"{process.memory_info().rss / 1e9:.2f}")
    print(
        f"{dict(outcomes)}; a good request took {statistics.median(waits):.1f} s at the median, "
        f"{max(waits):.1f} s at most"
    )
    print(f"Same process throughout: {process.is_running()}. GB after each sixth: {', '.join(memory)}")
    if outcomes["WRONG"]:
        raise SystemExit(1)
