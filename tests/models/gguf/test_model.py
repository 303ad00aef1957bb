import os
import re
from importlib.util import find_spec

import numpy as np
import pytest

import playground as pg
from playground.callers import Caller
from playground.models.catalogue import LISTED_MODELS
from playground.models.gguf import loading as gguf_loading
from tests import families, tiny
from tests.gguf_file import write_gguf
from tests.support import PERSON

pytestmark = pytest.mark.xdist_group("gguf")
SENTENCE = r"[A-Za-z\s]{1,60}\."
QUESTION = "How many r in the word strawberry?"
# How far a probability may move: against float32, and between two ways of batching the same Q8_0 model.
AGAINST_FLOAT32, BETWEEN_BATCHINGS = 0.1, 0.05


@pytest.fixture(scope="module")
def path(request):
    if find_spec("llama_cpp") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)('The llama.cpp extra is absent: pip install ".[llama]"')
    return request.getfixturevalue("smol_gguf")


@pytest.fixture(scope="module")
def model(path):
    return pg.load(path)


def test_its_tokens_and_chat_template_are_those_of_the_original(model, smol):
    assert model.vocabulary.tokens == smol.vocabulary.tokens
    assert pg.stream(model, QUESTION).trace.prompt == pg.stream(smol, QUESTION).trace.prompt
    assert model.info.dtype == "Q8_0"


def test_choices_are_close_to_float32(model, smol):
    ours, original = (
        pg.choices(m, "Rate 'great film' from 1 to 10.", range(1, 11), prefix="Rating: ").to_frame()
        for m in (model, smol)
    )
    assert list(ours.prob) == pytest.approx(list(original.prob), abs=AGAINST_FLOAT32)


def test_cached_and_drafted_steps_are_close_to_llama_cpps_own_pass(model, path):
    import llama_cpp

    trace = pg.generate(model, "Invent a person.", pg.JsonSchema(PERSON))
    prompt, written = model.vocabulary.encode(trace.prompt), [step.token_id for step in trace.steps]
    oracle = llama_cpp.Llama(str(path), logits_all=True, verbose=False)
    oracle.eval(prompt + written)
    logprobs = llama_cpp.Llama.logits_to_logprobs(oracle.scores[len(prompt) - 1 : oracle.n_tokens - 1])
    assert [step.prob for step in trace.steps] == pytest.approx(
        np.exp(logprobs[range(len(written)), written]), abs=BETWEEN_BATCHINGS
    )
    assert trace.valid


def test_continuation_probe_and_characters_that_span_tokens_work(model):
    trace = pg.generate(model, QUESTION, pg.Regex("日本🦜"), continuation=pg.Continuation(tries=1, probe=["2", "3"]))
    assert trace.text == "日本🦜 But wait,日本🦜"
    assert all(round_.scores for round_ in trace.rounds)


def test_a_seed_repeats_whatever_ran_in_between(model):
    first = pg.generate(model, QUESTION, max_tokens=24, temperature=1, seed=5)
    assert pg.generate(model, QUESTION, max_tokens=24, temperature=1, seed=5) == first
    pg.generate(model, "How many legs has a spider?", max_tokens=3)
    model.llama("Once upon a time", max_tokens=2)
    assert pg.generate(model, QUESTION, max_tokens=24, temperature=1, seed=5) == first


def test_sequences_that_take_turns_keep_their_caches_and_a_long_prompt_goes_in_chunks(model, monkeypatch):
    prompts, fed, decode = [QUESTION * 12, "How many legs has a spider?"], [], model._decode
    with Caller("visitor").served():
        alone = [pg.generate(model, prompt, max_tokens=8).text for prompt in prompts]
        monkeypatch.setattr(model, "_decode", lambda t, start, w: fed.append(len(t) - start) or decode(t, start, w))
        streams = [pg.stream(model, prompt, max_tokens=8) for prompt in prompts]
        list(zip(*streams, strict=True))
    assert [stream.trace.text for stream in streams] == alone
    assert (max(fed), fed[-14:]) == (32, [1] * 14)


