"""Drafts, shared prefixes and packed weights change how much is computed, and never the result."""

import random

import pytest

import playground as pg
from playground.decoding.prompt_lookup import looked_up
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


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
def test_optional_keys_are_guessed_in_the_listed_order(engine):
    def passes(text, **options):
        inner = {"type": "object", "properties": {"street": {"type": "boolean"}, "zip": {"type": "boolean"}}}
        properties = {"name": {"type": "boolean"}, "home": inner, "note": {"type": "boolean"}}
        schema = pg.JsonSchema({"type": "object", "properties": properties}, engine=engine, **options)
        model = saying(list(text))
        assert pg.generate(model, ">", schema).text == text
        return model.passes

    listed = '{"name": true, "home": {"street": true, "zip": false}, "note": true}'
    assert passes(listed) <= passes(listed, strict=True) + 5  # after each value, the model may also close the object
    assert passes('{"note": true, "home": {"zip": false, "street": true}, "name": true}') > passes(listed)


def test_injected_text_takes_one_pass():
    model = saying(["a"])
    pg.generate(model, ">", pg.Regex("[ab]"), continuation=pg.Continuation("a long injection!", 1))
    assert model.passes == 3


def test_prompt_lookup_agrees_with_a_search_of_every_earlier_place():
    rng = random.Random(0)
    for _ in range(500):
        tokens, most = rng.choices(range(3), k=rng.randint(1, 14)), rng.randint(0, 4)
        matches = [
            (length, end)
            for length in range(1, most + 1)
            for end in range(length, len(tokens))
            if tokens[end - length : end] == tokens[-length:]
        ]
        length, end = max(matches, default=(0, 0))
        assert looked_up(tokens, most) == tokens[end : end + length]


@pytest.mark.parametrize("sampling", [{}, {"temperature": 0.5, "seed": 7}])
def test_text_that_is_copied_from_the_prompt_takes_fewer_passes(smol, plain_smol, monkeypatch, sampling):
    if not smol.decoder.weights.is_packed:
        pytest.skip("This processor has no fbgemm")
    line = "Order 88213-B ships to 14 Larkspur Lane, Dunedin.\n"
    arguments = (line * 3 + "Order", pg.Regex("[^~]+~"), 20)
    passes, forward = [], smol.decoder.forward
    monkeypatch.setattr(smol.decoder, "forward", lambda segments: passes.append(1) or forward(segments))
    quick = pg.generate(smol, *arguments, chat=False, **sampling)
    assert len(passes) <= len(quick.steps) / 2
    assert_same(quick, pg.generate(pg.from_transformers(*plain_smol), *arguments, chat=False, **sampling))


def test_in_a_long_text_only_a_full_match_earns_a_guess():
    text = list(range(1000))
    assert (looked_up([*text, 6, 7], 3), looked_up([*text, 5, 6, 7], 3)) == ([], [8, 9, 10])
