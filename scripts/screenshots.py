"""Remake the pictures in docs/. Run it from the project's root: python -m scripts.screenshots"""

from benchmarks.server import opened, served
from tests.support import ROOT
from tests.ui.actions import press, token

with served() as (address, _, _), opened(address) as page:
    for example, name, step in (("Person schema", "generate", 2), ("1 against 10", "choices", None)):
        press(page, example, "#examples")
        page.wait_for_timeout(3_000)
        if step is not None:
            token(page, step).click()
        page.screenshot(path=ROOT / "docs" / f"{name}.png")
    press(page, "Bad reply", "#examples")
    page.locator("#explain").click()
    page.wait_for_selector(".dp-engines")
    page.screenshot(path=ROOT / "docs" / "debug.png")
