"""Giving freed memory back. Each case has a process of its own, since glibc's settings can't be undone."""

import os
import platform
import subprocess
import sys

import pytest

from tests.support import ROOT

THREADS, BLOCK = 4, 20_000_000
SCRIPT = f"""
import sys, threading, psutil
from playground.models.memory import release_memory, share_arenas

if sys.argv[1] == "shared":
    share_arenas()
together = threading.Barrier({THREADS})

def work():
    block = b"x" * {BLOCK}
    together.wait()

first = b"x" * ({BLOCK} + 10_000)
del first  # from now on glibc takes blocks of this size from its arenas
threads = [threading.Thread(target=work) for _ in range({THREADS})]
release_memory()
before = psutil.Process().memory_info().rss
[thread.start() for thread in threads]
[thread.join() for thread in threads]
release_memory()
print(psutil.Process().memory_info().rss - before)
"""


def bytes_held(arenas):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    return int(subprocess.check_output([sys.executable, "-c", SCRIPT, arenas], cwd=ROOT, env=environment))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="The arenas are glibc's")
def test_what_threads_have_freed_goes_back_to_the_system():
    assert bytes_held("shared") < BLOCK / 4 < bytes_held("separate")
