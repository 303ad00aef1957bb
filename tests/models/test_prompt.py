"""The exact prompt under each trait of a chat template, and what is written when the thinking ends."""

import numpy as np
import pandas as pd
import pytest

import playground as pg
from playground.models.hf.tokenizer import HfTokenizer
from playground.models.prompt import render_prompt
from tests import families, tiny

SYSTEM = [{"role": "system", "content": "S"}, {"role": "user", "content": "U"}]
TURN = "<|m|>user\nU<|e|><|m|>assistant\n"
WITH_SYSTEM = "<|m|>system\nS<|e|>" + TURN
CHANNELS = "<|start|>user<|message|>U<|end|><|start|>assistant"
PARTS = "<|m|>user<|text|>U<|e|><|m|>assistant"
FINAL, ANALYSIS = "<|channel|>final<|message|>", "<|channel|>analysis<|message|>"
PHI = "<|user|>\nU<|end|>\n<|assistant|>\n"
# The prompt with no system message and with one; what follows with thinking off and on; what closes the thought.
EXPECTED = {
    "plain": (TURN, WITH_SYSTEM, "", "", ""),
    "switch": (TURN, WITH_SYSTEM, "<think>\n\n</think>\n\n", "", "</think>"),
    "switch, opened": (TURN, WITH_SYSTEM, "</think>", "<think>", "</think>"),
    "always open": (TURN, WITH_SYSTEM, "<think>\n\n</think>\n\n", "<think>\n", "</think>"),
    "cuts old thoughts": (TURN, WITH_SYSTEM, "", "", "</think>"),
    "special tags": (TURN, WITH_SYSTEM, "[THINK][/THINK]", "[THINK]", "[/THINK]"),
    "channels": (
        CHANNELS,
        "<|start|>system<|message|>S<|end|>" + CHANNELS,
        FINAL,
        ANALYSIS,
        f"<|end|><|start|>assistant{FINAL}",
    ),
    "typed parts": (
        PARTS,
        "<|m|>system<|text|>S<|e|>" + PARTS,
        "<|text|>",
        "<|thought|>",
        "<|end|><|m|>assistant<|text|>",
    ),
    "skips system": (PHI, PHI.replace("U", "S\n\nU"), "", "", ""),
    "refuses system": (TURN, TURN.replace("U", "S\n\nU"), "", "", ""),
    "brackets": ("<s>[INST] U [/INST]", "<s>[INST] S\n\nU [/INST]", "", "", ""),
}


def model_with(template):
    tokenizer = families.byte_level(template)
    return pg.from_transformers(tiny.over(tokenizer), tokenizer)


@pytest.mark.parametrize("template", families.TEMPLATES)
def test_the_exact_prompt_with_thinking_on_and_off_with_and_without_a_system_message(template):
    tokenizer, (alone, with_system, off, on, _) = HfTokenizer(families.byte_level(template)), EXPECTED[template]
    for prompt, start in (("U", alone), (SYSTEM, with_system)):
        made = [render_prompt(tokenizer, prompt, None, thinking=thinking) for thinking in (False, True)]
        assert [each.text for each in made] == [start + off, start + on]
        assert bool(made[0].notes) == ("S\n\nU" in start)


@pytest.mark.parametrize("template", families.TEMPLATES)
def test_the_answer_follows_a_closed_thought_and_the_run_names_the_marker(template):
    model, closing = model_with(template), EXPECTED[template][4]
    trace = pg.generate(model, "U", pg.Regex("7"), thinking=pg.Thinking(2, 2, answer_prefix="="))
    assert "".join(step.piece for step in trace.steps if step.cause == "answer_prefix") == closing + "="
    assert (trace.valid, any("own marker" in note for note in trace.notes)) == (True, bool(closing))
    assert closing.startswith(trace.settings["thinking"]["end"] or "")


@pytest.mark.parametrize("template", ["always open", "channels"])
def test_probes_choices_tables_and_a_marker_of_ones_own_never_score_inside_the_thought(template):
    model, (alone, _, off, _, closing) = model_with(template), EXPECTED[template]
    wait, thinking = pg.Continuation("!", 0, probe=["a", "b"], probe_prefix="="), pg.Thinking(2, 2, "STOP", "=")
    trace = pg.generate(model, "U", pg.Regex("7"), continuation=wait, thinking=thinking)
    assert trace.rounds[0].scores.prompt.endswith(closing + "=")
    assert "".join(step.piece for step in trace.steps if step.cause == "answer_prefix") == f"STOP{closing}="
    scores = pg.choices(model, "U", ["a", "b"])
    assert scores.prompt == alone + off
    table = pg.score_table(model, pd.DataFrame({"x": ["U", "U"]}), "{x}", ["a", "b"])
    assert list(table.coverage) == pytest.approx([scores.coverage] * 2, rel=1e-4)


def test_a_prefix_that_already_gets_to_the_answer_is_left_alone_and_a_tag_in_a_question_means_nothing():
    always_open, channels, plain = (HfTokenizer(families.byte_level(t)) for t in ("always open", "channels", "plain"))
    assert render_prompt(always_open, "U", None, "Hm.</think>").text == TURN + "<think>\nHm.</think>"
    assert render_prompt(channels, "U", None, FINAL).text == CHANNELS + FINAL
    assert render_prompt(plain, "<think>", None).text == TURN.replace("U", "<think>")


def test_a_prefix_neither_opens_nor_closes_the_thought_twice_and_a_probe_closes_one_that_it_opened():
    def whole(template, prefix, **options):
        trace = pg.generate(model_with(template), "U", pg.Regex("7"), prefix=prefix, **options)
        probed = [round_.scores.prompt for round_ in trace.rounds if round_.scores]
        return [(text.count("<think>"), text.count("</think>")) for text in [trace.prompt + trace.text, *probed]]

    wait, brief = pg.Continuation(tries=0, probe=["a", "b"]), pg.Thinking(2, 2)
    assert whole("always open", "<think>\n", thinking=brief) == whole("always open", "ok</think>", thinking=brief)
    assert whole("switch", "<think>\nOkay", thinking=pg.Thinking(2, 2, "DONE"), continuation=wait) == [(1, 1)] * 2
    assert whole("always open", "<think>\n", thinking=brief) == [(1, 1)]
    assert whole("switch", "", thinking=pg.Thinking(0, 0)) == [(0, 0)]


def test_the_logits_processor_warns_inside_an_open_thought():
    model = model_with("always open")
    ids, scores = np.array([model.vocabulary.encode(TURN + "<think>\n")]), np.zeros((1, len(model.vocabulary)))
    with pytest.warns(UserWarning, match="add </think>"):
        pg.LogitsProcessor(model, pg.Regex("7"))(ids, scores)


def test_a_moved_system_message_is_said_on_each_result():
    model = model_with("refuses system")
    for result in (pg.generate(model, SYSTEM, max_tokens=1), pg.choices(model, SYSTEM, ["a", "b"])):
        assert "start of the first user message" in result.notes[0]
        assert "start of the first user message" in result.to_html()


def test_a_template_that_drops_the_question_is_refused():
    tokenizer = families.byte_level("plain")
    tokenizer.chat_template = "{% for m in messages %}{{ m.content[0].text }}{% endfor %}Assistant:"
    with pytest.raises(pg.PlaygroundError, match="leaves the user's text out"):
        render_prompt(HfTokenizer(tokenizer), "U", None)
