import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from playground.models.passes import Passes


def from_threads(passes, work):
    everyone = threading.Barrier(4)

    def call(_):
        everyone.wait()
        return passes.run(work)

    with ThreadPoolExecutor(4) as callers:
        return list(callers.map(call, range(4)))


def test_passes_never_overlap_and_stay_on_their_callers_threads():
    running = []

    def work():
        running.append(None)
        time.sleep(0.01)
        count = len(running)
        running.pop()
        return count, threading.get_ident()

    counts, threads = zip(*from_threads(Passes(), work), strict=True)
    assert (counts, len(set(threads))) == ((1, 1, 1, 1), 4)


def test_a_servers_passes_share_one_thread_but_the_main_thread_does_its_own():
    passes = Passes()
    passes.keep_to_one_thread()
    assert len(set(from_threads(passes, threading.get_ident))) == 1
    assert passes.run(threading.current_thread) is threading.main_thread()


def test_a_failed_pass_raises_in_its_caller_and_the_next_one_runs():
    passes = Passes()
    passes.keep_to_one_thread()
    with pytest.raises(ZeroDivisionError):
        from_threads(passes, lambda: 1 / 0)
    assert from_threads(passes, lambda: 7) == [7] * 4
