"""A sequence gives the same trace whatever else is in its batch."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import playground as pg
from playground.callers import Caller, Cancelled
from playground.decoding import batching
from playground.decoding.settings import Settings
from playground.models.hf.context import HfContext
from tests import tiny
from tests.decoding.test_shortcuts import assert_same
from tests.models.hf.test_batched import loaded
from tests.support import Scripted

JUDGED = {"type": "object", "properties": {"stars": {"type": "p_integer", "minimum": 1, "maximum": 3}}}
PROMPTS = ["Name a colour.", "Rate this: " + "very " * 40 + "good.", [{"role": "user", "content": "Count."}], "Hi"]
CONSTRAINTS = [pg.Regex("[a-z ]{4,30}"), pg.JsonSchema(JUDGED, strict=True), pg.Grammar('root ::= "1" root?'), None]


@pytest.fixture(scope="module")
def small():
    return loaded("Llama 3")[0]


def count_passes(model, monkeypatch):
    sizes, forward = [], model.decoder.forward
    monkeypatch.setattr(model.decoder, "forward", lambda segments: sizes.append(len(segments)) or forward(segments))
    return sizes


@pytest.mark.parametrize("sampling", [{}, {"temperature": 1, "seed": 7}])
def test_a_batch_on_the_real_model_gives_the_traces_of_plain_decoding(smol, plain_smol, monkeypatch, sampling):
    options = {"max_tokens": 9, "continuation": pg.Continuation(" No: ", 1, probe=["a", "b"]), **sampling}
    many = pg.generate_many(smol, PROMPTS, CONSTRAINTS, **options)
    monkeypatch.setattr(HfContext, "can_rewind", False)
    for trace, prompt, constraint in zip(many, PROMPTS, CONSTRAINTS, strict=True):
        assert_same(trace, pg.generate(pg.from_transformers(*plain_smol), prompt, constraint, **options))


def test_sequences_join_as_others_leave_and_the_batch_stays_bounded(small, monkeypatch):
    monkeypatch.setattr(batching, "_MOST_SEQUENCES", 4)
    prompts, constraints = list("abcdefghijkl"), [pg.Regex(f"[~^]{{{n}}}") for n in (30, *[4] * 11)]
    sizes, counts = count_passes(small, monkeypatch), []
    many = pg.generate_many(small, prompts, constraints, temperature=1, seed=1, progress=counts.append)
    assert (max(sizes), counts) == (4, list(range(1, 13)))
    assert len(sizes) <= 33  # the longest run's own passes, and the opening's
    for trace, prompt, constraint in zip(many, prompts, constraints, strict=True):
        assert_same(trace, pg.generate(small, prompt, constraint, temperature=1, seed=1))


def test_a_sequence_that_fails_leaves_the_others_whole(small, monkeypatch):
    forward, poison = small.decoder.forward, small.vocabulary.encode("#")[0]

    def failing(segments):
        if any(poison in segment.tokens for segment in segments):
            raise pg.PlaygroundError("out of memory")
        return forward(segments)

    monkeypatch.setattr(small.decoder, "forward", failing)
    runs = [Settings("a", pg.Regex(pattern)) for pattern in ("[~^]{9}", "[~^]{3}#[~^]", "[~^]{2}")]
    first, failed, last = batching.generate_all(small, runs)
    assert (first.valid, str(failed), last.valid) == (True, "out of memory", True)


def test_visitors_share_passes_and_one_stopping_leaves_the_others_whole(small, monkeypatch):
    def run(number, is_gone=lambda: False):
        with Caller(number, is_gone).served():
            return pg.generate(small, "~" * 20 * number + "?", pg.Regex("[~^]{60}"), temperature=1, seed=number)

    alone, sizes = list(map(run, range(4))), count_passes(small, monkeypatch)
    with ThreadPoolExecutor(5) as threads:
        stopped, together = threads.submit(run, 4, lambda: len(sizes) > 20), list(threads.map(run, range(4)))
    assert isinstance(stopped.exception(), Cancelled)
    assert max(sizes) > 1
    for pair in zip(together, alone, strict=True):
        assert_same(*pair)


@pytest.mark.parametrize("kind", ["mamba", "bloom", "gpt_neo"])
def test_a_model_that_cannot_be_batched_takes_turns(kind):
    model, prompts = pg.from_transformers(*tiny.build(kind)), ["The fox", "The quick fox"]
    for trace, prompt in zip(pg.generate_many(model, prompts, max_tokens=4), prompts, strict=True):
        assert_same(trace, pg.generate(model, prompt, max_tokens=4))


def test_a_bad_prompt_is_named_before_any_pass_and_no_prompts_give_no_traces():
    model = Scripted(context_length=300)
    with pytest.raises(pg.PlaygroundError, match=r"prompts\[1\]: .*context"):
        pg.generate_many(model, iter(["a", "b" * 400]))
    with pytest.raises(pg.PlaygroundError, match="For one, use generate"):
        pg.generate_many(model, "abc")
    with pytest.raises(pg.PlaygroundError, match="a list of 1, and there are 2"):
        pg.generate_many(model, ["a", "b"], [None])
    assert (pg.generate_many(model, []), model.passes) == ([], 0)
