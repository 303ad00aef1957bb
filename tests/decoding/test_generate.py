import json
import re
from collections import Counter

import jsonschema
import numpy as np
import pytest
import torch
from outlines_core import Index, Vocabulary

import playground as pg
from playground.decoding.distribution import Distribution
from playground.decoding.sampler import Sampler, Seen
from playground.decoding.settings import Settings
from tests.oracles import next_logprobs
from tests.support import END, PERSON, Scripted, saying

PROMPT = "Invent a person and their phone number."


@pytest.mark.parametrize("pattern", [r"[0-9]{3}-[0-9]{4}", r"[A-Za-z ]+\.", r"Name: [A-Z][a-z]+, age [0-9]{2}"])
def test_greedy_output_equals_transformers_generate_under_the_masks_of_outlines(smol, plain_smol, pattern):
    network, tokenizer = plain_smol
    trace = pg.generate(smol, PROMPT, pg.Regex(pattern), max_tokens=16)
    index = Index(
        pattern,
        Vocabulary(tokenizer.eos_token_id, {data: [t] for t, data in enumerate(smol.vocabulary.tokens) if data}),
    )
    inputs = tokenizer.apply_chat_template(
        [{"role": "user", "content": PROMPT}], add_generation_prompt=True, return_tensors="pt"
    )
    start, counts = inputs["input_ids"].shape[1], []

    def allowed(_, tokens):
        state = index.get_initial_state()
        for token in tokens[start:].tolist():
            state = index.get_next_state(state, token)
        counts.append(len(index.get_allowed_tokens(state)))
        return index.get_allowed_tokens(state)

    output = network.generate(**inputs, do_sample=False, max_new_tokens=16, prefix_allowed_tokens_fn=allowed)
    assert [step.token_id for step in trace.steps] == output[0, start:].tolist()
    assert [step.allowed for step in trace.steps] == counts


def test_free_greedy_output_equals_transformers_generate(gpt2, plain_gpt2):
    network, tokenizer = plain_gpt2
    output = network.generate(**tokenizer("The capital of", return_tensors="pt"), do_sample=False, max_new_tokens=8)
    assert "The capital of" + pg.generate(gpt2, "The capital of", max_tokens=8).text == tokenizer.decode(output[0])


def test_a_steps_numbers_are_those_of_a_plain_pass_at_temperature_one(smol, plain_smol):
    regex = pg.Regex(r"Call \d{3}")
    trace = pg.generate(smol, PROMPT, regex, temperature=0.5, top_p=0.9, seed=3, prefix="Sure. ")
    tokens, text = plain_smol[1].encode(trace.prompt), ""
    assert trace.prompt.endswith("assistant\nSure. ")
    for step in trace.steps:
        probs = next_logprobs(plain_smol[0], tokens).exp()
        mass = probs[regex.allowed_tokens(smol, after=text)].sum().item()
        expected = (probs[step.token_id].item(), mass, probs[step.token_id].item() / mass)
        assert (step.prob, step.allowed_mass, step.masked_prob) == pytest.approx(expected, rel=1e-3)
        assert [c.token_id for c in step.candidates[:3]] == torch.topk(probs, 3).indices.tolist()
        tokens, text = [*tokens, step.token_id], text + step.text


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
def test_a_schema_gives_json_that_jsonschema_accepts(smol, engine):
    trace = pg.generate(smol, PROMPT, pg.JsonSchema(PERSON, strict=True, engine=engine))
    jsonschema.validate(trace.value, PERSON)
    assert (trace.value, trace.valid, trace.finish_reason) == (json.loads(trace.text), True, "complete")
    assert {"/name", "/age", "/is_student"} <= {step.pointer for step in trace.steps}


def test_a_seed_repeats_and_a_run_with_none_records_the_one_it_drew(smol):
    first = pg.generate(smol, PROMPT, max_tokens=6, temperature=1.5)
    assert list(pg.stream(smol, PROMPT, max_tokens=6, temperature=1.5, seed=first.seed)) == list(first.steps)
    assert len({pg.generate(smol, PROMPT, max_tokens=4, temperature=1.5, seed=seed).text for seed in range(3)}) > 1


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [(1, 1, [0.5, 0.3, 0.2]), (0.5, 1, [25 / 38, 9 / 38, 4 / 38]), (1, 0.7, [5 / 8, 3 / 8, 0]), (1e-9, 1, [1, 0, 0])],
)
def test_samples_follow_the_masked_distribution(temperature, top_p, expected):
    logits = np.log(np.array([5, 90, 3, 2], dtype=np.float32))
    distribution = Distribution.of(logits, np.array([True, False, True, True]))
    sampler = Sampler.of(distribution, logits, Settings("", temperature=temperature, top_p=top_p), Seen([], []))
    counts = Counter(sampler.draw(0, index) for index in range(4000))
    assert [counts[token] / 4000 for token in (0, 2, 3)] == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
