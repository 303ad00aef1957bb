"""The inspector's sliders, against the library's own sampler over the whole vocabulary."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from playwright.sync_api import expect

import playground as pg
from playground.decoding.distribution import Distribution
from playground.decoding.sampler import Sampler, Seen
from playground.decoding.settings import Settings
from playground.ui.generate.form import Form
from playground.ui.generate.form_of_request import form_of_request
from playground.ui.generate.form_of_run import form_of
from tests.support import DATA, Scripted
from tests.ui.actions import download, field, press, run, token, unfold

PROMPT = "abc>"
PATTERN = "[a-z]{8}[xyz]"
LETTERS = "abcdefghijklmnopqrstuvwxyz"
KNOBS = {"top_k": 9, "min_p": 0.02, "repetition_penalty": 1.3, "presence_penalty": 0.5, "frequency_penalty": -0.2}
READ_CELLS = "cells => cells.map(({dataset: d, textContent}) => [+d.token, +d.low, +d.high, textContent])"


class Uneven(Scripted):
    """Its logits have both signs and no ties, and depend only on the length of the text."""

    def logits(self, tokens, last=1):
        ends = range(len(tokens) - last + 1, len(tokens) + 1)
        return np.array([np.random.default_rng(end).normal(0, 2, len(self.vocabulary)) for end in ends], np.float32)


def librarys_sampler(trace, index, letters, knobs):
    model = Uneven()
    seen = Seen(model.encode(PROMPT), [step.token_id for step in trace.steps[:index]])
    logits = model.logits(seen.prompt + seen.output)[0]
    mask = np.isin(np.arange(len(logits)), model.encode(letters))
    return Sampler.of(Distribution.of(logits, mask), logits, Settings(PROMPT, **knobs), seen)


def slider(page, name):
    label = name.replace("_", " " if name.endswith("penalty") else "-")
    return page.get_by_label(f"What if: {label}")


def check_what_if(page, trace, index, letters, is_exact, **knobs):
    """Move the sliders from the run's settings. The library's figure must lie in each range, and its reasons agree."""
    token(page, index).click()
    press(page, "Reset to the run's")
    for name, value in knobs.items():
        slider(page, name).fill(str(value))
    own = {name: value for name, value in trace.settings.items() if name in (*KNOBS, "temperature", "top_p")}
    sampler = librarys_sampler(trace, index, letters, own | knobs)
    cells = page.locator(".dp-after-sampler").evaluate_all(READ_CELLS)
    assert len(cells) >= 3
    for token_id, low, high, text in cells:
        assert low - 1e-6 <= sampler.final_prob(token_id) <= high + 1e-6
        assert ("–" in text) == (high - low >= 1e-5)
        if is_exact:
            assert low == pytest.approx(high, abs=1e-5)
            stage = sampler.dropped_by(token_id)
            assert (f"dropped by {stage.replace('_', '-')}" in text) if stage else ("dropped" not in text)
    expect(page.locator(".dp-sampler [role=status]")).to_contain_text("are exact" if is_exact else "Not exact")
    return cells


def test_sliders_redraw_a_step_as_the_library_would_sample_it(serve, visit, tmp_path):
    model = Uneven()
    page = visit(serve(model))
    unfold(page, "Length and randomness")
    for name, value in (KNOBS | {"temperature": 0.8, "seed": 1}).items():
        field(page, name.replace("_", "-")).fill(str(value))
    run(page, prompt=PROMPT, pattern=PATTERN)
    trace = pg.Trace.load(download(page, "JSON"))
    assert KNOBS.items() <= trace.settings.items()
    expect(page.locator(".dp-candidates thead")).to_contain_text("after sampler")
    expect(page.locator(".dp-sampler")).to_be_hidden()

    press(page, "Sampler", ".dp-inspector")
    expect(page.locator(".dp-sampler")).to_contain_text("don't change the run")
    before = check_what_if(page, trace, 7, LETTERS, is_exact=True)
    after = check_what_if(page, trace, 7, LETTERS, is_exact=True, top_k=2)
    assert after != before
    expect(page.locator(".dp-candidates thead")).to_contain_text("what if")
    check_what_if(page, trace, 8, "xyz", is_exact=True, repetition_penalty=0.6, presence_penalty=2, top_p=0.7)
    check_what_if(page, trace, 7, LETTERS, is_exact=False, temperature=2, top_k=0, top_p=0.9)
    assert pg.Trace.load(download(page, "JSON")) == trace

    # A run with default settings, in a file with no server behind it.
    plain = pg.generate(model, PROMPT, pg.Regex(PATTERN))
    (tmp_path / "run.html").write_text(plain.to_html(), encoding="utf-8")
    saved = visit((tmp_path / "run.html").as_uri())
    expect(saved.locator(".dp-after-sampler")).to_have_count(0)
    press(saved, "Sampler")
    expect(slider(saved, "repetition_penalty")).to_be_disabled()
    expect(saved.locator(".dp-sampler")).to_contain_text("can't be redone")
    check_what_if(saved, plain, 7, LETTERS, is_exact=True, temperature=1)
    check_what_if(saved, plain, 7, LETTERS, is_exact=True, temperature=1.5, min_p=0.8)
    check_what_if(saved, plain, 7, LETTERS, is_exact=True, temperature=0.5, top_k=3, frequency_penalty=0.3)
    check_what_if(saved, plain, 7, LETTERS, is_exact=False, temperature=1.5)
    check_what_if(saved, plain, 7, LETTERS, is_exact=False, temperature=1, presence_penalty=-2)


def test_the_form_of_a_saved_run_keeps_its_knobs():
    form = Form(**KNOBS)
    again, is_the_same_run = form_of(form.settings().to_dict())
    assert is_the_same_run
    assert KNOBS.items() <= asdict(again).items()


def test_a_request_brings_its_settings_and_says_which_the_form_cannot_hold():
    body = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "guided_regex": PATTERN}
    form, caveat = form_of_request(pg.debug(body | KNOBS | {"temperature": 0.7}).request)
    assert (KNOBS | {"temperature": 0.7}).items() <= form.settings().to_dict().items()
    assert not caveat

    form, caveat = form_of_request(pg.debug(body | {"temperature": 3}).request)
    assert form.temperature == 2
    assert "temperature is 3" in caveat


def test_a_link_keeps_the_knobs_and_an_old_one_leaves_them_off():
    assert Form.from_link(json.dumps(KNOBS)) == Form(**KNOBS)
    old = Form.from_link('{"temperature": 0.5}')
    assert not KNOBS.keys() & old.settings().to_dict().keys()


def test_a_run_of_an_earlier_release_leaves_the_knobs_off():
    form, _ = form_of(pg.Trace.load(DATA / "trace_v1.json").settings)
    assert not KNOBS.keys() & form.settings().to_dict().keys()
