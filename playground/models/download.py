"""Download a model's files in a process of its own. That is the only way to stop a transfer that has stalled."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, cast

from playground.callers import POLL_SECONDS, check_cancelled
from playground.errors import PlaygroundError

_TIDYING_SECONDS = 5


def download_stoppably(name: str, filenames: Iterable[str], progress: Callable[[str], None]) -> None:
    """Put the files in the Hub's cache, unless the caller goes first."""
    command, lines = [sys.executable, "-P", "-m", __name__, name, *filenames], ["Downloading"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONUTF8": "1"}
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, encoding="utf-8", env=environment) as process:
        reader = threading.Thread(target=lines.extend, args=(cast(IO[str], process.stdout),), daemon=True)
        reader.start()
        try:
            while reader.is_alive():
                check_cancelled()
                progress(lines[-1].strip())
                reader.join(POLL_SECONDS)
        finally:
            if reader.is_alive():
                process.terminate()
                reader.join(_TIDYING_SECONDS)
                process.kill()
    if process.returncode:
        has_cause = not lines[-1].startswith("Downloading")
        raise PlaygroundError(lines[-1].strip() if has_cause else f"The download of {name} broke off. Try again.")


def _end_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _main(name: str, *filenames: str) -> None:
    """Prints lines of progress, and last the cause if it fails."""
    from playground.models.hub import download_file

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # on an interrupt, the client removes its partial file
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        for filename in filenames:
            download_file(name, filename, lambda line: print(line, flush=True))
    except PlaygroundError as error:
        print(error)
        raise SystemExit(1) from None


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        _main(*sys.argv[1:])
