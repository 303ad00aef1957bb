"""What a visitor does on the page."""

import json

from playwright.sync_api import expect

_CLIPBOARD_ONCE_FILLED = """async () => {
  for (let tries = 0; tries < 600 && !(await navigator.clipboard.readText()); tries++) {
    await new Promise(resolve => setTimeout(resolve, 100));
  }
  return navigator.clipboard.readText();
}"""


def field(page, name):
    return page.locator(f"#{name} :is(textarea, input[type=text], input[type=number])").first


def view(page, tab="generate"):
    return page.locator(f"#{tab}-inputs ~ .results")


def error(page):
    return page.locator(".control-notice .dp-error:visible")


def history(page, tab="generate"):
    return view(page, tab).locator(".dp-history [aria-pressed]")


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name).first.click()


def start_run(page, prompt=None, pattern=None, schema=None, max_tokens=None):
    if schema is not None:
        page.locator("#kind").get_by_label("JSON schema").check()
    if max_tokens is not None and not field(page, "max-tokens").is_visible():
        press(page, "Sampling")
    for name, value in {"prompt": prompt, "pattern": pattern, "schema": schema, "max-tokens": max_tokens}.items():
        if value is not None:
            field(page, name).fill(value if isinstance(value, str) else json.dumps(value))
    page.locator("#run").click()


def summary(page):
    return page.locator("#run-view .dp-summary").first


def run(page, ending="complete", **form):
    start_run(page, **form)
    expect(summary(page)).to_contain_text(ending)


def downloaded(page, kind):
    with page.expect_download() as event:
        press(page, f"Download {kind}")
    return event.value


def download(page, kind):
    return downloaded(page, kind).path()


def copied(page, name):
    """What this button puts on the clipboard."""
    page.evaluate("navigator.clipboard.writeText('')")
    press(page, name)
    return page.evaluate(_CLIPBOARD_ONCE_FILLED)


def token(page, index):
    return page.locator(f".dp-token[data-step='{index}']")


def output(page):
    return page.locator("#run-view .dp-text").text_content()
