"""Our own time and memory at ten times the tokens, options and rows. A scripted model stands in, at almost no cost."""

import statistics
import time
import tracemalloc

import numpy as np
import pandas as pd

import playground as pg
from tests.support import Scripted


class Instant(Scripted):
    """Its logits don't depend on the text, so all the time measured is the library's."""

    def logits(self, tokens, last=1):
        return np.zeros((last, len(self.vocabulary)), dtype=np.float32)


model = Instant(context_length=20_000)
regex = pg.Regex("[ab]+c")
digits = pg.Regex("[0-9]{6}")
variants = {"free": pg.Variant(max_tokens=6), "digits": digits}
WORK = {
    "tokens": (500, lambda n: pg.generate(model, ">", regex, max_tokens=n)),
    "options": (500, lambda n: pg.choices(model, ">", [f"option {i:04}" for i in range(n)])),
    "nodes": (500, lambda n: pg.outcomes(model, ">", digits, n, progress=False)),
    "compared rows": (
        100,
        lambda n: pg.compare(model, pd.DataFrame({"x": range(n)}), "Row {x}", variants, progress=False),
    ),
    "rows": (
        500,
        lambda n: pg.score_table(model, pd.DataFrame({"x": range(n)}), "Row {x}", ["a", "b"], progress=False),
    ),
}


def seconds(work, size):
    started = time.perf_counter()
    work(size)
    return time.perf_counter() - started


def peak_memory(work, size):
    tracemalloc.start()
    work(size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


for name, (size, work) in WORK.items():
    work(10)
    slower = statistics.median(seconds(work, 10 * size) / seconds(work, size) for _ in range(7))
    larger = peak_memory(work, 10 * size) / peak_memory(work, size)
    print(f"{size} to {10 * size} {name}: time x{slower:.1f}, memory x{larger:.1f}")
