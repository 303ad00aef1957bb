"""A request, an explanation and the engines' verdicts, as HTML for the view and as plain data."""

import html
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from playground.constraints.charsets import visible
from playground.constraints.stock.matchers import ENGINES
from playground.constraints.stock.portability import Portability
from playground.errors import Diagnostic
from playground.results.explanation import Explanation
from playground.views.text import prose

CAUSES = {
    "token_limit": "the token limit",
    "loop": "a loop",
    "not_enforced": "the constraint was not enforced",
    "applied_too_early": "the constraint was applied too early",
    "unparsed_reasoning": "the reasoning was not parsed",
    "unparsed_tool_call": "the tool call was not parsed",
    "stray_token": "a stray token",
}
AGREES_MEANS = "“Agrees” means only that the search found no difference. Each engine ran as shipped, with its defaults."
_MOST_PROBLEMS = 30
_MOST_EXAMPLES = 3
_LONGEST_EXAMPLE = 200


def debug_data(
    diagnostics: Iterable[Diagnostic], explanation: Explanation | None, engines: dict[str, Portability]
) -> dict[str, Any]:
    """For the HTTP API and `--json`."""
    explained = explanation and {name: value for name, value in asdict(explanation).items() if name != "constraint"}
    verdicts = {name: asdict(found) for name, found in engines.items()}
    return {"diagnostics": list(map(asdict, diagnostics)), "explanation": explained, "engines": verdicts}


def explanation_html(explanation: Explanation) -> str:
    """What follows its message: the cause, the remedy, every problem, and what is still open."""
    parts = []
    if not explanation.valid:
        cause = f"Cause: {CAUSES[explanation.cause]}." if explanation.cause else ""
        parts.append(f'<p class="dp-cause"><b>{cause}</b> {prose(explanation.remedy)}</p>')
    if len(problems := [f"{problem.message}." for problem in explanation.problems]) > 1:
        more = [f"And {len(problems) - _MOST_PROBLEMS:,} more."] * (len(problems) > _MOST_PROBLEMS)
        parts.append(_listed(f"All {len(problems):,} problems", [*problems[:_MOST_PROBLEMS], *more]))
    if explanation.alternatives:
        parts.append(_listed("The evidence leaves this open", list(explanation.alternatives)))
    return "".join([*parts, *(f"<p>{prose(note)}</p>" for note in explanation.notes)])


def _listed(title: str, sentences: list[str]) -> str:
    items = "".join(f"<li>{prose(sentence)}</li>" for sentence in sentences)
    return f'<p><b>{title}:</b></p><ul class="dp-findings">{items}</ul>'


def examples_of(found: Portability) -> list[tuple[str, str]]:
    named = [
        (verb, text)
        for verb, texts in (("loses", found.loses), ("leaks", found.leaks))
        for text in texts[:_MOST_EXAMPLES]
    ]
    return [(verb, visible(text[:_LONGEST_EXAMPLE]) + "…" * (len(text) > _LONGEST_EXAMPLE)) for verb, text in named]


def engines_html(verdicts: dict[str, Portability]) -> str:
    rows = []
    for engine, found in verdicts.items():
        examples = "".join(
            f"<li>{verb} <code>{html.escape(text) or '(the empty text)'}</code></li>"
            for verb, text in examples_of(found)
        )
        badge = f'<span class="dp-badge dp-{"good" if found.verdict == "agrees" else "bad"}">{found.verdict}</span>'
        name = f'<b>{ENGINES[engine][0]}</b> <span class="dp-muted">{html.escape(found.version or "")}</span>'
        policy = f'<p class="dp-muted">Its policy: {prose(" ".join(found.policies))}</p>' if found.policies else ""
        rows.append(
            f'<li data-engine="{engine}"><p>{name} {badge} {prose(found.message)}</p><ul>{examples}</ul>{policy}</li>'
        )
    return f'<ul class="dp-engine-list">{"".join(rows)}</ul><p class="dp-caption">{AGREES_MEANS}</p>'
