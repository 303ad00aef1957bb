"""Which views each kind of result has: a chart, a drawing, a still picture, and the live view."""

import copy
import html
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from playground.constraints.constraint import Constraint
from playground.plural import plural
from playground.results.comparison import Comparison
from playground.results.explanation import Explanation
from playground.results.findings import findings, scores_notes
from playground.results.outcomes import Outcomes
from playground.results.report import Report
from playground.results.scores import Scores
from playground.results.trace import ConstraintRecord, Trace
from playground.views import charts, still
from playground.views.comparison import comparison_figure, comparison_sheet
from playground.views.feed import Feed, explanation_messages, scores_data, trace_messages
from playground.views.feedback import diagnostics_html
from playground.views.outcomes import outcomes_figure, outcomes_sheet, outcomes_svg
from playground.views.pages import fragment, page
from playground.views.pictures import Pictures
from playground.views.report import report_figure, report_sheet
from playground.views.still_chart import chart_svg
from playground.views.text import percent
from playground.views.tree_svg import tree_svg


class _View(NamedTuple):
    """`show` names the script's function that draws the `data`. `findings` are plain text, and head the still."""

    title: str
    show: str
    data: Callable[[Any], Any]
    findings: Callable[[Any], list[str]]
    figure: Callable[[Any], charts.Figure] | None = None
    drawing: Callable[[Any], str] | None = None


def _trace_findings(trace: Trace) -> list[str]:
    verdict = f"{trace.finish_reason}, {'valid' if trace.valid else 'not valid'}, {plural(len(trace.steps), 'token')}."
    return [verdict, *(finding.message for finding in findings(trace))]


def _scores_findings(scores: Scores) -> list[str]:
    return [f"Best: `{scores.best}`. Coverage {percent(scores.coverage)}.", *scores_notes(scores)]


def _constraint_messages(constraint: Constraint) -> list[dict[str, Any]]:
    notes = diagnostics_html(constraint.source, constraint.quick_diagnostics, with_fixes=False)
    return list(Feed([ConstraintRecord.of(constraint)]).start(preview=True, notes=notes))


_VIEWS: dict[type, _View] = {
    Trace: _View(
        "A run of the Decoding Playground",
        "showTrace",
        trace_messages,
        _trace_findings,
        charts.trace_figure,
        still.trace_ribbon,
    ),
    Scores: _View("Choice probabilities", "showScores", scores_data, _scores_findings, charts.bars_figure, tree_svg),
    Outcomes: _View(
        "The outcomes of a constraint", "showSheet", outcomes_sheet, Outcomes.summary, outcomes_figure, outcomes_svg
    ),
    Comparison: _View("A comparison of variants", "showSheet", comparison_sheet, Comparison.summary, comparison_figure),
    Report: _View(
        "A report on a judge", "showSheet", report_sheet, lambda r: r.summary() + r.metric_lines(), report_figure
    ),
    Explanation: _View(
        "An output explained",
        "showTrace",
        explanation_messages,
        lambda e: [f"{e.verdict}: {e}"],
        None,
        still.explanation_ribbon,
    ),
    Constraint: _View(
        "A constraint",
        "showTrace",
        _constraint_messages,
        lambda constraint: list(map(str, constraint.quick_diagnostics)),
        drawing=lambda constraint: Pictures(ConstraintRecord.of(constraint)).svg(),
    ),
}


def _view_of(result: object) -> _View:
    return next(view for kind, view in _VIEWS.items() if isinstance(result, kind))


def figure_of(result: object) -> Any:
    from plotly.graph_objects import Figure

    make = _view_of(result).figure
    assert make  # only results that have a chart have the method
    data = make(result)
    data["layout"].setdefault("margin", {"l": 40, "r": 40, "t": 36, "b": 30})
    figure = Figure(data, skip_invalid=True).update_layout(template="plotly_white")  # an older Plotly lacks some styles
    return figure.update_xaxes(automargin=True).update_yaxes(automargin=True)


def drawing_of(result: object) -> str:
    draw = _view_of(result).drawing
    assert draw
    return draw(result)


def still_of(result: object) -> str:
    view = _view_of(result)
    chart, drawing = chart_svg(view.figure(result)) if view.figure else "", view.drawing(result) if view.drawing else ""
    pictures = [drawing, chart] if isinstance(result, Trace) else [chart, drawing]
    return still.stacked(view.title, [still.words(view.findings(result)), *pictures])


def fragment_of(result: object) -> str:
    """For a notebook, which has no Plotly, and may not run scripts at all."""
    view = _view_of(result)
    data = copy.deepcopy(view.data(result))
    for figure in _figures_in(data):
        figure["image"] = still.as_image(chart_svg(figure), "Chart")
    return fragment(view.show, data, still.as_image(still_of(result), " ".join(view.findings(result)) or view.title))


def _figures_in(data: Any) -> Iterator[charts.Figure]:
    if isinstance(data, dict) and "layout" in data:
        yield from [data] * ("x" in data["data"][0])  # the view fills a run's own chart
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _figures_in(part)


def page_of(result: object) -> str:
    view = _view_of(result)
    without_scripts = "".join(f"<p>{html.escape(line)}</p>" for line in view.findings(result))
    return page(view.title, fragment(view.show, view.data(result), without_scripts))
