"""The sampler's stages. The oracles are transformers' own processors, and direct formulas."""

import json
from importlib.resources import files

import numpy as np
import pytest

import playground as pg
from playground.decoding.distribution import Distribution
from playground.decoding.record import CANDIDATES
from playground.decoding.sampler import Sampler, Seen
from playground.decoding.settings import Settings
from playground.models.protocol import ModelInfo
from playground.results.findings import findings
from playground.results.knobs import KNOBS_OFF
from playground.results.trace import trace_from_json, trace_to_json
from playground.views.export import trace_python
from tests.support import Scripted

SIZE = 60
ALL = {"temperature": 1.7, "min_p": 0.03, "top_k": 9, "top_p": 0.8, "repetition_penalty": 1.4}
TWO_LETTERS = pg.Regex("[ab]{2}")


def random_step(seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, SIZE).astype(np.float32)
    return (
        logits,
        rng.random(SIZE) < 0.6,
        Seen(rng.integers(SIZE, size=15).tolist(), rng.integers(20, size=25).tolist()),
    )


def sampler_of(logits, mask, seen, **knobs):
    return Sampler.of(Distribution.of(logits, mask), logits, Settings("", **{"temperature": 1} | knobs), seen)


def final_probs(*step, **knobs):
    sampler = sampler_of(*step, **knobs)
    return [sampler.final_prob(token) for token in range(len(sampler.logits))]


def likes_a():
    """At every step `a` has a logit of 20, `b` of 19, and all else 0."""
    return Scripted(lambda text: ["a", "b"])


def about_penalties(trace):
    return [finding for finding in findings(trace) if "_penalty" in finding.message]


@pytest.mark.heavy
@pytest.mark.parametrize("knobs", [*({name: value} for name, value in ALL.items()), {"repetition_penalty": 0.7}, ALL])
def test_each_knob_agrees_with_transformers_processor(knobs):
    import torch
    import transformers

    in_vllms_order = {
        "repetition_penalty": transformers.RepetitionPenaltyLogitsProcessor,
        "temperature": transformers.TemperatureLogitsWarper,
        "min_p": transformers.MinPLogitsWarper,
        "top_k": transformers.TopKLogitsWarper,
        "top_p": transformers.TopPLogitsWarper,
    }
    for seed in range(20):
        logits, mask, seen = random_step(seed)
        scores = torch.tensor(np.where(mask, logits, -np.inf)[None])
        for name, processor in in_vllms_order.items():
            if name in knobs:
                scores = processor(knobs[name])(torch.tensor([seen.prompt + seen.output]), scores)
        assert final_probs(logits, mask, seen, **knobs) == pytest.approx(scores.softmax(-1)[0].tolist(), abs=1e-5)


@pytest.mark.parametrize(("repetition", "presence", "frequency"), [(1, 0.8, 0), (1, 0, 0.6), (1.5, -0.5, 1.2)])
def test_the_penalties_agree_with_their_formula(repetition, presence, frequency):
    knobs = {"repetition_penalty": repetition, "presence_penalty": presence, "frequency_penalty": frequency}
    for seed in range(20):
        logits, mask, seen = random_step(seed)
        expected = []
        for token, logit in enumerate(logits.tolist()):
            if token in seen.prompt + seen.output:
                logit = min(logit / repetition, logit * repetition)
            count = seen.output.count(token)
            expected.append(logit - count * frequency - (count > 0) * presence if mask[token] else -np.inf)
        weights = np.exp(np.array(expected) / 0.5)
        assert final_probs(logits, mask, seen, temperature=0.5, **knobs) == pytest.approx(weights / weights.sum())
        assert sampler_of(logits, mask, seen, temperature=0, **knobs).draw(None, 0) == np.argmax(expected)


def test_a_token_is_dropped_by_the_first_stage_that_rules_it_out():
    logits = np.log(np.array([90, 50, 30, 10, 8, 1], dtype=np.float32))
    sampler = sampler_of(logits, np.arange(6) > 0, Seen([], []), min_p=0.1, top_k=3, top_p=0.85)
    assert [sampler.dropped_by(token) for token in range(6)] == ["mask", None, None, "top_p", "top_k", "min_p"]
    assert {sampler.draw(0, index) for index in range(100)} == {1, 2}


@pytest.mark.parametrize("penalty", [1e-320, 1e308])
def test_extreme_penalties_and_logits_still_give_probabilities(penalty):
    logits = np.array([5, 4, -3, -np.inf, 0], dtype=np.float32)
    probs = final_probs(logits, np.ones(5, bool), Seen([0, 1, 2, 3, 4], []), repetition_penalty=penalty)
    assert sum(probs) == pytest.approx(1)


