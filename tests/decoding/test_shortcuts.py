"""Drafts, shared prefixes and packed weights change how much is computed, and never the result."""

import pytest

import playground as pg
from playground.models.hf.context import HfContext
from tests.support import PERSON, saying


def assert_same(quick, plain):
    assert [(s.token_id, s.kind, s.allowed) for s in quick.steps] == [
        (s.token_id, s.kind, s.allowed) for s in plain.steps
    ]
    for name in ("prob", "masked_prob", "allowed_mass"):
        assert [getattr(s, name) for s in quick.steps] == pytest.approx(
            [getattr(s, name) for s in plain.steps], abs=1e-4
        )
    assert (quick.finish_reason, quick.valid) == (plain.finish_reason, plain.valid)


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
@pytest.mark.parametrize("sampling", [{}, {"temperature": 1, "seed": 7}])
def test_all_shortcuts_together_give_the_trace_of_plain_decoding(smol, plain_smol, monkeypatch, engine, sampling):
    arguments = ("Invent a person.", pg.JsonSchema(PERSON, strict=True, engine=engine))
    options = {"continuation": pg.Continuation(" No, again: ", 1), "max_tokens": 40, **sampling}
    quick = pg.generate(smol, *arguments, **options)
    monkeypatch.setattr(HfContext, "can_rewind", False)
    plain = pg.generate(pg.from_transformers(*plain_smol), *arguments, **options)
    assert_same(quick, plain)


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
@pytest.mark.parametrize(
    "text", ['{"name": "x", "age": 7, "is_student": true}', '{"name":"x","age":7,"is_student":true}']
)
def test_fixed_text_and_optional_spaces_are_fed_ahead(engine, text):
    model = saying(list(text))
    assert pg.generate(model, ">", pg.JsonSchema(PERSON, strict=True, engine=engine)).text == text
    assert model.passes <= 9


def test_injected_text_takes_one_pass():
    model = saying(["a"])
    pg.generate(model, ">", pg.Regex("[ab]"), continuation=pg.Continuation("a long injection!", 1))
    assert model.passes == 3
