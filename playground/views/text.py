"""Users' text, made safe and visible."""

import html
import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from playground.constraints.charsets import visible


def shown(text: str, longest: int | None = None) -> str:
    """Plain text with spaces and control characters made visible, and its middle cut if it is too long."""
    text = visible(text.replace(" ", "␣").replace("\n", "↵"))
    if longest is None or len(text) <= longest:
        return text
    return text[: longest * 2 // 3] + "…" + text[-(longest // 3 - 1) :]


def excerpt(text: str, longest: int) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 20 * longest].split())
    return visible(line if len(line) <= longest else line[: longest - 1] + "…")


def distinct_labels(texts: Iterable[str], longest: int) -> dict[str, str]:
    """A short label for each text. Texts that would look alike show where they differ, or failing that a number."""
    labels = {text: shown(text, longest) for text in texts}
    for alike in _alike(labels):
        for text in alike:
            parting = max(_shared_length(text, other) for other in alike if other != text)
            start = max(longest // 3, parting - longest // 4)
            rest = text[start : start + longest // 2 + 2]
            labels[text] = shown(f"{text[: longest // 3]}…{rest}{'…' * (start + len(rest) < len(text))}")
    for alike in _alike(labels):
        labels |= {text: f"{labels[text]} ({number})" for number, text in enumerate(alike, start=1)}
    return labels


def _shared_length(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _alike(labels: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for text, label in labels.items():
        groups[label].append(text)
    return [group for group in groups.values() if len(group) > 1]


def columns(text: str) -> int:
    """How wide the text is in a monospaced font."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def percent(prob: float) -> str:
    if 0.995 <= prob < 0.9995:
        return f"{prob:.1%}"
    if prob >= 0.0995 or prob == 0:
        return f"{prob:.0%}"
    return f"{prob:.1%}" if prob >= 0.001 else "<0.1%"


def prose(message: str) -> str:
    """HTML for a message in which backticks mark code."""
    parts = html.escape(message).split("`")
    if len(parts) % 2 == 0:
        return html.escape(message)
    return "".join(f"<code>{part}</code>" if index % 2 else part for index, part in enumerate(parts))


def for_plotly(text: str) -> str:
    """Plotly reads tags and entities in its labels, and a pair of dollar signs as mathematics."""
    label = html.escape(text, quote=False).replace("$", "&#36;")
    # A right-to-left label would draw the figures beside it into its own order.
    return f"\u2068{label}\u2069" if any(unicodedata.bidirectional(c) in ("R", "AL") for c in text) else label


def for_script(data: Any) -> str:
    """One line of JSON that can't close the script element that holds it."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
