import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import playground as pg
from playground.results.trace import Round
from playground.tables import intervals
from playground.tables.answers import Reader, canonical
from playground.tables.variants import read_variants
from playground.ui.batch.example import sums
from tests.support import END, Scripted

FRAME = pd.DataFrame({"n": [str(n) for n in range(40)], "truth": [str(n % 3) for n in range(40)]})
VARIANTS = {"free": None, "digit": pg.Regex("[0-9]")}


def worker():
    """It is right if it may first write "= ", and otherwise says 0."""

    def prefer(text):
        number, _, written = text.rpartition("?")
        return {"": ["=", "0"], "=": [" "], "= ": [str(int("0" + number) % 3)]}.get(written, [END])

    return Scripted(prefer)


def test_on_a_real_model_it_equals_a_plain_loop_over_generate(smol):
    frame = pd.DataFrame(sums(4), columns=["question", "answer"], index=list("wxyz"))
    schema = {
        "type": "object",
        "properties": {"total": {"type": "integer", "maximum": 99, "minimum": 0}},
        "required": ["total"],
    }
    variants = {"free": pg.Variant(max_tokens=14), "json": schema}
    found = pg.compare(smol, frame, "{question}", variants, "answer")
    free = [pg.generate(smol, question, max_tokens=14) for question in frame.question]
    held = [pg.generate(smol, question, schema) for question in frame.question]
    answers = {
        "free": [[-1, *map(int, re.findall(r"\d+", t.text))][-1] for t in free],
        "json": [t.value["total"] for t in held],
    }
    for name, traces in (("free", free), ("json", held)):
        assert list(found.rows[f"{name}.output"]) == [trace.text for trace in traces]
        assert found.variants[name].accuracy.value == np.mean(frame.answer == answers[name])
        assert found.variants[name].cut_off == np.mean([trace.finish_reason == "max_tokens" for trace in traces])
        assert found.variants[name].tokens == np.mean([len(trace.steps) for trace in traces])
    pushes = [np.mean([1 - step.allowed_mass for step in trace.steps]) for trace in held]
    assert found.variants["json"].mask_push == pytest.approx(np.mean(pushes), abs=1e-4)
    assert (found.trace(1, "json").text, list(found.rows["index"])) == (held[1].text, list("wxyz"))


def test_a_difference_is_paired_and_its_rows_are_listed():
    found = pg.compare(worker(), FRAME, "{n}?", VARIANTS, "truth")
    [pair], digit = found.pairs, found.variants["digit"].accuracy
    assert (pair.only_first, pair.only_second, pair.difference.value) == (26, 0, -26 / 40)
    assert (digit.low, digit.high) == pytest.approx(stats.binomtest(14, 40).proportion_ci(method="wilson"))
    assert found.summary()[0].startswith("`digit` is less accurate than `free`")
    assert list(found.disagreements.n) == [str(n) for n in range(40) if n % 3]
    assert found.figure().data[0].x == (1, 14 / 40)


def test_a_difference_that_is_shown_leads_the_summary():
    found = pg.compare(worker(), FRAME, "{n}?", {"twin": None, **VARIANTS}, "truth")
    assert [line.startswith("No difference") for line in found.summary()[:3]] == [False, False, True]


@pytest.mark.parametrize("variant", [None, pg.Variant(pg.Regex("[0-2]"), temperature=50)])
def test_two_identical_variants_show_no_difference(variant):
    found = pg.compare(worker(), FRAME, "{n}?", {"a": variant, "b": variant}, "truth")
    assert (found.summary()[0].startswith("No difference was shown"), found.disagreeing) == (True, ())
    assert found.rows["a.answer"].nunique() == 3  # rows don't share their random draws


def test_with_no_labels_it_reports_agreement():
    found = pg.compare(worker(), FRAME, "{n}?", VARIANTS | {"free": pg.Variant(read=r"= (\d)")})
    assert (found.pairs[0].agreement.value, found.variants["free"].accuracy) == (14 / 40, None)
    assert "agree on 35%" in found.summary()[0] and found.to_html()


def test_the_paired_interval_is_near_scipys_bootstrap_and_covers_the_truth():
    rng = np.random.default_rng(0)
    rows = rng.choice([-1, 0, 1], 600, p=[0.1, 0.7, 0.2])
    ours = intervals.paired_difference(sum(rows < 0), sum(rows > 0), len(rows))
    assert (ours.low, ours.high) == pytest.approx(
        stats.bootstrap([rows], np.mean, rng=rng).confidence_interval, abs=0.004
    )
    small = [intervals.paired_difference(a, b, 20) for a, b, _ in rng.multinomial(20, [0.02, 0.12, 0.86], 1_000)]
    assert np.mean([found.low <= 0.1 <= found.high for found in small]) > 0.94


def test_an_unreadable_answer_and_a_bad_row_are_counted_and_said():
    frame = pd.concat([FRAME[:3], pd.DataFrame({"n": [""], "truth": ["1"]})])
    found = pg.compare(worker(), frame, "{n}?", {"free": None, "weak": pg.Variant(read="Answer: (.)")}, "truth")
    assert [(v.accuracy.value, v.unreadable, v.failed) for v in found.variants.values()] == [
        (0.75, 0, 0.25),
        (0, 0.75, 0.25),
    ]
    assert "`weak`, 3 had no readable answer, 1 failed" in found.summary()[-1]


