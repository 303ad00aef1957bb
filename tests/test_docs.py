import re

import pytest

import playground as pg
from playground.limits import Limits, setting_name
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page.name != "deploying.md"], ids=lambda page: page.name
)
def test_the_examples_run(page, smol, monkeypatch, capsys):
    monkeypatch.setattr(pg, "load", {smol.info.name: smol}.__getitem__)
    exec("\n".join(examples(page)), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in (page.parent / target).read_text("utf-8").lower()


def test_every_public_name_and_every_limit_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    limits = [setting_name(name).removeprefix("PLAYGROUND_MAX_") for name in vars(Limits())]
    assert [name for name in pg.__all__ + limits if name not in manual] == []
