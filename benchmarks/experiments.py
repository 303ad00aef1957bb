"""Nodes and rows per second on the real model, at two sizes that are ten times apart."""

import time

import pandas as pd

import playground as pg
from playground.ui.batch.example import sums
from tests.support import SMOL

model = pg.load(SMOL, device="cpu")
year, variants = pg.Regex("[0-9]{4}"), {"free": pg.Variant(max_tokens=48), "number only": pg.Regex("[0-9]{1,3}")}


def search(nodes):
    return pg.outcomes(model, f"Name a year after {nodes}.", year, nodes, progress=False)


def compare(rows):
    frame = pd.DataFrame(sums(rows, seed=rows), columns=["question", "answer"])
    return pg.compare(model, frame, "{question}", variants, "answer", progress=False)


for unit, work, size in (("nodes", search, 400), ("rows under two variants", compare, 16)):
    work(4)
    seconds = []
    for count in (size, 10 * size):
        started = time.perf_counter()
        work(count)
        seconds.append(time.perf_counter() - started)
        print(f"{count:,} {unit}: {seconds[-1]:.1f} s, {count / seconds[-1]:.1f} a second")
    print(f"Ten times the work: time x{seconds[1] / seconds[0]:.1f}")
