import copy
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import playground as pg


def scored(probs, options, **columns):
    """As `score_table` gives it, after a trip that has cost it its attrs."""
    frame = pd.DataFrame({"text": range(len(probs)), **columns})
    frame[[f"p_{option}" for option in options]] = probs
    return frame.assign(best=np.array(options)[np.argmax(probs, axis=1)], coverage=0.9, error="")


@pytest.mark.parametrize("count", [2, 5])
def test_every_metric_equals_scikit_learn_and_scipy_on_the_rows_that_have_a_label(count):
    rng, options = np.random.default_rng(0), [str(n + 1) for n in range(count)]
    probs = rng.dirichlet([0.6] * count, 200)
    truth = np.array([rng.choice(count, p=row) for row in probs])
    frame = scored(probs, options, stars=[f"{n + 1}.0" for n in truth[:150]] + ["n/a"] + [""] * 49)
    frame["expected_value"] = probs @ np.arange(1, count + 1)
    report = pg.report(frame, labels="stars")
    truth, probs, best = truth[:150], probs[:150], probs[:150].argmax(axis=1)
    right, said = calibration_curve(best == truth, probs.max(axis=1), n_bins=10)
    sizes = np.histogram(probs.max(axis=1), 10, (0, 1))[0]
    assert report.estimates == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, best),
            "majority baseline": np.bincount(truth).max() / 150,
            "balanced accuracy": metrics.balanced_accuracy_score(truth, best),
            "weighted kappa": metrics.cohen_kappa_score(truth, best, weights="quadratic"),
            "Spearman": stats.spearmanr(truth, frame.expected_value[:150]).statistic,
            "log loss": metrics.log_loss(truth, probs),
            "Brier score": metrics.brier_score_loss(truth, probs[:, 1] if count == 2 else probs),
            "calibration error": np.average(abs(right - said), weights=sizes[sizes > 0]),
        }
    )
    assert (report.labelled, report.unknown_labels, report.warnings) == (150, ["n/a"], [])
    assert list(report.f1.values()) == pytest.approx(metrics.f1_score(truth, best, average=None))
    assert [list(row.values()) for row in report.confusion.values()] == metrics.confusion_matrix(truth, best).tolist()
    assert list(report.figure().data[1].y) == pytest.approx(right)
    assert report.accuracy.low == pytest.approx(
        stats.binomtest(sum(best == truth), 150).proportion_ci(method="wilson").low
    )
    assert all(found.low < found < found.high for found in report.estimates.values())
    assert report.mistakes[0].row == np.argmax(probs.max(axis=1) * (best != truth))
    assert (
        json.loads(json.dumps(copy.deepcopy(report).to_dict()))["estimates"]["accuracy"]["low"] == report.accuracy.low
    )


def test_a_judge_that_says_one_thing_does_not_beat_the_baseline_and_low_coverage_is_said():
    frame = scored([[0.8, 0.2]] * 4, ["yes", "no"]).assign(coverage=0.01)
    report = pg.report(frame, labels=[" YES", "yes", "Yes", "No"])
    assert report.accuracy == 0.75
    assert [w in " ".join(report.warnings) for w in ("doesn't beat", "one answer to everything", "is low")] == [
        True
    ] * 3
    assert pg.report(frame).accuracy is None and pg.report(frame).to_html()


def test_a_correlation_with_a_constant_is_called_undefined():
    frame = scored([[0.8, 0.2]] * 2, ["1", "2"]).assign(expected_value=1.2)
    assert "Spearman: undefined, since one side never varies" in repr(pg.report(frame, [1, 1]))


def of_sums():
    frame = scored([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]], ["a", "b", "c"], a=["2", "1"], b=["1", "0"], c=["0", "2"])
    return frame.assign(best=["2", "2"])


@pytest.mark.parametrize(
    ("labels", "reading"),
    [(["A", "(c)"], None), ([1, 3], None), ([2, 2], "text"), ([0, 2], "index"), (["1.0", "3"], "number")],
)
def test_a_label_may_be_a_text_a_letter_or_a_position(labels, reading):
    assert pg.report(of_sums(), labels, labels_as=reading).accuracy == 1


def test_labels_that_two_readings_fit_are_asked_about():
    with pytest.raises(
        pg.PlaygroundError, match="'0' in row 1 may be the option's text or the option's position from 0"
    ):
        pg.report(of_sums(), [0, 2])


def test_with_fixed_options_a_reading_by_position_is_never_silent():
    with pytest.raises(pg.PlaygroundError, match="0 as `yes` and 1 as `no`"):
        pg.report(scored([[0.8, 0.2]] * 2, ["yes", "no"]), [1, 0])
    assert "0 as `bad`" in pg.report(scored([[0.8, 0.2]] * 2, ["bad", "good"]), [1, 0]).warnings[0]
    assert pg.report(scored([[0.8, 0.2]] * 2, ["bad", "good"]), ["b", "g"]).accuracy is None
    ratings = scored([[0.8, 0.1, 0.1]] * 3, ["1", "2", "3"]).assign(expected_value=1.3)
    assert "set labels_as to index" in pg.report(ratings, [0, 1, 2]).warnings[0]


def test_a_series_of_labels_is_matched_by_its_index():
    frame = scored([[0.8, 0.2], [0.1, 0.9], [0.3, 0.7]], ["yes", "no"], truth=["yes", "no", "no"])
    assert pg.report(frame[::-1], frame.truth).accuracy == pg.report(frame[1:], frame.truth).accuracy == 1
    with pytest.raises(pg.PlaygroundError, match="another index"):
        pg.report(frame.set_axis([7, 8, 9]), frame.truth)


def test_the_histogram_has_the_options_in_order_with_those_that_never_win():
    report = pg.report(scored([[0.1, 0.2, 0.7], [0.6, 0.3, 0.1], [0.2, 0.2, 0.6]], ["low", "middle", "high"]))
    bars = report.figure().data[0]
    assert list(zip(bars.x, bars.y, strict=True)) == [("low", 1), ("middle", 0), ("high", 2)]
    assert repr(pg.report(scored([[0.1, 0.9]], ["a", "b"]))).startswith("1 row:")