def test_outlines_streams_the_but_wait_example_through_the_processor(model, outlines):
    processor = pg.LogitsProcessor(model, pg.Regex(SENTENCE), pg.Continuation(" But wait,", 3))
    generator = outlines.Generator(outlines.from_llamacpp(model.llama), processor=processor)
    for _ in range(2):
        chunks = list(generator.stream(QUESTION, max_tokens=200, temperature=0))
        assert len(chunks) > 4
        assert re.fullmatch(" But wait,".join([SENTENCE] * 4), "".join(chunks))


def test_a_damaged_file_is_named(path, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(path.read_bytes()[:3_000_000])
    with pytest.raises(pg.PlaygroundError, match="damaged"):
        pg.load(tmp_path / "cut.gguf")


@pytest.mark.parametrize(
    "arguments",
    [
        {"name": "owner/m-GGUF"},
        {"name": "owner/m", "filename": "q8.gguf"},
        {"name": "https://huggingface.co/owner/m/blob/main/q8.gguf"},
    ],
)
def test_a_file_on_the_hub_can_be_named_in_three_ways(path, monkeypatch, arguments):
    fetched = []
    monkeypatch.setattr(gguf_loading.hub, "file_names", lambda name: ["README.md", "q8.gguf"])
    monkeypatch.setattr(gguf_loading.hub, "file_size", lambda name, file: 1)
    monkeypatch.setattr(
        gguf_loading.hub, "download_file", lambda name, file, progress: fetched.append((name[:7], file)) or path
    )
    assert pg.generate(pg.load(**arguments), "Hi", pg.Regex("a")).valid
    assert fetched == [("owner/m", "q8.gguf")]


def test_without_the_extra_the_listed_model_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(gguf_loading, "find_spec", lambda name: None)
    with pytest.raises(pg.PlaygroundError, match=r"pip install .*llama"):
        pg.load(next(name for name in LISTED_MODELS if name.endswith(".gguf")))


@pytest.mark.usefixtures("path")
def test_a_files_own_template_and_first_space_are_treated_as_in_transformers(tmp_path):
    tokenizer = families.sentencepiece("always open")
    tokenizer.chat_template = tokenizer.chat_template.replace("in messages", "in messages if m.role != 'system'")
    original = pg.from_transformers(network := tiny.over(tokenizer), tokenizer)
    model = pg.load(write_gguf(network, tokenizer, tmp_path / "tiny.gguf"))
    chat, regex = [{"role": "system", "content": "S"}, {"role": "user", "content": "U"}], pg.Regex("Yes|No")
    for thinking in (None, pg.Thinking(2, 2)):
        ours, theirs = (pg.generate(each, chat, regex, thinking=thinking) for each in (model, original))
        assert (ours.prompt, ours.notes, ours.valid) == (theirs.prompt, theirs.notes, True)
        assert ("S\n\nU" in ours.prompt, "</think>" in ours.prompt) == (True, not thinking)
    assert tokenizer.convert_tokens_to_ids("▁Yes") in regex.allowed_tokens(model)
    assert regex.allowed_tokens(model) == regex.allowed_tokens(original)


@pytest.mark.usefixtures("path")
def test_a_file_with_channels_is_led_into_the_final_one(tmp_path):
    tokenizer = families.byte_level("channels")
    model = pg.load(write_gguf(tiny.over(tokenizer), tokenizer, tmp_path / "tiny.gguf"))
    final, trace = (
        "<|start|>assistant<|channel|>final<|message|>",
        pg.generate(model, "U", pg.Regex("7"), thinking=pg.Thinking(2, 2, None, "")),
    )
    assert pg.choices(model, "U", ["a", "b"]).prompt.endswith(final)
    assert "".join(step.piece for step in trace.steps if step.cause) == "<|end|>" + final
