import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import accuracy_score, cohen_kappa_score, confusion_matrix

from playground.tables.batch import result_cells
from playground.tables.job import Job
from playground.tables.report import make_report


def test_agreement_equals_scikit_learn_and_scipy_on_the_rows_that_have_a_label():
    rng, job = np.random.default_rng(0), Job.of("{x}", range(1, 6), None)
    truth = rng.integers(1, 6, 200)
    rating = np.clip(truth + rng.normal(0, 1, 200), 1, 5).round(1)
    best = rating.round().astype(int)
    results = [
        result_cells(job, {"best": str(b), "expected_value": r, "coverage": 0.3 if i < 7 else 0.9})
        for i, (b, r) in enumerate(zip(best, rating, strict=True))
    ]
    labels = [f"{label}.0" for label in truth[:150]] + ["n/a"] + [""] * 49
    report = make_report(job, [*results, result_cells(job, {"error": "empty"})], [*labels, "3"])
    truth, best, rating = truth[:150], best[:150], rating[:150]
    assert (report.rows, report.errors, report.low_coverage, report.labelled, report.unknown_labels) == (
        201,
        1,
        7,
        150,
        ["n/a"],
    )
    expected = [
        accuracy_score(truth, best),
        cohen_kappa_score(truth, best, weights="quadratic"),
        spearmanr(truth, rating).statistic,
    ]
    assert [found.value for found in report.estimates.values()] == pytest.approx(expected)
    assert [list(row.values()) for row in report.confusion.values()] == confusion_matrix(truth, best).tolist()
    accuracy = report.estimates["accuracy"]
    assert accuracy.high - accuracy.low == pytest.approx(
        2 * 1.96 * np.sqrt(accuracy.value * (1 - accuracy.value) / 150), rel=0.15
    )
    assert all(found.low < found.value < found.high for found in report.estimates.values())


def test_labels_match_in_any_case_or_spelling_and_words_get_no_rating_statistics():
    job = Job.of("{x}", {"yes": ["yes", "y"], "no": ["no"]}, None)
    report = make_report(job, [result_cells(job, {"best": "yes", "coverage": 1.0})] * 3, [" YES", "y", "No"])
    assert {name: found.value for name, found in report.estimates.items()} == {"accuracy": pytest.approx(2 / 3)}


def test_a_correlation_with_a_constant_is_called_undefined():
    job = Job.of("{x}", [1, 2], None)
    report = make_report(
        job, [result_cells(job, {"best": "1", "expected_value": 1.2, "coverage": 1.0})] * 2, ["1", "1"]
    )
    assert report.lines()[-1] == "Spearman: undefined, since one side never varies"
