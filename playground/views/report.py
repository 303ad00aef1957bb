"""A report as a reliability diagram, a histogram and tables."""

from playground.plural import plural
from playground.results.report import Report
from playground.views.charts import BLUE, GREY, Figure, histogram_figure, whiskers
from playground.views.sheet import Sheet, picture, sheet, table
from playground.views.text import excerpt, percent


def _histogram(report: Report) -> Figure:
    return histogram_figure(report.values, report.values_name, report.values_possible)


def report_figure(report: Report) -> Figure:
    """The reliability diagram, or with no labels the histogram."""
    if not (bins := report.reliability):
        return _histogram(report)
    points = {"x": [b.confidence for b in bins], "y": [b.accuracy.value for b in bins]}
    labels = {"text": [f" {b.rows:,}" for b in bins], "textposition": "top right", "cliponaxis": False}
    hover = {"hovertemplate": "says %{x:.0%}, is right on %{y:.0%} of%{text} rows<extra></extra>"}
    dots = {
        "mode": "markers+text",
        "marker": {"color": BLUE, "size": 10},
        "error_y": whiskers([b.accuracy for b in bins]),
    }
    diagonal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip"}
    scale = {"range": [-0.03, 1.08], "tickvals": [0, 0.25, 0.5, 0.75, 1], "tickformat": ".0%"}
    axes = {
        "xaxis": {"title": {"text": "the winner's probability"}, **scale},
        "yaxis": {"title": {"text": "how often it is right"}, **scale},
    }
    return {
        "data": [diagonal, {**points, **dots, **labels, **hover}],
        "layout": {"height": 300, "showlegend": False, **axes},
    }


def report_sheet(report: Report) -> Sheet:
    panels = []
    if report.reliability:
        key = "Under the line, the judge is surer than it should be. A dot has its count of rows and a 95% interval."
        panels.append(picture("reliability", "Reliability diagram", key, figure=report_figure(report)))
    if report.values:
        panels.append(picture("histogram", "Results", "", figure=_histogram(report)))
    if report.estimates:
        rows = [
            [name, "undefined", "one side never varies"] if e is None else [name, f"{e.value:z.3f}", e.interval]
            for name, e in report.estimates.items()
        ]
        panels.append(
            table(
                "metrics", f"Against {plural(report.labelled, 'true label')}", ["metric", "value", "95% interval"], rows
            )
        )
        f1 = {label: f"{value:.3f}" for label, value in report.f1.items()}
        counts = [[label, *row.values(), f1.get(label, "")] for label, row in report.confusion.items()]
        panels.append(table("confusion", "Confusion matrix", ["true ↓ best →", *report.confusion, "F1"], counts))
    if report.mistakes:
        wrong = [
            [m.row, excerpt(m.fields, 160), excerpt(m.label, 60), excerpt(m.best, 60), percent(m.prob)]
            for m in report.mistakes
        ]
        header = ["row", "fields", "label", "best", "prob"]
        panels.append(table("mistakes", "The most confident mistakes", header, wrong, "Rows count from 0."))
    return sheet(report.summary(), panels, report.notes)
