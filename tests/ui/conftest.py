import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, SMOL, free_port

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


@pytest.fixture(scope="package")
def browser():
    path = os.environ.get("PLAYGROUND_CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        advice = "No Chromium: install it (apt-get install chromium), or set PLAYGROUND_CHROMIUM to Chrome's path."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", "--disable-component-update"]
        )


@pytest.fixture(scope="package")
def real_server(browser):
    """`python app.py` on the real test model, in a process of its own."""
    port = free_port()
    with subprocess.Popen(
        [sys.executable, ROOT / "app.py", "--model", SMOL, "--port", str(port)], stdout=subprocess.PIPE, text=True
    ) as process:
        assert any(f"http://127.0.0.1:{port}" in line for line in process.stdout)
        yield f"http://127.0.0.1:{port}/"
        survived = process.poll() is None
        process.terminate()
    assert survived


@pytest.fixture
def visit(browser):
    """Open an address in a fresh profile. A script error, dialog, toast or fetch from elsewhere fails the test."""
    contexts, faults = [], []

    def open_page(address, width=1440, height=900, script="", **options):
        size, permissions = {"width": width, "height": height}, ["clipboard-read", "clipboard-write"]
        contexts.append(browser.new_context(viewport=size, permissions=permissions, **options))
        page = contexts[-1].new_page()
        page.add_init_script(script)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "request",
            lambda r: r.url.startswith(("http://127.0.0.1", "data:", "blob:", "file:")) or faults.append(r.url),
        )
        page.goto(address)
        page.wait_for_selector(".dp-machine, .dp-bars, .dp-error")
        return page

    yield open_page
    for context in contexts:
        faults += [toast for page in context.pages for toast in page.locator(".toast-body").all_inner_texts()]
        context.close()
    assert faults == []