@pytest.mark.parametrize(
    ("prompt", "knobs", "text"),
    [
        (">", {}, "aa"),
        (">", {"presence_penalty": 1.5}, "ab"),
        ("a", {"presence_penalty": 1.5}, "ab"),
        ("a", {"frequency_penalty": 1.5}, "ab"),
        ("a", {"repetition_penalty": 1.5}, "ba"),
        (">", {"temperature": 50, "top_k": 1}, "aa"),
        (">", {"temperature": 50, "min_p": 1}, "aa"),
    ],
)
def test_every_way_to_run_takes_the_knobs(prompt, knobs, text):
    model = likes_a()
    assert pg.generate(model, prompt, TWO_LETTERS, seed=1, **knobs).text == text
    assert pg.generate_many(model, [prompt], TWO_LETTERS, seed=1, **knobs)[0].text == text
    assert knobs.items() <= pg.Variant(**knobs).settings(prompt).to_dict().items()


def test_a_saved_run_keeps_its_knobs_and_stages_and_branches_with_them():
    model = likes_a()
    trace = pg.generate(model, "b", TWO_LETTERS, presence_penalty=1.5)
    opened = trace_from_json(trace_to_json(trace), "run")
    a, b, *others = opened.steps[1].candidates
    assert (a.logit, a.in_prompt, a.in_output, a.final_prob, a.dropped_by) == (20, False, 1, 0, "temperature")
    assert (b.logit, b.in_prompt, b.in_output, b.final_prob, b.dropped_by) == (19, True, 0, 1, None)
    assert {other.dropped_by for other in others} == {"mask"}
    assert pg.branch(model, opened, 0, "a").text == "ab"
    assert "presence_penalty=1.5" in trace_python(opened)


def test_a_default_run_saves_nothing_about_the_sampler():
    saved = json.loads(trace_to_json(pg.generate(likes_a(), ">", TWO_LETTERS)))
    assert not saved["settings"].keys() & KNOBS_OFF.keys()
    assert list(saved["steps"][0]["candidates"][0]) == ["token_id", "text", "prob", "masked_prob", "allowed", "reason"]


def test_tokens_that_a_penalty_brings_to_the_top_are_recorded():
    model = Scripted(lambda text: list("abcdefghijkl"))
    step = pg.generate(model, "abcdef", pg.Regex("[a-z]"), repetition_penalty=5).steps[0]
    assert "".join(each.text for each in step.candidates) == "abcdefghijkl"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("top_k", value) for value in (-2, 1.5, True)],
        *[("min_p", value) for value in (1.1, float("nan"))],
        *[("repetition_penalty", value) for value in (0, float("inf"))],
        ("presence_penalty", 2.5),
        ("frequency_penalty", "1"),
    ],
)
def test_a_bad_knob_is_refused_by_name(name, value):
    with pytest.raises(pg.PlaygroundError, match=name):
        pg.generate(likes_a(), ">", **{name: value})


def test_a_finding_names_only_the_penalty_that_changed_the_value():
    def prefer(text):
        return {"7": ['{"n":'], '7{"n":': ["7", "8"]}.get(text, ["}"])

    schema = pg.JsonSchema({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]})
    trace = pg.generate(Scripted(prefer, ['{"n":']), "7", schema, repetition_penalty=1.2, presence_penalty=1)
    assert trace.value == {"n": 8}
    (finding,) = about_penalties(trace)
    assert finding.step == 1
    assert finding.message == (
        "`repetition_penalty=1.2` changed the value at `/n`: the model wanted `7` (73% of what was allowed) "
        "and wrote `8`."
    )


def test_no_finding_blames_a_penalty_for_luck_or_for_another_spelling():
    lucky = pg.generate(likes_a(), ">", pg.Regex("[ab]{20}"), temperature=2, seed=0, presence_penalty=0.1)
    assert "b" in lucky.text
    assert not about_penalties(lucky)

    model = Scripted(lambda text: ["b"] if text.endswith("a") else ["ab", "a"], ["ab"])
    respelled = pg.generate(model, "ab", pg.Regex("[a-z]{2}"), repetition_penalty=1.5)
    assert [step.text for step in respelled.steps[:2]] == ["a", "b"]
    assert not about_penalties(respelled)


def test_a_run_on_llama_server_says_that_its_repetition_penalty_differs():
    model = likes_a()
    assert not pg.generate(model, ">", TWO_LETTERS, repetition_penalty=1.5).notes
    model.info = ModelInfo("served", None, 0, "llama-server", "")
    assert not pg.generate(model, ">", TWO_LETTERS, presence_penalty=1.5).notes
    assert "raw logits" in pg.generate(model, ">", TWO_LETTERS, repetition_penalty=1.5).notes[0]


def test_the_pages_sampler_counts_on_as_many_candidates_as_a_step_records():
    script = (files("playground") / "views/assets/sampler.js").read_text("utf-8")
    assert f"const TOP_ALLOWED = {CANDIDATES};" in script
