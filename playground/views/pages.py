"""The view as a whole page that works offline, and as a fragment for a notebook."""

import html
import uuid
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from playground.constraints.constraint import Constraint
from playground.results.explanation import Explanation
from playground.results.findings import scores_notes
from playground.results.scores import Scores
from playground.results.trace import ConstraintRecord, Trace
from playground.views.feed import Feed, explanation_messages, scores_data, trace_messages
from playground.views.feedback import diagnostics_html
from playground.views.text import for_script, prose, shown

_SCRIPTS = (
    "dom",
    "charts",
    "ribbon",
    "stage",
    "machine",
    "rules",
    "picture",
    "inspector",
    "steps_table",
    "scores_view",
    "sheet",
    "outcome",
    "trace_view",
)
_STYLES = ("base", "ribbon", "machine", "rules", "trace", "scores", "feedback")


def _asset(name: str) -> str:
    return files("playground.views").joinpath("assets", name).read_text(encoding="utf-8")


@cache
def view_script() -> str:
    """The view's files share one scope, and `playgroundView` is all that they add to the page."""
    body = "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return Template(_asset("scope.js")).substitute(body=body)


@cache
def view_style() -> str:
    return "\n".join(_asset(f"{name}.css") for name in _STYLES)


def plotly_script() -> str:
    return files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8")


def fragment(show: str, data: Any, without_scripts: str) -> str:
    """`without_scripts` is what stays where scripts don't run, as on GitHub."""
    parts = {"style": view_style(), "script": view_script(), "show": show, "data": for_script(data)}
    return Template(_asset("fragment.html")).substitute(parts, fallback=without_scripts, id=f"dp-{uuid.uuid4().hex}")


def page(title: str, body: str) -> str:
    return Template(_asset("page.html")).substitute(title=html.escape(title), plotly=plotly_script(), fragment=body)


def trace_fragment(trace: Trace) -> str:
    tags = {"sampled": "code", "forced": "u", "injected": "i"}
    ribbon = " ".join(f"<{tags[s.kind]}>{html.escape(shown(s.piece))}</{tags[s.kind]}>" for s in trace.steps)
    verdict = f"{trace.finish_reason}, {'valid' if trace.valid else 'not valid'}; <u>forced</u>, <i>injected</i>"
    return fragment("showTrace", trace_messages(trace), f"<p>{ribbon}</p><p>{verdict}</p>")


def trace_page(trace: Trace) -> str:
    return page("A run of the Decoding Playground", trace_fragment(trace))


def scores_fragment(scores: Scores) -> str:
    top = sorted(scores.options, key=lambda option: -option.prob)[:25]
    bars = {o.choice: [f"{'█' * round(20 * p)} {p:.1%}" for p in (o.prob, o.masked_prob)] for o in top}
    rows = [(html.escape(option.choice), *bars[option.choice]) for option in scores.options if option.choice in bars]
    notes = "".join(f"<p>{prose(note)}</p>" for note in [f"Coverage {scores.coverage:.1%}.", *scores_notes(scores)])
    return fragment("showScores", scores_data(scores), plain_table(("choice", "prob", "masked_prob"), rows) + notes)


def scores_page(scores: Scores) -> str:
    return page("Choice probabilities", scores_fragment(scores))


def plain_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ["".join(f"<th>{cell}</th>" for cell in header)]
    lines += ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def explanation_fragment(explanation: Explanation) -> str:
    return fragment("showTrace", explanation_messages(explanation), f"<p>{prose(str(explanation))}</p>")


def constraint_fragment(constraint: Constraint) -> str:
    notes = diagnostics_html(constraint.source, constraint.quick_diagnostics, with_fixes=False)
    messages = list(Feed([ConstraintRecord.of(constraint)]).start(preview=True, notes=notes))
    edges = constraint.automaton.to_dict()["edges"][:20] if constraint.automaton else []
    rows = [(source, f"<code>{html.escape(shown(label))}</code>", target) for source, target, label, _ in edges]
    names = ", ".join(f"<code>{html.escape(name)}</code>" for name in constraint.rules[:40])
    table = plain_table(("from", "on", "to"), rows) if rows else f"<p>Its rules: {names}.</p>"
    return fragment("showTrace", messages, f"<p>{prose(constraint.engine_note)}</p>{table}{notes}")
