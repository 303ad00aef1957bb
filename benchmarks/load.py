"""A classroom on a public server at 127.0.0.1: short requests, among the heaviest that public mode allows.

`python -m benchmarks.load 12` runs only the classroom, for that many waves in place of 6.
"""

import json
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

import playground as pg
from benchmarks.server import served
from benchmarks.visitors import (
    BAD,
    NUMBERS,
    Table,
    long_prompt,
    long_run,
    many_options,
    page_run,
    question,
    short_run,
    stalled_download,
)
from tests.fake_hub import stalling_hub
from tests.plain_http import call
from tests.support import SMOL

CLIENTS, REQUESTS = 30, 1_200
WAVES = int(sys.argv[1]) if len(sys.argv) > 1 else 6
HEAVY = [long_prompt, long_run, many_options, Table]
# The last third of the waves may peak this much higher than the middle third.
LEVEL = 1.02


@contextmanager
def visitor(client, works):
    """One client with these under way. It hangs up at the end."""
    with ExitStack() as streams:
        for work in works:
            streams.enter_context(closing(work().send(address, client)))
        time.sleep(3)
        yield


def ask(work, client):
    """The outcome, the seconds that it took, and the work with its answer."""
    started = time.perf_counter()
    is_right = work.is_right(work.send(address, client))
    return "right" if is_right else "WRONG", time.perf_counter() - started, work


def median_seconds(work):
    outcomes, seconds, _ = zip(*(ask(work(), "light") for _ in range(15)), strict=True)
    assert set(outcomes) == {"right"}
    return statistics.median(seconds)


def short_behind_heavy():
    heaviest = [*HEAVY, *[long_run] * 13, stalled_download]
    kinds = {"a long prompt": [long_prompt], "four long runs": [long_run] * 4, "200 options": [many_options]}
    for name, works in (kinds | {"a table": [Table], "all of those, and a stalled download": heaviest}).items():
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
        return "bad, refused" if "error" in call(address, *BAD[number // 6 % len(BAD)], client) else "WRONG", 0, None
    if number % 6 == 1:
        with closing(long_run().send(address, f"leaver {number}")):
            return time.sleep(0.2) or "hung up", 0, None
    if number % 6 == 2:
        text = f"x{next(NUMBERS)}"
        return "right" if call(address, "check", [text, None, False, text], client)["matches"] else "WRONG", 0, None
    return ask((short_run, page_run, question)[number % 6 - 3](), client)


def wave():
    """Each heavy client is served to the end, among the students. Gives both kinds' answers, and the peak memory."""
    peak = 0
    with (
        visitor("download", [stalled_download]),
        ThreadPoolExecutor() as others,
        ThreadPoolExecutor(CLIENTS) as students,
    ):
        heavy = [others.submit(ask, work(), work.__name__) for work in HEAVY]
        short = [students.submit(request, number) for number in range(REQUESTS)]
        while wait(heavy + short, timeout=0.5).not_done:
            peak = max(peak, process.memory_info().rss)
    return [answer.result() for answer in heavy], [answer.result() for answer in short], peak


def classroom():
    """Gives whether all was right and memory was level, and the last wave's work."""
    outcomes, waits, peaks = Counter(), [], []
    for number in range(1, WAVES + 1):
        heavy, short, peak = wave()
        outcomes.update(outcome for outcome, _, _ in heavy + short)
        waits += [seconds for _, seconds, work in short if work]
        peaks.append(peak)
        memory = f"{peak / 1e9:.2f} GB at the peak and {process.memory_info().rss / 1e9:.2f} after"
        print(f"Wave {number}: {memory}. The heavy ones took {[round(each[1]) for each in heavy]} s", flush=True)
    third = max(1, WAVES // 3)
    growth = max(peaks[-third:]) / max(peaks[-2 * third : -third] or peaks)
    print(json.dumps(outcomes), f"Same process throughout: {process.is_running()}")
    print(f"A question or a short run took {statistics.median(waits):.1f} s, and {max(waits):.1f} s at most")
    print(f"Peak memory in the last third of the waves, against the third before: x{growth:.3f}", flush=True)
    return not outcomes["WRONG"] and growth <= LEVEL, [work for _, _, work in heavy + short if work]


with stalling_hub(unknown=[SMOL]) as hub, tempfile.TemporaryDirectory() as cache:
    folder = "models--" + SMOL.replace("/", "--")
    Path(cache, folder).symlink_to(Path(HF_HUB_CACHE, folder))
    with served("--public", "--model", SMOL, **hub.environment, HF_HUB_CACHE=cache) as (address, process, _):
        ask(short_run(), "first")
        if len(sys.argv) == 1:
            short_behind_heavy()
        is_sound, works = classroom()
model = pg.load(SMOL)
agreeing = sum(work.agrees_with(model) for work in works)
print(
    f"Of the last wave's {len(works)} answers from the model, {agreeing} are the same from the library, one at a time"
)
if not is_sound or agreeing < len(works):
    raise SystemExit(1)
