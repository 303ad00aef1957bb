import pytest

import playground as pg
from tests.support import END, Scripted

DIGIT = pg.Regex("[0-9]")


def thinker(pieces, specials=()):
    """Writes these pieces after the prompt and after each "!". Its second choice is "z", and its answer is 7."""

    def prefer(text):
        written = text.replace("!", "?").rpartition("?")[2]
        planned = [piece for count, piece in enumerate(pieces) if written == "".join(pieces[:count])]
        return ["7"] if text.endswith("=") else [*(planned or pieces[-1:]), "z"]

    return Scripted(prefer, [p for p in pieces if len(p) > 1 and p not in (END, *specials)], specials)


def run(model, tries=0, probe=None, **thinking):
    continuation = pg.Continuation("!", tries, probe=probe, probe_prefix="=")
    steps = pg.stream(
        model, "?", DIGIT, max_tokens=2, continuation=continuation, thinking=pg.Thinking(answer_prefix="=", **thinking)
    )
    assert list(steps) == list(steps.trace.steps), "a step that was shown must never be taken back"
    return steps.trace


@pytest.mark.parametrize("tries", [0, 1, 3])
def test_each_attempt_to_stop_is_replaced_while_tries_are_left(tries):
    trace = run(thinker(["hm", END]), tries)
    assert (trace.text, trace.valid) == ("!".join(["hm"] * (tries + 1)) + "=7", True)
    assert [(r.kind, r.text) for r in trace.rounds] == [("thinking", "hm")] * (tries + 1) + [("answer", "7")]


@pytest.mark.parametrize(
    "pieces", [["hm.", "</think>"], ["hm.", "</", "th", "ink", ">"], ["hm", ".</", "think>"], ["hm.</think>"]]
)
def test_an_end_marker_is_replaced_however_it_is_split(pieces):
    trace = run(thinker(pieces), 2, end="</think>")
    assert trace.text == "hm.!hm.!hm.</think>=7"
    assert [r.text for r in trace.rounds] == ["hm.", "hm.", "hm.", "7"]


def test_an_end_marker_may_be_a_special_token():
    trace = run(thinker(["hm", "<done>"], ["<done>"]), 1, end="<done>")
    assert [s.piece for s in trace.steps] == ["hm", "!", "hm", "<done>", "=", "7", END]
    assert trace.text == "hm!hm=7"


def test_text_that_only_starts_like_the_marker_is_kept():
    assert run(thinker(["</", "b>", END]), 1, end="</think>").text == "</b>!</b></think>=7"


@pytest.mark.parametrize(
    ("pieces", "end", "text"),
    [
        (["a", END], None, "azzz=7"),
        (["a", "<>"], "<>", "azzz<>=7"),
        (["a", "<", ">"], "<>", "a<z>>><>=7"),
        (["a", "<done>"], "<done>", "azzz=7"),
    ],
)
def test_with_no_tries_left_stopping_is_masked_before_min_tokens(pieces, end, text):
    trace = run(thinker(pieces, ["<done>"]), min_tokens=4, max_tokens=6, end=end)
    assert trace.text == text
    assert any("before 4 tokens" in (c.reason or "") for step in trace.steps for c in step.candidates)


def test_tries_are_spent_before_min_tokens_masks_anything():
    assert run(thinker(["a", END]), 1, min_tokens=5).text == "a!azz=7"


def test_thinking_is_cut_off_at_its_own_limit_and_the_answer_keeps_its_own():
    trace = run(thinker(["a"]), 2, max_tokens=5, end="</think>")
    assert (trace.text, trace.finish_reason, trace.valid) == ("aaaaa</think>=7", "complete", True)
    assert "cut off" in trace.notes[0]


def test_the_probe_follows_each_thinking_round_and_leaves_out_the_marker():
    trace = run(thinker(["hm", "<>"]), 1, probe=["7", "8"], end="<>")
    assert [r.scores and (r.scores.prompt, r.scores.best) for r in trace.rounds] == [
        ("?hm=", "7"),
        ("?hm!hm=", "7"),
        None,
    ]


def test_min_tokens_above_max_tokens_is_refused():
    with pytest.raises(pg.PlaygroundError, match="above"):
        pg.Thinking(min_tokens=5, max_tokens=4)
