import json
import random
import re

import jsonschema
import pytest

import playground as pg
from playground.ui.examples import EXAMPLES
from tests import tiny
from tests.support import END, PERSON, STUDENT, Scripted, saying

EXAMPLE_SCHEMAS = [e.form.schema for e in EXAMPLES if getattr(e.form, "kind", None) == "JSON schema"]
WORD = pg.Regex(r"[a-z]+\.")


@pytest.mark.parametrize("constraint", [WORD, None])
@pytest.mark.parametrize("tries", [0, 1, 3])
def test_n_tries_give_n_injections_and_one_round_more(tries, constraint):
    model, continuation = saying(["ok", "."]), pg.Continuation("É🦜!", tries)
    for _ in range(2):  # nothing carries over
        trace = pg.generate(model, ">", constraint, continuation=continuation)
        assert trace.text == "É🦜!".join(["ok."] * (tries + 1))
        assert [r.text for r in trace.rounds] == ["ok."] * (tries + 1)
        assert "".join(s.text for s in trace.steps if s.kind == "injected") == "É🦜!" * tries
        assert [s.is_end for s in trace.steps] == [False] * (len(trace.steps) - 1) + [True]
        assert (trace.finish_reason, trace.valid, trace.steps[-1].round) == ("complete", True, tries)


def test_no_tries_equals_no_continuation():
    model = saying(["ok", "."])
    assert (
        pg.generate(model, ">", WORD, continuation=pg.Continuation(tries=0)).steps
        == pg.generate(model, ">", WORD).steps
    )


def test_an_accepting_state_goes_on_until_the_model_itself_would_end():
    assert (
        pg.generate(saying(["a", "b", "c"]), ">", pg.Regex("[a-z]+"), continuation=pg.Continuation("!", 1)).text
        == "abc!abc"
    )


@pytest.mark.parametrize(
    ("max_tokens", "text", "rounds", "reason"),
    [
        (2, "ok.", ["ok."], "max_tokens"),
        (3, "ok.1", ["ok.", ""], "max_tokens"),
        (5, "ok.12!", ["ok.", ""], "max_tokens"),
        (6, "ok.12!ok", ["ok.", "ok"], "max_tokens"),
        (7, "ok.12!ok.", ["ok.", "ok."], "complete"),
    ],
)
def test_max_tokens_covers_all_rounds_and_can_end_inside_an_injection(max_tokens, text, rounds, reason):
    trace = pg.generate(saying(["ok", "."]), ">", WORD, max_tokens=max_tokens, continuation=pg.Continuation("12!", 1))
    assert (trace.text, [r.text for r in trace.rounds], trace.finish_reason, trace.valid) == (
        text,
        rounds,
        reason,
        reason == "complete",
    )


def test_later_rounds_can_have_their_own_constraint_and_the_value_is_the_last_document():
    continuation = pg.Continuation("!", 2, constraint=pg.JsonSchema({"const": [2]}))
    trace = pg.generate(
        Scripted(lambda text: ["]", "2", "1"]), ">", pg.JsonSchema({"const": 1}), continuation=continuation
    )
    assert (trace.text, trace.value, trace.valid) == ("1![2]![2]", [2], True)
    assert [record.spec["source"] for record in trace.constraints] == ['{"const": 1}', '{"const": [2]}']


def test_the_probe_equals_scoring_the_text_so_far_and_leaves_the_run_untouched(smol):
    arguments, settings = (smol, "Is the sea salty?", pg.Regex(r"[A-Za-z ]{1,30}\.")), {"temperature": 1, "seed": 1}
    probed = pg.generate(*arguments, continuation=pg.Continuation(tries=1, probe=["Yes", "No"]), **settings)
    plain = pg.generate(*arguments, continuation=pg.Continuation(tries=1), **settings)
    assert [s.token_id for s in probed.steps] == [s.token_id for s in plain.steps]
    assert [r.scores for r in plain.rounds] == [None, None]
    for round_, text in zip(probed.rounds, (probed.rounds[0].text, probed.text), strict=True):
        expected = pg.choices(*arguments[:2], ["Yes", "No"], prefix=text + "\nFinal answer: ")
        assert [o.logprob for o in round_.scores.options] == pytest.approx(
            [o.logprob for o in expected.options], abs=1e-3
        )


