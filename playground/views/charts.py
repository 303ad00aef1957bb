"""Plotly figures, as plain data. The view adds the colours that depend on light or dark mode."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from playground.results.estimate import Estimate
from playground.results.scores import Scores
from playground.results.trace import Trace
from playground.views.text import distinct_labels, for_plotly, percent

Figure = dict[str, Any]

MOST_BARS = 25
MOST_LINES = 6
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#8a8a8a"
_LINE_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")
HATCHED = {"color": ORANGE, "pattern": {"shape": "/", "fgcolor": "#fff", "bgcolor": ORANGE, "solidity": 0.2}}
LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
_MOST_EMPTY = 30
_FEW_ROWS = 8  # with so few, Plotly would put ticks between whole numbers


def whiskers(estimates: list[Estimate]) -> dict[str, Any]:
    reach = {"array": [e.high - e.value for e in estimates], "arrayminus": [e.value - e.low for e in estimates]}
    return {**reach, "symmetric": False, "color": GREY, "thickness": 2, "width": 4}


def allowed_figure() -> Figure:
    """The count above and the mass below, each on its own axis. The view adds the bars as the steps arrive."""
    count = {"marker": {"color": BLUE}, "hovertemplate": "step %{x}: %{y:,} allowed<extra></extra>"}
    mass = {"marker": {"color": ORANGE}, "hovertemplate": "step %{x}: %{y:.1%}<extra></extra>", "yaxis": "y2"}
    counts = {"type": "log", "range": [-0.4, 5.5], "tickvals": [1, 100, 10_000], "ticktext": ["1", "100", "10,000"]}
    title = {"xref": "paper", "yref": "paper", "x": 0, "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    layout = {
        "hovermode": "x",
        "showlegend": False,
        "bargap": 0.15,
        "xaxis": {"anchor": "y2", "showgrid": False},
        "yaxis": {"domain": [0.57, 1], **counts},
        "yaxis2": {"domain": [0, 0.39], "range": [0, 1], "tickvals": [0, 0.5, 1], "tickformat": ".0%"},
        "annotations": [
            {"text": "<b>How many tokens</b> (log scale)", "y": 1, **title},
            {"text": "<b>Their share of the model's probability</b>", "y": 0.4, **title},
        ],
    }
    return {"data": [count, mass], "layout": layout}


def trace_figure(trace: Trace) -> Figure:
    figure, steps = allowed_figure(), list(range(len(trace.steps)))
    for bars, name in zip(figure["data"], ("allowed", "allowed_mass"), strict=True):
        bars |= {"type": "bar", "name": name, "x": steps, "y": [getattr(step, name) for step in trace.steps]}
    figure["layout"]["xaxis"] |= {"title": {"text": "step"}, "tickformat": "d", "range": [-0.6, len(steps) - 0.4]}
    figure["layout"]["height"] = 300
    return figure


def bars_figure(scores: Scores) -> Figure:
    """The options in the order given. If there are too many, the likeliest come first and the rest are left out."""
    options = list(scores.options)
    if len(options) > MOST_BARS:
        options = sorted(options, key=lambda option: -max(option.prob, option.masked_prob))[:MOST_BARS]

    def bars(name: str, values: list[float], marker: dict[str, Any]) -> dict[str, Any]:
        labels = [for_plotly(percent(value)) for value in values]
        outside = {"textposition": "outside", "cliponaxis": False, "constraintext": "none", "hoverinfo": "text+name"}
        points = {"x": values, "y": list(range(len(values))), "text": labels}
        return {"type": "bar", "orientation": "h", "name": name, "marker": marker, **points, **outside}

    names = distinct_labels((option.choice for option in options), 27)
    ticks = {"tickvals": list(range(len(options))), "ticktext": list(map(for_plotly, names.values()))}
    top = max(max(option.prob, option.masked_prob) for option in options)
    layout = {
        "height": 74 + 34 * len(options),
        "legend": LEGEND,
        "xaxis": {"range": [0, min(1.15, top * 1.2)], "tickformat": ".0%"},
        "yaxis": {"range": [len(options) - 0.5, -0.5], "showgrid": False, "ticklabelstandoff": 6, **ticks},
    }
    data = [
        bars("prob", [option.prob for option in options], {"color": BLUE}),
        bars("masked_prob", [option.masked_prob for option in options], HATCHED),
    ]
    return {"data": data, "layout": layout}


def probe_figure(probes: Sequence[tuple[int, Scores]]) -> Figure:
    """Each option's probability after each round, with a mark wherever the leading answer changes."""
    rounds = [number + 1 for number, _ in probes]
    series = {o.choice: [scores.options[i].prob for _, scores in probes] for i, o in enumerate(probes[0][1].options)}
    leading = sorted(series, key=lambda choice: -max(series[choice]))[:MOST_LINES]
    names = distinct_labels([*leading, *(scores.best for _, scores in probes)], 24)
    data: list[dict[str, Any]] = []
    for choice, colour, symbol in zip(leading, _LINE_COLOURS, _SYMBOLS, strict=False):
        style = {"mode": "lines+markers", "line": {"color": colour}, "marker": {"symbol": symbol, "size": 9}}
        data.append({"name": for_plotly(names[choice]), "x": rounds, "y": series[choice], **style})
    grey_bars = {"type": "bar", "width": 0.25, "marker": {"color": "rgba(128,128,128,0.3)"}}
    data.append({"name": "coverage", "x": rounds, "y": [scores.coverage for _, scores in probes], **grey_bars})
    changes = []
    for index, (number, after) in enumerate(probes):
        if index and after.best != probes[index - 1][1].best:
            text = f"now {for_plotly(names[after.best])} leads"
            changes.append({"x": number + 1, "y": series[after.best][index], "text": text, "ay": -30, "ax": 0})
    layout = {
        "height": 260,
        "hovermode": "x",
        "legend": LEGEND,
        "annotations": changes,
        "xaxis": {"title": {"text": "after round", "standoff": 4}, "dtick": 1, "showgrid": False},
        "yaxis": {"range": [-0.03, 1.2], "tickvals": [0, 0.5, 1], "tickformat": ".0%", "hoverformat": ".1%"},
    }
    return {"data": data, "layout": layout}


def histogram_figure(values: Sequence[Any], title: str, possible: Sequence[str] = ()) -> Figure:
    """Texts stand in the order of `possible`. Those that never occur keep their place, unless there are many."""
    bars: dict[str, Any] = {"type": "histogram", "x": list(values), "nbinsx": 20}
    if not (is_numeric := all(isinstance(value, float) for value in values)):
        counts = Counter(map(str, values))
        drawn = [text for text in dict.fromkeys([*possible, *counts]) if counts[text] or len(possible) <= _MOST_EMPTY]
        names = distinct_labels(drawn, 24)
        # Plotly's own histogram trims the empty bins at both ends.
        bars = {"type": "bar", "x": [for_plotly(names[text]) for text in drawn], "y": [counts[text] for text in drawn]}
    xaxis = {"title": {"text": for_plotly(title)}, "type": "linear" if is_numeric else "category"}
    yaxis = {"title": {"text": "rows"}} | ({"dtick": 1} if max(bars.get("y", [len(values)])) <= _FEW_ROWS else {})
    layout = {"height": 230, "bargap": 0.06, "xaxis": xaxis, "yaxis": yaxis}
    return {"data": [{"marker": {"color": BLUE}, **bars}], "layout": layout}
