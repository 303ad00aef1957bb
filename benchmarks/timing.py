"""Time two ways of doing the same work, in turn and warm, each time on fresh input."""

import statistics
import time
from collections.abc import Callable
from typing import Any

Work = Callable[[int], Any]


def compare(
    title: str, ours: Work, theirs: Work, rounds: int = 5, agree: Callable[[Any, Any], bool] | None = None
) -> None:
    """Each side is given the round's number, from which it makes its input. Round 0 warms up and doesn't count."""
    seconds: dict[Work, list[float]] = {ours: [], theirs: []}
    agreed = 0
    for number in range(rounds + 1):
        results = {}
        for work in (ours, theirs) if number % 2 else (theirs, ours):
            started = time.perf_counter()
            results[work] = work(number)
            seconds[work].append(time.perf_counter() - started)
        agreed += bool(number and agree and agree(results[ours], results[theirs]))
    mine, other = (statistics.median(seconds[work][1:]) for work in (ours, theirs))
    same = f"; same result in {agreed} of {rounds}" if agree else ""
    print(f"{title}: {mine:.3f} s against {other:.3f} s, ratio {other / mine:.2f}{same}", flush=True)
