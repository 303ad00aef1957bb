"""One of our Plotly figures as SVG, for where no script runs. Plotly would need a browser, so matplotlib draws."""

import html
import io
import re
import threading
import warnings
from typing import Any

from playground.views.charts import BLUE, GREY, Figure

_DRAWING = threading.Lock()  # matplotlib's settings are global
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "dp", "font.size": 12, "text.parse_math": False}
_WIDTH, _POINTS_PER_INCH = 720, 72


def chart_svg(figure: Figure) -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure as Canvas

    layout, text = figure["layout"], io.StringIO()
    # The reader's browser sets the text, so it doesn't matter which glyphs matplotlib's own font lacks.
    with _DRAWING, rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        canvas = Canvas((_WIDTH / _POINTS_PER_INCH, layout.get("height", 240) / _POINTS_PER_INCH), layout="constrained")
        rows = [name for name in ("", "2") if not name or f"yaxis{name}" in layout]
        domains = [layout.get(f"yaxis{row}", {}).get("domain", [0, 1]) for row in rows]
        panels = canvas.subplots(len(rows), squeeze=False, height_ratios=[top - low for low, top in domains])[:, 0]
        for row, axes in zip(rows, panels, strict=True):
            traces = [trace for trace in figure["data"] if trace.get("yaxis", "y") == f"y{row}"]
            for trace in traces:
                _draw(axes, trace, [other for other in traces if other.get("type") == "bar"])
            _scale(axes, "x", layout.get(f"xaxis{row}") or layout.get("xaxis", {}))
            if row != rows[-1] and "xaxis2" not in layout:
                axes.set(xlabel="", xticklabels=[])
            _scale(axes, "y", layout.get(f"yaxis{row}", {}))
            axes.spines[["top", "right"]].set_visible(False)
        for axes, note in zip(panels, (n for n in layout.get("annotations", ()) if "xref" in n), strict=False):
            axes.set_title(_plain(note["text"]), loc="left", fontsize=12)
        if "legend" in layout:
            canvas.legend(loc="outside upper left", ncols=4, frameon=False)
        canvas.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return re.sub(r'(width|height)="([\d.]+)pt"', r'\1="\2"', text.getvalue()[text.getvalue().index("<svg") :], count=2)


def _draw(axes: Any, trace: dict[str, Any], bars: list[dict[str, Any]]) -> None:
    x, y, marker = trace["x"], trace.get("y", ()), trace.get("marker", {})
    colour = marker.get("color") or trace.get("line", {}).get("color", BLUE)
    style = {"color": GREY if colour.startswith("rgba") else colour, "label": _plain(trace.get("name", ""))}
    if trace.get("type") == "histogram":
        axes.hist(x, trace["nbinsx"], color=colour)
    elif trace.get("type") == "bar" and any(isinstance(place, str) for place in x):
        axes.bar(list(map(_plain, x)), y, color=colour)
    elif trace.get("type") == "bar":
        width = trace.get("width", 0.8 / len(bars))
        y_or_x, draw = (y, axes.barh) if trace.get("orientation") == "h" else (x, axes.bar)
        shift = 0 if "width" in trace else (bars.index(trace) - (len(bars) - 1) / 2) * width
        hatch = {"hatch": "//", "edgecolor": "white", "linewidth": 0} if "pattern" in marker else {}
        drawn = draw([place + shift for place in y_or_x], x if draw == axes.barh else y, width, **style, **hatch)
        if "text" in trace:
            axes.bar_label(drawn, list(map(_plain, trace["text"])), padding=3, fontsize=11)
    elif mode := trace.get("mode", ""):
        line = ("" if "lines" not in mode else ":" if "dash" in trace.get("line", {}) else "-") + "o" * (
            "markers" in mode
        )
        if line:
            axes.plot(x, y, line, **style)
        for *point, label in zip(x, y, trace["text"], strict=True) if "text" in mode else ():
            axes.annotate(
                _plain(label), point, (5, 5 * bool(line)), textcoords="offset points", va="center", fontsize=11
            )
    for name in ("x", "y"):
        if error := trace.get(f"error_{name}"):
            reach = [[max(0, length) for length in error[side]] for side in ("arrayminus", "array")]
            axes.errorbar(x, y, **{f"{name}err": reach}, fmt="none", ecolor="#555", capsize=3)


def _scale(axes: Any, name: str, settings: dict[str, Any]) -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    axis, is_log = getattr(axes, f"{name}axis"), settings.get("type") == "log"
    if is_log:
        axes.set(**{f"{name}scale": "log"})
        axis.minorticks_off()
    if "%" in settings.get("tickformat", ""):
        axis.set_major_formatter(PercentFormatter(1))
    elif settings.get("dtick") == 1 or settings.get("tickformat") == "d":
        axis.set_major_locator(MaxNLocator(integer=True))
    if "tickvals" in settings:
        axis.set_ticks(settings["tickvals"], list(map(_plain, settings.get("ticktext", ()))) or None)
    if "range" in settings:
        axes.set(**{f"{name}lim": [10**end if is_log else end for end in settings["range"]]})
    if settings.get("zeroline"):
        axes.axvline(0, color=GREY, linewidth=1)
    axis.set_label_text(_plain(settings.get("title", {}).get("text", "")))


def _plain(label: str) -> str:
    return html.unescape(re.sub("</?[bi]>", "", label.replace("<br>", "\n")))
