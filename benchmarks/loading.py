"""The memory that a larger model takes while it loads, and afterwards. The peak is the whole process's, on Linux."""

import os
import resource
import time

import psutil

import playground as pg

name = os.environ.get("MODEL", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
started = time.perf_counter()
model = pg.load(name, device="cpu")
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
after = psutil.Process().memory_info().rss
print(f"Loading {name}: {seconds:.0f} s, a peak of {peak / 1e9:.2f} GB, and then {after / 1e9:.2f} GB")