def test_it_reads_a_file_and_resumes_after_a_kill(tmp_path):
    def kill(done):
        if done == 21:
            raise KeyboardInterrupt

    FRAME.to_csv(tmp_path / "in.csv", sep=";", index=False, encoding="utf-16")
    arguments, model = (tmp_path / "in.csv", "{n}?", VARIANTS, "truth"), worker()
    with pytest.raises(KeyboardInterrupt):
        pg.compare(worker(), *arguments, out=tmp_path / "out.csv", progress=kill)
    resumed, whole = (
        pg.compare(model, *arguments, out=tmp_path / "out.csv"),
        pg.compare(unbroken := worker(), *arguments),
    )
    assert model.passes < 0.7 * unbroken.passes
    timeless = [name for name in whole.rows if "seconds" not in name]
    pd.testing.assert_frame_equal(resumed.rows[timeless], whole.rows[timeless])
    assert resumed.trace(1, "free").notes == ()
    with pytest.raises(pg.PlaygroundError, match="changed: variants"):
        pg.compare(model, *arguments[:2], {"free": None}, "truth", out=tmp_path / "out.csv")


@pytest.mark.parametrize(
    "same", [("7", "7.0", " 7.", "+7", "**7**", "07"), ("$1,000", "1000", "1e3"), ("Yes.", '"yes"'), ("-0.50", "−.5")]
)
def test_answers_match_however_they_are_dressed(same):
    assert len(set(map(canonical, same))) == 1
    assert canonical(same[0]) not in map(canonical, ("70", "0.5", "100", "yesterday", "1,00"))


JSON = pg.JsonSchema(True)


@pytest.mark.parametrize(
    ("reader", "text", "answer"),
    [
        (Reader(None, None, {"7"}), "12-5 is 7.", "7"),
        (Reader(None, None, {"7"}), "It is 20-1,250.5!", "1,250.5"),
        (Reader(None, None, {"7"}), "So x = -3", "-3"),
        (Reader(None, None, {"7"}), "seven", ""),
        (Reader(None, None, {"yes", "no"}), "Yes, I know that it is.", "yes"),
        (Reader(None, None, {"yes", "no"}), "Yes, and there is no doubt.", "yes"),
        (Reader(None, None, {"yes", "no"}), "I have no idea.", ""),
        (Reader(None, None, {"yes", "no"}), "Yes and no.", ""),
        (Reader(None, None, {"a", "b"}), "B is right, not A.", ""),
        (Reader(None, None, {"a", "b"}), "The answer is A because it is.", "a"),
        (Reader(None, None, {"a", "b"}), "It is a hard one, but I say (B).", "b"),
        (Reader(None, None, {"paris", *"123456"}), "Lyon.", "Lyon."),
        (Reader(None, JSON, {"7"}), '{"Answer": 7, "why": "3 and 4"}', "7"),
        (Reader(None, JSON, {"7"}), '{"why": "3 and 4", "sum": 7}', "7"),
        (Reader(None, JSON, {"7"}), '{"answer": 7, "why": "3 a', ""),
        (Reader("/a~1b/1", None), 'Here:\n```json\n{"a/b": [1, true]}\n```', "true"),
        (Reader("/missing", JSON), "{}", ""),
        (Reader(re.compile(r"is (\w+)", re.I), None), "It is x. No, it IS y.", "y"),
    ],
)
def test_an_answer_is_read_or_else_none_is_claimed(reader, text, answer):
    trace = pg.generate(Scripted(), "", max_tokens=1)
    rounds = (Round("It is 9, or maybe no.", kind="thinking"), Round(text))
    assert reader.answer(pg.Trace(**vars(trace) | {"rounds": rounds})) == answer


def test_variants_as_json_take_every_setting():
    text = '{"a": null, "b": {"schema": {"enum": [1]}, "strict": true, '
    text += '"thinking": {"max_tokens": 9}, "continuation": {"tries": 2}}}'
    plain, full = read_variants(text).values()
    assert (plain, full.constraint.strict, full.thinking.max_tokens, full.continuation.tries) == (
        pg.Variant(),
        True,
        9,
        2,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{a}", "not valid JSON"),
        ("[]", "JSON object"),
        ('{"a": null, "a": null}', "'a' stands twice"),
        ('{"a": "[0-9]"}', "'a': It must be an object"),
        ('{"a": {"type": "integer"}}', 'no setting "type"'),
        ('{"a": {"regex": "("}}', "The variant 'a'"),
        ('{"a": {"read": "("}}', "neither a JSON pointer"),
        ('{"a": {"regex": "a", "grammar": "b"}}', "at most one"),
        ('{"a": {"max_tokens": "9"}}', "max_tokens must be"),
    ],
)
def test_bad_variants_are_named(text, cause):
    with pytest.raises(pg.PlaygroundError, match=cause):
        read_variants(text)


def test_a_row_of_a_sorted_frame_opens_under_the_number_that_the_result_shows():
    found = pg.compare(worker(), FRAME[:6][::-1], "{n}?", VARIANTS | {"same": None}, "truth")
    assert len(found.disagreements) == 4
    for row, shown in found.disagreements.iterrows():
        assert found.trace(row, "free").prompt == f"{shown['n']}?"
