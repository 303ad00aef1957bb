"""A comparison as one figure, a table of its variants, and the rows on which they disagree."""

from typing import Any

from playground.results.comparison import Comparison, VariantResult
from playground.views.charts import BLUE, GREY, HATCHED, LEGEND, Figure, whiskers
from playground.views.sheet import Sheet, picture, sheet, table
from playground.views.text import distinct_labels, excerpt, for_plotly, percent

_MOST_ROWS = 100
_MOST_PAIRS = 10
_VARIANT_HEIGHT, _PAIR_HEIGHT, _BETWEEN = 66, 30, 70


def comparison_figure(comparison: Comparison) -> Figure:
    """Above, each variant's accuracy beside what could mislead about it. Below, each pair's difference or agreement."""
    variants, pairs = list(comparison.variants.values()), comparison.pairs[:_MOST_PAIRS]
    names = {name: for_plotly(label) for name, label in distinct_labels(comparison.variants, 24).items()}
    names = {name: label.replace("␣", " ") for name, label in names.items()}

    def bars(name: str, values: list[float], marker: dict[str, Any], shift: float) -> dict[str, Any]:
        places = {"x": values, "y": [row + shift for row in range(len(values))], "width": 0.24, "marker": marker}
        return {"type": "bar", "orientation": "h", "name": name, "hovertemplate": "%{x:.1%}", **places}

    data = [
        bars("no answer", [variant.unreadable + variant.failed for variant in variants], HATCHED, 0),
        bars("cut off", [variant.cut_off for variant in variants], {"color": GREY}, 0.26),
    ]
    if accuracies := [variant.accuracy for variant in variants if variant.accuracy is not None]:
        data.insert(0, bars("accuracy", [found.value for found in accuracies], {"color": BLUE}, -0.26))
        data[0]["error_x"] = whiskers(accuracies)
    ticks = [f"<b>{names[v.name]}</b><br>{v.tokens:,.0f} tokens, {v.seconds:.2g} s<br>{_form(v)}" for v in variants]
    below = (_BETWEEN + _PAIR_HEIGHT * len(pairs)) * bool(pairs)
    height = _VARIANT_HEIGHT * len(variants) + below
    layout: dict[str, Any] = {
        "height": 90 + height,
        "barmode": "overlay",
        "legend": LEGEND,
        "xaxis": {"range": [0, 1.02], "tickformat": ".0%"},
        "yaxis": {"domain": [below / height, 1], **_rows(ticks)},
    }
    if pairs:
        estimates, has_labels = (
            [pair.agreement if pair.difference is None else pair.difference for pair in pairs],
            bool(comparison.labelled),
        )
        dots = {"mode": "markers", "marker": {"color": BLUE, "size": 10}, "error_x": whiskers(estimates)}
        axes = {"xaxis": "x2", "yaxis": "y2", "showlegend": False, "hovertemplate": "%{x:.1%}<extra></extra>"}
        data.append({"x": [found.value for found in estimates], "y": list(range(len(pairs))), **dots, **axes})
        reach = 1.1 * max(max(-found.low, found.high) for found in estimates)
        title = "difference in accuracy, paired by row" if has_labels else "rows with the same answer"
        scale = (
            {"range": [-reach, reach], "zeroline": True, "zerolinecolor": GREY} if has_labels else {"range": [0, 1.02]}
        )
        layout["xaxis2"] = {"anchor": "y2", "tickformat": ".0%", "title": {"text": title, "standoff": 4}, **scale}
        labels = [f"{names[pair.second]} {'−' if has_labels else 'and'} {names[pair.first]}" for pair in pairs]
        layout["yaxis2"] = {"anchor": "x2", "domain": [0, (below - _BETWEEN + 20) / height], **_rows(labels)}
    return {"data": data, "layout": layout}


def _form(variant: VariantResult) -> str:
    return f"{variant.valid:.0%} valid, push {variant.mask_push:.0%}"


def _rows(labels: list[str]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(labels))), "ticktext": labels, "ticklabelstandoff": 6}
    return {"range": [len(labels) - 0.5, -0.5], "showgrid": False, "zeroline": False, **ticks}


def comparison_sheet(comparison: Comparison) -> Sheet:
    key = (
        "Whiskers are 95% intervals. Push: the share of the model's probability that the mask removed, at a mean step."
    )
    key += f" Only the first {_MOST_PAIRS} pairs are drawn." * (len(comparison.pairs) > _MOST_PAIRS)
    header = ["variant", "accuracy", "valid", "cut off", "unreadable", "failed", "tokens", "seconds", "push"]
    rows = [
        [
            *(v.name, v.accuracy.as_percent() if v.accuracy is not None else "no labels"),
            *map(percent, (v.valid, v.cut_off, v.unreadable, v.failed)),
            *(f"{v.tokens:,.1f}", f"{v.seconds:.2f}", percent(v.mask_push)),
        ]
        for v in comparison.variants.values()
    ]
    panels = [
        picture("bars", "Comparison", key, figure=comparison_figure(comparison)),
        table("variants", "Variants", header, rows),
    ]
    if count := len(comparison.disagreeing):
        header = ["row", "fields", *["label"] * bool(comparison.labelled), *comparison.variants]
        rows = [_disagreement(comparison, row) for row in comparison.disagreeing[:_MOST_ROWS]]
        caption = "Rows count from 0." + f" These are the first {_MOST_ROWS}." * (count > _MOST_ROWS)
        panels.append(table("disagreements", f"Where the variants disagree ({count:,})", header, rows, caption))
    return sheet(comparison.summary(), panels, comparison.notes)


def _disagreement(comparison: Comparison, row: int) -> list[Any]:
    fields, label, answers = comparison._cells(row)
    runs = [
        {"text": excerpt(text, 60) or "no answer", "opens": {"row": row, "variant": name, "output": digest}}
        for name, (text, digest) in answers.items()
    ]
    return [row, excerpt(fields, 160), *[excerpt(label, 60)] * bool(comparison.labelled), *runs]