def test_an_empty_continuation_is_refused():
    with pytest.raises(pg.PlaygroundError, match="empty"):
        pg.Continuation("", 1)


class TestFinishInBudget:
    def test_fifty_seeded_runs_at_tight_budgets_all_end_valid(self, plain_smol):
        # Random weights on a real vocabulary: such a model never wants to finish, which is the hard case.
        model = pg.from_transformers(tiny.over(plain_smol[1]), plain_smol[1])
        rng, schemas, masked = random.Random(0), [PERSON, STUDENT, *EXAMPLE_SCHEMAS], 0
        for seed in range(50):
            schema = pg.JsonSchema(schemas[seed % len(schemas)], strict=True)
            with pytest.raises(pg.PlaygroundError, match="too small") as raised:
                pg.stream(model, "Go.", schema, max_tokens=1, finish_in_budget=True)
            budget = int(re.search(r"takes (\d+)", str(raised.value))[1]) + rng.randint(0, 5)
            trace = pg.generate(
                model, "Go.", schema, max_tokens=budget, temperature=1.2, seed=seed, finish_in_budget=True
            )
            jsonschema.validate(json.loads(trace.text), schema.schema)
            assert trace.valid
            assert len(trace.steps) <= budget
            masked += any(step.budget_masked for step in trace.steps)
        assert masked > 40

    def test_a_greedy_run_that_already_fitted_is_unchanged(self, smol):
        loose = pg.generate(smol, "Invent a person.", pg.JsonSchema(PERSON))
        tight = pg.generate(
            smol, "Invent a person.", pg.JsonSchema(PERSON), max_tokens=len(loose.steps), finish_in_budget=True
        )
        assert [s.token_id for s in tight.steps] == [s.token_id for s in loose.steps]

    def test_the_steps_where_it_acts_are_marked(self):
        trace = pg.generate(Scripted(lambda text: ["a"]), ">", WORD, max_tokens=4, finish_in_budget=True)
        assert (trace.text, [s.budget_masked for s in trace.steps]) == ("aaa.", [0, 0, 0, 26])
        assert "tokens left" in trace.steps[-1].candidates[0].reason

    def test_an_end_token_is_budgeted_for_where_the_text_could_go_on(self):
        trace = pg.generate(Scripted(lambda text: ["a"]), ">", pg.Regex("a+"), max_tokens=3, finish_in_budget=True)
        assert ([s.piece for s in trace.steps], trace.valid) == (["a", "a", END], True)

    @pytest.mark.parametrize("pattern", [r"a+\.", "a+"])
    def test_room_is_kept_for_the_later_rounds(self, pattern):
        continuation = pg.Continuation("!", 2)
        trace = pg.generate(
            Scripted(lambda text: ["a"]),
            ">",
            pg.Regex(pattern),
            max_tokens=10,
            continuation=continuation,
            finish_in_budget=True,
        )
        assert (len(trace.steps), len(trace.rounds), trace.valid) == (10, 3, True)

    @pytest.mark.parametrize(
        ("constraint", "cause"),
        [(pg.Regex("a{9}"), "takes 9 tokens"), (pg.Regex("a", "llguidance"), "has none"), (None, "needs a constraint")],
    )
    def test_it_says_when_it_cannot_work(self, constraint, cause):
        with pytest.raises(pg.PlaygroundError, match=cause):
            pg.generate(Scripted(), ">", constraint, max_tokens=8, finish_in_budget=True)


def test_a_cut_injection_is_never_complete_even_if_the_next_round_may_be_empty():
    trace = pg.generate(Scripted(), ">", pg.Regex("a"), 3, continuation=pg.Continuation("xyz!", 1, pg.Regex("")))
    assert (trace.text, trace.finish_reason) == ("axy", "max_tokens")
