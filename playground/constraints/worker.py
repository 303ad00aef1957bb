"""The worker process: read a call from standard input, make it, write back the outcome. See isolation.py."""

import contextlib
import faulthandler
import os
import pickle
import signal
import sys
import warnings
from typing import Any

import psutil

from playground.constraints import charsets


def cap_memory(megabytes: int, baseline: int) -> None:
    """Windows has no such cap and macOS may refuse it. There the cap on time stands alone."""
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            hard = resource.getrlimit(resource.RLIMIT_AS)[1]
            resource.setrlimit(resource.RLIMIT_AS, (baseline + megabytes * 10**6, hard))


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not end up among the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(5_000)
    for common in (r"\d", r"\s", r"\w", "."):
        charsets.matched_by(common, 0)
    baseline = psutil.Process().memory_info().vms
    outcome: Any = True
    while True:
        replies.write(pickle.dumps(outcome))
        replies.flush()
        faulthandler.cancel_dump_traceback_later()
        try:
            function, arguments, seconds, megabytes = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        # The parent ends a slow call. This watchdog is for when the parent has died first.
        faulthandler.dump_traceback_later(seconds + 5, exit=True)
        cap_memory(megabytes, baseline)
        try:
            outcome = True, function(*arguments)
        except Exception as error:
            outcome = False, error.with_traceback(None)


if __name__ == "__main__":
    serve()
