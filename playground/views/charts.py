"""Plotly figures, as plain data. The view adds the colours that depend on light or dark mode."""

from collections.abc import Sequence
from typing import Any

from playground.results.scores import Scores
from playground.views.text import for_plotly, percent, shown

Figure = dict[str, Any]

MOST_BARS = 25
MOST_LINES = 6
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE = "#0072b2", "#e69f00"
_LINE_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star")
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}


def allowed_figure() -> Figure:
    """Without its points, which the view adds as the steps arrive."""
    count = {
        "name": "allowed tokens",
        "line": {"color": BLUE, "shape": "hvh"},
        "hovertemplate": "%{y:,} allowed<extra></extra>",
    }
    mass = {
        "name": "allowed mass",
        "yaxis": "y2",
        "line": {"color": ORANGE, "dash": "dot", "width": 1.5},
        "marker": {"symbol": "diamond"},
        "hovertemplate": "%{y:.1%} of the probability<extra></extra>",
    }
    layout = {
        "hovermode": "x",
        "legend": _LEGEND,
        "xaxis": {"title": {"text": "step", "standoff": 4}, "showgrid": False},
        "yaxis": {
            "type": "log",
            "range": [-0.25, 5.5],
            "tickvals": [1, 10, 100, 1e3, 1e4, 1e5],
            "ticktext": ["1", "10", "100", "1k", "10k", "100k"],
        },
        "yaxis2": {
            "overlaying": "y",
            "side": "right",
            "range": [-0.05, 1.1],
            "tickvals": [0, 0.5, 1],
            "tickformat": ".0%",
            "showgrid": False,
        },
    }
    return {"data": [count, mass], "layout": layout}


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

    ticks = {"tickvals": list(range(len(options))), "ticktext": [for_plotly(shown(o.choice, 27)) for o in options]}
    top = max(max(option.prob, option.masked_prob) for option in options)
    layout = {
        "height": 74 + 34 * len(options),
        "legend": _LEGEND,
        "xaxis": {"range": [0, min(1.15, top * 1.2)], "tickformat": ".0%"},
        "yaxis": {"range": [len(options) - 0.5, -0.5], "showgrid": False, "ticklabelstandoff": 6, **ticks},
    }
    hatched = {"color": ORANGE, "pattern": {"shape": "/", "fgcolor": "#fff", "bgcolor": ORANGE, "solidity": 0.2}}
    data = [
        bars("prob", [option.prob for option in options], {"color": BLUE}),
        bars("masked_prob", [option.masked_prob for option in options], hatched),
    ]
    return {"data": data, "layout": layout}


def probe_figure(probes: Sequence[tuple[int, Scores]]) -> Figure:
    """Each option's probability after each round, with a mark wherever the leading answer changes."""
    rounds = [number + 1 for number, _ in probes]
    series = {o.choice: [scores.options[i].prob for _, scores in probes] for i, o in enumerate(probes[0][1].options)}
    leading = sorted(series, key=lambda choice: -max(series[choice]))[:MOST_LINES]
    data: list[dict[str, Any]] = []
    for choice, colour, symbol in zip(leading, _LINE_COLOURS, _SYMBOLS, strict=False):
        style = {"mode": "lines+markers", "line": {"color": colour}, "marker": {"symbol": symbol, "size": 9}}
        data.append({"name": for_plotly(shown(choice, 24)), "x": rounds, "y": series[choice], **style})
    grey_bars = {"type": "bar", "width": 0.25, "marker": {"color": "rgba(128,128,128,0.3)"}}
    data.append({"name": "coverage", "x": rounds, "y": [scores.coverage for _, scores in probes], **grey_bars})
    changes = []
    for index, (number, after) in enumerate(probes):
        if index and after.best != probes[index - 1][1].best:
            text = f"now {for_plotly(shown(after.best, 24))} leads"
            changes.append({"x": number + 1, "y": series[after.best][index], "text": text, "ay": -30, "ax": 0})
    layout = {
        "height": 260,
        "hovermode": "x",
        "legend": _LEGEND,
        "annotations": changes,
        "xaxis": {"title": {"text": "after round", "standoff": 4}, "dtick": 1, "showgrid": False},
        "yaxis": {"range": [-0.03, 1.2], "tickvals": [0, 0.5, 1], "tickformat": ".0%", "hoverformat": ".1%"},
    }
    return {"data": data, "layout": layout}


def histogram_figure(values: Sequence[float] | Sequence[str], title: str) -> Figure:
    is_numeric = all(isinstance(value, float) for value in values)
    labels = list(values) if is_numeric else [for_plotly(shown(str(value), 24)) for value in values]
    scale = {"type": "linear"} if is_numeric else {"type": "category", "categoryorder": "category ascending"}
    axes = {"xaxis": {"title": {"text": for_plotly(title)}, **scale}, "yaxis": {"title": {"text": "rows"}}}
    bars = {"type": "histogram", "x": labels, "marker": {"color": BLUE}, **({"nbinsx": 20} if is_numeric else {})}
    return {"data": [bars], "layout": {"height": 230, "bargap": 0.06, **axes}}
