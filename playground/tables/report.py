"""A summary of a scored table and, given true labels, of how right the model was."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playground.results.estimate import Estimate
from playground.results.scores import LOW_COVERAGE, is_number
from playground.results.spreadsheet import as_text
from playground.tables import agreement
from playground.tables.job import Job, Question
from playground.tables.table import Row

_MOST_CONFUSED = 20


@dataclass
class Report:
    """`values` are what to draw a histogram of. `confusion[true][predicted]` counts rows."""

    rows: int
    errors: int
    low_coverage: int = 0
    values: list[Any] = field(default_factory=list)
    values_name: str = "best"
    labelled: int = 0
    unknown_labels: list[str] = field(default_factory=list)
    estimates: dict[str, Estimate | None] = field(default_factory=dict)
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)

    def lines(self) -> list[str]:
        low = f"{self.low_coverage:,} with coverage below {LOW_COVERAGE:.0%}"
        lines = [f"{self.rows:,} rows: {self.errors:,} with an error, {low}."]
        if unknown := self.unknown_labels:
            examples = ", ".join(map(repr, list(dict.fromkeys(unknown))[:5]))
            lines.append(f"{len(unknown):,} true labels are not among the options and were left out: {examples}.")
        if self.estimates:
            lines.append(f"Against {self.labelled:,} true labels:")
        undefined = "undefined, since one side never varies"
        return lines + [f"{name}: {found or undefined}" for name, found in self.estimates.items()]


def make_report(job: Job, results: list[Row], labels: list[str] | None = None) -> Report:
    """With several probability fields, the report is about the last, which is where a judge's verdict stands."""
    records = [dict(zip(job.columns, cells, strict=True)) for cells in results]
    report = Report(len(records), sum(bool(record["error"]) for record in records))
    if not job.questions:
        return report
    question = job.questions[-1]
    names = ("best", "expected_value", "coverage")
    columns = {name: [record.get(question.prefix + name, "") for record in records] for name in names}
    scored = [row for row, coverage in enumerate(columns["coverage"]) if coverage]
    as_label = {as_text(label): label for label in question.labels} | {label: label for label in question.labels}
    best = {row: as_label[columns["best"][row]] for row in scored}
    rating = {row: float(columns["expected_value"][row]) for row in scored if question.is_numeric}
    report.low_coverage = sum(float(columns["coverage"][row]) < LOW_COVERAGE for row in scored)
    report.values = list((rating or best).values())
    report.values_name = "expected value" if rating else "best"
    if labels is not None:
        given = {row: labels[row].strip() for row in scored if labels[row].strip()}
        truth = {row: label for row, text in given.items() if (label := _option_for(text, question, job)) is not None}
        report.unknown_labels = [text for row, text in given.items() if row not in truth]
        _compare(report, question, truth, best, rating)
    return report


def _option_for(text: str, question: Question, job: Job) -> str | None:
    """A spreadsheet may have turned `yes` into `Yes` and `3` into `3.0` or `3,0`."""
    if text in question.labels:
        return text
    if question.is_numeric and is_number(number := text.replace(",", ".")):
        return next((label for label in question.labels if float(label) == float(number)), None)
    spellings = {label: [label, *(job.options or {}).get(label, ())] for label in question.labels}
    fitting = (label for label, ways in spellings.items() for way in ways if way.strip().casefold() == text.casefold())
    return next(fitting, None)


def _compare(
    report: Report, question: Question, truth: dict[int, str], best: dict[int, str], rating: dict[int, float]
) -> None:
    if not truth:
        return
    number = {label: float(label if question.is_numeric else index) for index, label in enumerate(question.labels)}
    true, predicted = (np.array([number[labels[row]] for row in truth]) for labels in (truth, best))
    report.labelled = len(truth)
    report.estimates["accuracy"] = agreement.estimate(agreement.accuracy, true, predicted)
    if question.is_numeric:
        report.estimates["weighted kappa"] = agreement.estimate(agreement.weighted_kappa, true, predicted)
        ratings = np.array([rating[row] for row in truth])
        report.estimates["Spearman"] = agreement.estimate(agreement.spearman, true, ratings)
    pairs = Counter((truth[row], best[row]) for row in truth)
    common = dict(Counter(label for pair in pairs.elements() for label in pair).most_common(_MOST_CONFUSED))
    listed = [label for label in question.labels if label in common or len(question.labels) <= _MOST_CONFUSED]
    report.confusion = {true_label: {label: pairs[true_label, label] for label in listed} for true_label in listed}
