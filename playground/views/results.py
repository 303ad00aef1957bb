"""Which view each kind of result has."""

import html
from collections.abc import Callable
from typing import Any, NamedTuple

from playground.results.comparison import Comparison
from playground.results.outcomes import Outcomes
from playground.results.report import Report
from playground.views.charts import Figure
from playground.views.comparison import comparison_figure, comparison_sheet
from playground.views.outcomes import outcomes_figure, outcomes_sheet
from playground.views.pages import fragment, page, plain_table
from playground.views.report import report_figure, report_sheet
from playground.views.sheet import Sheet

_PLAIN_ROWS = 12


class _View(NamedTuple):
    title: str
    figure: Callable[[Any], Figure]
    sheet: Callable[[Any], Sheet]


_VIEWS: dict[type, _View] = {
    Outcomes: _View("The outcomes of a constraint", outcomes_figure, outcomes_sheet),
    Report: _View("A report on a judge", report_figure, report_sheet),
    Comparison: _View("A comparison of variants", comparison_figure, comparison_sheet),
}


def figure_of(result: object) -> Any:
    from plotly.graph_objects import Figure as PlotlyFigure

    data = _VIEWS[type(result)].figure(result)
    data["layout"].setdefault("margin", {"l": 40, "r": 20, "t": 36, "b": 30})
    figure = PlotlyFigure(data, skip_invalid=True)  # older Plotlys lack some styles
    figure.update_layout(template="plotly_white")
    return figure.update_xaxes(automargin=True).update_yaxes(automargin=True)


def fragment_of(result: object) -> str:
    sheet = _VIEWS[type(result)].sheet(result)
    parts = [f"<p>{line}</p>" for line in sheet["findings"]]
    for panel in (panel for panel in sheet["panels"] if "header" in panel):
        rows = [[_plain(cell) for cell in row] for row in panel["rows"][:_PLAIN_ROWS]]
        parts.append(plain_table(map(_plain, panel["header"]), rows))
    return fragment("showSheet", sheet, "".join(parts))


def _plain(cell: Any) -> str:
    return html.escape(str(cell["text"] if isinstance(cell, dict) else cell))


def page_of(result: object) -> str:
    return page(_VIEWS[type(result)].title, fragment_of(result))
