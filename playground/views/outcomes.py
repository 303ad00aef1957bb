"""Outcomes as paired bars with their ranges, a tree and a table."""

from typing import Any

from playground.results.outcomes import Bounds, Outcome, Outcomes, as_range
from playground.views.charts import BLUE, GREY, HATCHED, LEGEND, Figure
from playground.views.sheet import Sheet, picture, sheet, table
from playground.views.still import words
from playground.views.text import distinct_labels, for_plotly, shown
from playground.views.tree_svg import branches_svg

_MOST_DRAWN = 10
_MOST_LISTED = 200
_UNSEEN = "any one not found"


def _belief(outcome: Outcome) -> Bounds:
    return outcome.prob_low, outcome.prob_high


def _masked(outcome: Outcome) -> Bounds:
    return outcome.masked_low, outcome.masked_high


def _leading(outcomes: Outcomes, count: int) -> list[Outcome]:
    """Those that lead by either measure, in the order of their higher low bound."""
    by_mask = sorted(outcomes.outputs, key=lambda outcome: -outcome.masked_low)
    ranked = dict.fromkeys(outcome for pair in zip(outcomes.outputs, by_mask, strict=True) for outcome in pair)
    return sorted(list(ranked)[:count], key=lambda outcome: -max(outcome.prob_low, outcome.masked_low))


def outcomes_figure(outcomes: Outcomes) -> Figure:
    """A bar is the low bound, and its whisker reaches the high one."""
    drawn = _leading(outcomes, _MOST_DRAWN)
    names = [for_plotly(name or "(empty)") for name in distinct_labels((o.text for o in drawn), 34).values()]
    if not outcomes.is_exhausted:
        drawn, names = [*drawn, outcomes.unseen], [*names, f"<i>{_UNSEEN}</i>"]
    data: list[dict[str, Any]] = []
    for name, measure, marker, shift in (("prob", _belief, {"color": BLUE}, -0.2), ("masked", _masked, HATCHED, 0.2)):
        bounds, rows = list(map(measure, drawn)), [row + shift for row in range(len(drawn))]
        whiskers = {"array": [high - low for low, high in bounds], "arrayminus": [0] * len(bounds), "symmetric": False}
        bars = {"type": "bar", "orientation": "h", "width": 0.38, "marker": marker, "hoverinfo": "skip"}
        data.append({"name": name, "x": [low for low, _ in bounds], "y": rows, **bars})
        data[-1]["error_x"] = {**whiskers, "color": GREY, "thickness": 1.5, "width": 3}
        labels = {"mode": "text", "textposition": "middle right", "cliponaxis": False, "hoverinfo": "skip"}
        texts = [f" {as_range(*pair)}" for pair in bounds]
        data.append({"x": [high for _, high in bounds], "y": rows, "text": texts, "showlegend": False, **labels})
    top = max((max(outcome.prob_high, outcome.masked_high) for outcome in drawn), default=1)
    ticks = {"tickvals": list(range(len(drawn))), "ticktext": names}
    scale = {"tickvals": [0, 0.25, 0.5, 0.75, 1]} if top > 0.6 else {}
    layout = {
        "height": 80 + 38 * len(drawn),
        "barmode": "overlay",
        "legend": LEGEND,
        "margin": {"l": 40, "r": 110, "t": 30, "b": 24},
        "xaxis": {"range": [0, top * 1.03], "tickformat": "~%", **scale},
        "yaxis": {"range": [len(drawn) - 0.5, -0.5], "showgrid": False, "ticklabelstandoff": 6, **ticks},
    }
    return {"data": data, "layout": layout}


def outcomes_svg(outcomes: Outcomes) -> str:
    """Each leading output's likeliest tokens under masking."""
    captions = {o.text: f"{as_range(*_belief(o))} → {as_range(*_masked(o))}" for o in _leading(outcomes, _MOST_DRAWN)}
    shares, likeliest = {-1: 1.0}, dict[str, tuple[float, int]]()
    for index, branch in enumerate(outcomes.tree):
        shares[index] = shares[branch.parent] * branch.masked_prob
        if branch.option is not None and branch.option in captions:
            likeliest[branch.option] = max(likeliest.get(branch.option, (0, index)), (shares[index], index))
    if not captions:
        return words(["No output has been found yet."])
    return branches_svg(outcomes.tree, {index for _, index in likeliest.values()}, captions, outcomes.best)


def outcomes_sheet(outcomes: Outcomes) -> Sheet:
    key = (
        "`prob`: what the model believes, given that it meets the constraint. `masked`: what masking gives at "
        "temperature 1. Each lies between the end of its bar and the end of its whisker."
    )
    panels = [picture("bars", "Likeliest outputs", key, figure=outcomes_figure(outcomes))]
    if outcomes.outputs:
        edges = "Each edge: its token, and the model's probability → its share under the mask. An output is drawn with "
        edges += "its likeliest tokens, and its figures add up all its spellings."
        panels.append(picture("choice-tree", "Choice tree", edges, tree=outcomes_svg(outcomes)))
        listed = _leading(outcomes, _MOST_LISTED)
        rows = [[shown(o.text, 400), as_range(*_belief(o)), as_range(*_masked(o))] for o in listed]
        more = f"{hidden:,} less likely outputs are left out." if (hidden := len(outcomes.outputs) - len(rows)) else ""
        panels.append(table("options", "Outputs", ["text", "prob", "masked"], rows, more))
    findings = outcomes.summary()[: -len(outcomes.notes) or None]
    return sheet(findings, panels, outcomes.notes, outcomes.prompt)
