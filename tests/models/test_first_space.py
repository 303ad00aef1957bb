"""Where a tokenizer drops a text's first space, the mask, the scores and the text agree with its own `decode`."""

import json
import math

import numpy as np
import pytest
import torch

import playground as pg
from playground.decoding.replay import StepInspector
from tests import families
from tests.oracles import next_logprobs

ENGINES = ["outlines", "llguidance"]


@pytest.fixture(params=["Phi-3", "Phi-3.5", "Llama 2"])
def parts(request):
    network, tokenizer = families.build(request.param)
    return pg.from_transformers(network, tokenizer), network, tokenizer


def text_of(tokenizer, trace):
    return tokenizer.decode([step.token_id for step in trace.steps], skip_special_tokens=True)


def starting(tokenizer, texts):
    """The tokens whose decoded text starts one of these."""
    pieces = {t: tokenizer.decode([t]) for t in range(len(tokenizer)) if t not in tokenizer.added_tokens_decoder}
    return [token for token, piece in pieces.items() if any(text.startswith(piece) for text in texts)]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("texts", [["Yes", "No"], [" Yes", "ox"]])
def test_the_first_mask_holds_exactly_the_tokens_that_decode_to_a_start(parts, engine, texts):
    model, _, tokenizer = parts
    regex, expected = pg.Regex("|".join(texts), engine), starting(tokenizer, texts)
    trace = pg.generate(model, "Well?", regex)
    assert np.flatnonzero(StepInspector.at(model, trace, 0).mask.allowed).tolist() == expected
    assert regex.allowed_tokens(model) == expected
    ids = torch.tensor([tokenizer.encode(trace.prompt, add_special_tokens=False)])
    masked = pg.LogitsProcessor(model, regex)(ids, torch.zeros(1, len(tokenizer)))
    assert np.flatnonzero(masked[0].isfinite()).tolist() == expected
    assert (tokenizer.convert_tokens_to_ids("▁Yes") in expected) == ("Yes" in texts)


@pytest.mark.parametrize("engine", ENGINES)
def test_sampled_runs_give_what_decode_gives(parts, engine):
    model, _, tokenizer = parts
    regex, wait = pg.Regex(" ?(Yes|No|10)?", engine), pg.Continuation(" But", 1)
    traces = [pg.generate(model, "Well?", regex, temperature=9, seed=seed, continuation=wait) for seed in range(16)]
    assert [(trace.text, trace.valid) for trace in traces] == [(text_of(tokenizer, trace), True) for trace in traces]
    assert any(trace.steps[0].piece.startswith(" ") and trace.steps[0].kind != "injected" for trace in traces)


def test_the_budget_counts_a_first_token_by_what_it_writes(parts):
    model, _, tokenizer = parts
    for seed in range(8):
        trace = pg.generate(model, "Well?", pg.Regex("Yes|No|[a-z]{9}"), 3, 9, seed=seed, finish_in_budget=True)
        assert (trace.valid, trace.text) == (True, text_of(tokenizer, trace))


def test_a_word_that_is_one_token_only_with_its_space_fits_a_budget_of_one(parts):
    assert pg.generate(parts[0], "Well?", pg.Regex("quick"), 1, finish_in_budget=True).text == "quick"


def test_a_prefix_gets_the_space_that_the_template_puts_before_an_answer():
    model = pg.from_transformers(*families.build("Llama 2"))
    assert pg.generate(model, "Well?", max_tokens=1, prefix="Yes").prompt.endswith("[/INST] Yes")


def test_in_the_middle_of_a_text_a_space_is_text(parts):
    model, _, tokenizer = parts
    for options in ({"chat": False}, {"prefix": "It says"}):
        trace = pg.generate(model, "The fox", pg.Regex(" yes"), **options)
        tokens = tokenizer.encode(trace.prompt, add_special_tokens=False)
        whole = tokenizer.decode(tokens + [step.token_id for step in trace.steps[:-1]])
        assert whole == tokenizer.decode(tokens) + trace.text


def test_an_option_has_the_probability_of_its_spellings_with_and_without_the_space(parts):
    model, network, tokenizer = parts
    scores = pg.choices(model, "Well?", ["Yes", "No"], end=None)
    prompt, spellings = tokenizer.encode(scores.prompt, add_special_tokens=False), [" Yes", "Yes"]
    total = 0
    for tokens in (model.vocabulary.spell(text.encode()) for text in spellings):
        assert tokenizer.decode(tokens) == "Yes"
        total += math.exp(sum(next_logprobs(network, prompt + tokens[:i])[t] for i, t in enumerate(tokens)))
    assert scores.options[0].logprob == pytest.approx(math.log(total), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_probability_field_may_start_the_text(parts, seed):
    model, _, tokenizer = parts
    schema = pg.JsonSchema({"type": "p_enum", "values": [1, 10, "no"]})
    trace = pg.generate(model, "Well?", schema, temperature=9, seed=seed)
    assert (trace.valid, trace.text) == (True, text_of(tokenizer, trace))
    assert json.loads(trace.text) == trace.value[0]["choice"]


def test_a_pasted_output_is_split_as_the_model_would_write_it(parts):
    tokens = pg.explain("Yes", pg.Regex("Yes|No"), parts[0]).tokens
    assert [(token.piece, token.text, token.reason) for token in tokens] == [(" Yes", "Yes", None)]
