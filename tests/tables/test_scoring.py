import json

import pandas as pd
import pytest

import playground as pg
from tests import tiny
from tests.support import Scripted

TEMPLATE = "Rate the review from 1 to 3.\nReview: {review}"


def test_each_row_equals_choices_and_the_users_columns_are_untouched(smol):
    frame = pd.DataFrame({"id": ["007", "008"], "Review": ["Wonderful!", "Awful."]}, index=[5, 5])
    scored = pg.score_table(smol, frame, TEMPLATE, [1, 2, 3], prefix="Rating: ")
    assert list(scored.columns) == [
        "id",
        "Review",
        "p_1",
        "p_2",
        "p_3",
        "best",
        "expected_value",
        "coverage",
        "best_per_char",
        "error",
    ]
    pd.testing.assert_frame_equal(scored[["id", "Review"]], frame)
    for row in scored.itertuples():
        scores = pg.choices(smol, TEMPLATE.format(review=row.Review), [1, 2, 3], prefix="Rating: ")
        expected = [*scores.to_frame().prob, scores.expected_value, scores.coverage]
        assert [row.p_1, row.p_2, row.p_3, row.expected_value, row.coverage] == pytest.approx(expected, abs=1e-4)
        assert (row.best, row.error) == (scores.best, "")
    assert scored.attrs["playground"]["model"]["revision"] == smol.info.revision


@pytest.mark.parametrize("kind", ["qwen3", "phi3", "gpt_neo", "bloom", "mamba"])
@pytest.mark.parametrize("template", ["{review}", "The fox says {review} or"])
def test_rows_that_share_a_pass_get_the_scores_that_they_get_alone(kind, template):
    model, options = pg.from_transformers(*tiny.build(kind)), ["New", "New York", "yes"]
    reviews = ["yes", "yes", "no. But", "", "é 日本", "x", "The quick fox " * 40, "10", "them!", "wait"]
    scored = pg.score_table(model, pd.DataFrame({"review": reviews}), template, options, chat=False)
    assert list(scored.error != "") == [not review for review in reviews]
    for row in scored[scored.error == ""].itertuples():
        alone = pg.choices(model, template.format(review=row.review.strip()), options, chat=False)
        assert row[2:5] == pytest.approx(tuple(alone.to_frame().prob), abs=1e-4)
        assert row.coverage == pytest.approx(alone.coverage, rel=1e-3)


def test_short_rows_share_a_pass_and_a_long_one_goes_alone():
    network, tokenizer = tiny.build("qwen3")
    model, fed = pg.from_transformers(network, tokenizer), []
    assert model.takes_tree_mask
    network.register_forward_pre_hook(lambda _, a, kw: fed.append(kw["input_ids"].shape[1]), with_kwargs=True)
    pg.score_table(model, pd.DataFrame({"review": ["no"] * 9 + ["z" * 300, "no"]}), "Say {review}", ["yes"], chat=False)
    _, eight, before, *long, after = fed
    assert (eight, after, sum(long) > 300) == (8 * before, before, True)


def test_a_row_that_breaks_a_shared_pass_fails_alone():
    def prefer(text):
        if "bad" in text:
            raise pg.PlaygroundError("Out of memory.")
        return ["a"]

    scored = pg.score_table(Scripted(prefer), pd.DataFrame({"review": ["ok", "bad", "ok"]}), TEMPLATE, ["a", "b"])
    assert list(scored.error) == ["", "Out of memory.", ""]


def test_a_bad_row_gets_its_reason_and_the_rest_go_on():
    frame = pd.DataFrame({"review": [None, "x" * 300, " ", "fine"], "error": "mine"})
    scored = pg.score_table(Scripted(context_length=200), frame, TEMPLATE, ["a", "b"])
    assert [
        "empty" in scored.model_error[0],
        "too long" in scored.model_error[1],
        "empty" in scored.model_error[2],
    ] == [True] * 3
    assert list(scored.model_p_a.notna()) == [False, False, False, True]
    assert list(scored.error) == ["mine"] * 4


def test_a_judge_that_rambles_still_gives_its_reason_and_then_its_score(smol):
    schema = {
        "type": "object",
        "properties": {"reason": {"type": "string"}, "stars": {"type": "p_integer", "minimum": 1, "maximum": 3}},
    }
    [row] = pg.score_table(
        smol, pd.DataFrame({"review": ["Wonderful!"]}), TEMPLATE, schema=schema, max_tokens=16
    ).itertuples()
    assert list(json.loads(row.output)) == ["reason", "stars"]
    assert json.loads(row.output)["stars"] == row.expected_value == pytest.approx(row.p_1 + 2 * row.p_2 + 3 * row.p_3)


def test_several_fields_each_get_their_columns():
    pick = {"type": "p_enum", "values": ["x", "y"]}
    schema = {"type": "object", "properties": {"a": pick, "b": {"type": "object", "properties": {"c": pick}}}}
    scored = pg.score_table(Scripted(), pd.DataFrame({"review": ["r"]}), TEMPLATE, schema=schema)
    assert [scored[name][0] for name in ("a.p_x", "b.c.p_y")] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either options or"),
        ({"schema": {"type": "null"}}, "nothing to score"),
        ({"options": ["a"], "end": "dot"}, "end must be"),
    ],
)
def test_a_bad_job_is_refused_before_any_row(arguments, cause):
    with pytest.raises(pg.PlaygroundError, match=cause):
        pg.score_table(Scripted(), pd.DataFrame({"review": ["r"]}), TEMPLATE, **arguments)