def test_a_step_is_forced_when_the_constraint_fixed_its_text(engine):
    trace = pg.generate(saying(["ab", "cd", "e"]), ">", pg.Regex("abc[dx]e", engine))
    assert [(s.piece, s.kind, s.allowed) for s in trace.steps] == [
        ("ab", "forced", 2),
        ("cd", "sampled", 2),
        ("e", "forced", 1),
        (END, "forced", 1),
    ]
    assert [s.path for s in trace.steps] == ([(0, 1, 2), (2, 3, 4), (4, 5), (5,)] if engine == "outlines" else [()] * 4)


@pytest.mark.parametrize("engine", ["outlines", "llguidance"])
def test_a_blocked_token_says_why(engine):
    model = Scripted(lambda text: ["5-", END, "<tool>", "5"], ["5-"], ["<tool>"])
    step = pg.generate(model, ">", pg.Regex("[0-9]{3}", engine)).steps[1]
    assert [c.reason for c in step.candidates[:4]] == [
        "after `55` the pattern needs a digit, and this has `-`",
        "after `5` the pattern needs a digit, so the text can't end yet",
        "a special token is never part of the text",
        None,
    ]


@pytest.mark.parametrize(("pattern", "reason"), [("a{3}", "complete"), ("a{4}", "max_tokens"), ("a+", "max_tokens")])
def test_a_run_that_uses_its_last_token_is_complete_only_if_nothing_could_follow(pattern, reason):
    trace = pg.generate(Scripted(lambda text: ["a"]), ">", pg.Regex(pattern), max_tokens=3)
    assert (trace.text, trace.finish_reason, trace.valid) == ("aaa", reason, reason == "complete")


def test_a_pattern_that_the_model_cannot_spell_is_a_dead_end(smol):
    trace = pg.generate(smol, PROMPT, pg.Regex("a\x04"))
    assert (trace.text, trace.finish_reason, trace.valid) == ("", "dead_end", False)


def test_valid_tells_the_truth_about_a_keyword_that_is_not_enforced():
    trace = pg.generate(
        saying(["[1,1]"]), ">", pg.JsonSchema({"type": "array", "items": {"type": "integer"}, "uniqueItems": True})
    )
    assert (trace.finish_reason, trace.valid, trace.value) == ("complete", False, [1, 1])
    assert "uniqueItems" in trace.notes[0]


def test_a_stream_computes_lazily_and_keeps_its_partial_trace():
    model = Scripted(lambda text: ["a"])
    steps = pg.stream(model, ">", pg.Regex("[ab]+"))
    assert (next(steps).text, next(steps).text, model.passes) == ("a", "a", 2)
    assert (steps.trace.text, steps.trace.finish_reason, steps.trace.valid, steps.trace.rounds[0].text) == (
        "aa",
        "cancelled",
        False,
        "aa",
    )


def test_output_stops_at_the_end_of_the_context_and_says_so():
    trace = pg.generate(Scripted(lambda text: ["a"], context_length=10), "prompt", pg.Regex("a+"))
    assert (trace.text, trace.finish_reason) == ("aaaa", "max_tokens")
    assert "context of 10 tokens" in trace.notes[0]


def test_chat_messages_get_the_template_unless_chat_is_off(smol, gpt2):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    assert pg.stream(smol, messages).trace.prompt.startswith("<|im_start|>system\nBe brief.<|im_end|>")
    assert (
        pg.stream(smol, messages, chat=False).trace.prompt
        == pg.stream(gpt2, messages).trace.prompt
        == "Be brief.\n\nHi"
    )
    assert re.fullmatch("yes|no", pg.generate(gpt2, "", pg.Regex("yes|no")).text)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"max_tokens": 0}, "max_tokens"),
        ({"max_tokens": 10**6}, "context"),
        ({"prompt": "x" * 5000}, "context"),
        ({"temperature": float("nan")}, "temperature"),
        ({"top_p": 0}, "top_p"),
        ({"seed": "one"}, "seed"),
        ({"prompt": [{"content": "no role"}]}, "list of messages"),
        ({"prompt": "\ud83d"}, "half of a character"),
        ({"chat": True}, "no chat template"),
        ({"continuation": "wait"}, "Continuation"),
        ({"model": "gpt2"}, "load"),
    ],
)
def test_a_bad_argument_is_refused_before_the_first_step(arguments, cause):
    with pytest.raises(pg.PlaygroundError, match=cause):
        pg.stream(**{"model": Scripted(), "prompt": ">"} | arguments)
