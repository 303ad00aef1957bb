"""Pictures that need no script and no style sheet: for GitHub, an untrusted notebook and slides."""

import base64
import html
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from playground.constraints.charsets import visible
from playground.results.explanation import Explanation
from playground.results.trace import Trace
from playground.views.charts import ORANGE
from playground.views.text import columns, shown

_WIDTH, _LINE, _CHARACTER_WIDTH, _GAP = 720, 26, 8.5, 10
_MOST_TOKENS = 2_000
_LINE_CHARS = 96


class _Token(NamedTuple):
    text: str
    shade: float = 0
    is_dashed: bool = False
    is_underlined: bool = False
    starts_line: bool = False


def svg(label: str, width: float, height: float, body: str) -> str:
    """On white, so that it can be read on a dark page too."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{html.escape(label)}" width="{width:.0f}" '
        f'height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}" font-family="sans-serif" font-size="14">'
        f'<rect width="100%" height="100%" fill="#fff"/>{body}</svg>'
    )


def stacked(label: str, pictures: Iterable[str]) -> str:
    parts, top, widest = [], _GAP / 2, 0.0
    for picture in filter(None, pictures):
        width, height = (float(re.findall(rf' {name}="([\d.]+)"', picture)[0]) for name in ("width", "height"))
        parts.append(f'<g transform="translate({_GAP},{top:.0f})">{picture}</g>')
        top, widest = top + height + _GAP, max(widest, width)
    return svg(label, widest + 2 * _GAP, top, "".join(parts))


def words(paragraphs: Iterable[str]) -> str:
    lines = [line for text in paragraphs for line in textwrap.wrap(visible(" ".join(text.split())), _LINE_CHARS)]
    body = (f'<text y="{16 + 20 * n}" fill="#223">{html.escape(line)}</text>' for n, line in enumerate(lines))
    return svg("Findings", _WIDTH, 20 * len(lines) + 2, "".join(body)) if lines else ""


def as_image(picture: str, label: str = "") -> str:
    """An `img` is the one way to a picture that survives where HTML is sanitised."""
    data = base64.b64encode(picture.encode()).decode()
    return f'<img src="data:image/svg+xml;base64,{data}" alt="{html.escape(label)}">'


def trace_ribbon(trace: Trace) -> str:
    tokens = [
        _Token(
            step.piece,
            0 if step.kind == "injected" else 1 - step.allowed_mass,
            step.kind == "injected",
            step.kind == "forced",
            index > 0 and step.round != trace.steps[index - 1].round,
        )
        for index, step in enumerate(trace.steps)
    ]
    return _ribbon(tokens, "Darker: the mask pushed harder. Underlined: forced. Dashed: injected.")


def explanation_ribbon(explanation: Explanation) -> str:
    """With no tokenizer there are no tokens, so the text is cut into words, and at the fault."""
    at = len(explanation.text) if explanation.position is None else explanation.position
    parts = [(explanation.text[:at], 0), (explanation.text[at:], 1)]
    tokens = [
        _Token(word, shade) for text, shade in parts for word in re.findall(r"\s?\S{1,24}|\s{1,24}", text[:20_000])
    ]
    key = f"Shaded: from {'the answer' if explanation.verdict == 'wrapped' else 'the fault'} on."
    return _ribbon(tokens[:200], key if at < len(explanation.text) else "", len(tokens))


def _ribbon(tokens: Sequence[_Token], key: str, total: int | None = None) -> str:
    parts, x, y = [], 1.0, 2
    for token in tokens[:_MOST_TOKENS]:
        width = round(_CHARACTER_WIDTH * columns(text := shown(token.text, 60))) + 8
        if token.starts_line or x + width > _WIDTH:
            x, y = 1, y + _LINE
        fill = f'fill="{ORANGE}" fill-opacity="{0.7 * max(0, token.shade):.2f}"'
        stroke = 'stroke="#0072b2" stroke-dasharray="4 2"' if token.is_dashed else 'stroke="#b5bcc8"'
        parts += [
            f'<rect x="{x}" y="{y}" width="{width}" height="21" rx="4" {fill} {stroke}/>',
            f'<text x="{x + 4}" y="{y + 15}" font-family="monospace" fill="#223">{html.escape(text)}</text>',
            f'<path d="M{x + 3},{y + 19}h{width - 6}" stroke="#223"/>' * token.is_underlined,
        ]
        x += width + 3
    if hidden := (total or len(tokens)) - len(tokens[:_MOST_TOKENS]):
        key += f" {hidden:,} more are not drawn."
    parts.append(f'<text y="{y + _LINE + 12}" font-size="12" fill="#667">{key}</text>')
    return svg("Tokens", _WIDTH, y + _LINE + 18, "".join(parts))
