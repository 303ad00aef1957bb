"""A classroom on a public server at 127.0.0.1: short requests, among the heaviest that public mode allows.

`python -m benchmarks.load 12` runs only the classroom, for that many waves in place of 9, and at least 3.
"""

import json
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
from huggingface_hub.constants import HF_HUB_CACHE

import playground as pg
from benchmarks.server import served
from benchmarks.visitors import (
    Table,
    forget_to_fetch,
    gets_feedback,
    is_checked,
    is_refused,
    long_prompt,
    long_run,
    many_options,
    page_run,
    question,
    short_run,
    stalled_download,
)
from tests.fake_hub import stalling_hub
from tests.plain_http import answer
from tests.support import SMOL

CLIENTS, REQUESTS = 30, 1_200
WAVES = max(3, int(sys.argv[1])) if len(sys.argv) > 1 else 9
HEAVY = [long_prompt, long_run, many_options, Table]
# Memory is level if, at rest, the last third of the waves is at most this much above the highest before it.
# Freed memory lies scattered in the heap, so one wave may differ from the next by more, in either direction.
LEVEL_BYTES = 15_000_000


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
    client, (lap, kind) = f"student {threading.get_ident()}", divmod(number, 6)
    if kind >= 3:
        return ask((short_run, page_run, question)[kind - 3](), client)
    if kind == 0:
        outcome = "bad, refused" if is_refused(address, client, lap) else "WRONG"
    elif kind == 1 and lap % 4:
        with closing(long_run().send(address, f"leaver {number}")):
            outcome = time.sleep(0.2) or "hung up"
    elif kind == 1:
        outcome = forget_to_fetch(address, client) and "never fetched"
    else:
        outcome = "right" if (gets_feedback(address) if lap % 2 else is_checked(address, client)) else "WRONG"
    return outcome, 0, None


def memory():
    """The server's, and what its workers and downloads add to it."""
    total = process.memory_info().rss
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            total += (info := child.memory_info()).rss - getattr(info, "shared", 0)
    return total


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
            peak = max(peak, memory())
    return [answer.result() for answer in heavy], [answer.result() for answer in short], peak


def classroom():
    """Gives whether all was right and memory was level, and the last wave's work."""
    outcomes, waits, peaks, rests = Counter(), [], [], []
    answer(urlopen(forget_to_fetch(address, "first")))
    for number in range(1, WAVES + 1):
        heavy, short, peak = wave()
        outcomes.update(outcome for outcome, _, _ in heavy + short)
        waits += [seconds for _, seconds, work in short if work]
        time.sleep(15)
        peaks, rests = [*peaks, peak], [*rests, memory()]
        figures = f"{peak / 1e9:.3f} GB at the peak and {rests[-1] / 1e9:.3f} at rest"
        print(f"Wave {number}: {figures}. The heavy ones took {[round(each[1]) for each in heavy]} s", flush=True)
    print(json.dumps(outcomes), f"Same process throughout: {process.is_running()}")
    print(f"A question or a short run took {statistics.median(waits):.1f} s, and {max(waits):.1f} s at most")
    third = WAVES // 3
    growth = [max(sizes[-third:]) - max(sizes[:-third]) for sizes in (peaks, rests)]
    print(f"The last third against those before: {growth[0] / 1e6:+.0f} MB at the peak, {growth[1] / 1e6:+.0f} at rest")
    is_level = growth[1] <= LEVEL_BYTES
    return is_level and not outcomes["WRONG"], [work for _, _, work in heavy + short if work]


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
