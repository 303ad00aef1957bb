"""Start the page in a process of its own, on 127.0.0.1, and open it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil
from playwright.sync_api import sync_playwright

from tests.support import ROOT


@contextmanager
def served(*flags, **environment):
    """Gives the address, the process, and the seconds until the page first answered.

    Its uploads start empty, or a table would resume from the results of the benchmark's last run.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, started = f"http://127.0.0.1:{port}/", time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as uploads,
        subprocess.Popen(
            [sys.executable, ROOT / "app.py", "--port", str(port), *flags],
            stdout=subprocess.DEVNULL,
            env=os.environ | {"GRADIO_TEMP_DIR": uploads} | environment,
        ) as process,
    ):
        try:
            for _ in range(600):
                with suppress(OSError), urllib.request.urlopen(address):
                    break
                time.sleep(0.1)
            yield address, psutil.Process(process.pid), time.perf_counter() - started
        finally:
            process.terminate()


@contextmanager
def opened(address):
    """The page at 1440 x 900, once its model has loaded."""
    with sync_playwright() as playwright:
        path = os.environ.get("PLAYGROUND_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(300_000)
        page.goto(address)
        page.wait_for_selector(".model-ready")
        yield page
