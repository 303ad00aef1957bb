"""Forward passes take turns: two at once on a small machine take ten times as long as one, not twice."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


class Passes:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._thread: ThreadPoolExecutor | None = None

    def keep_to_one_thread(self) -> None:
        """For a server, whose requests come on many threads.

        Each thread that runs a pass keeps a team of OpenMP threads. Once the teams outnumber the cores, GNU OpenMP
        lets them sleep between products, and waking them slows every pass.
        """
        self._thread = self._thread or ThreadPoolExecutor(1, "forward-passes")

    def run(self, work: Callable[[], Result]) -> Result:
        """The main thread always does its own work, so that a notebook's settings and interrupts still reach it."""
        with self._turn:
            if self._thread is None or threading.current_thread() is threading.main_thread():
                return work()
            return self._thread.submit(work).result()


PASSES = Passes()
