"""Users' text, made safe and visible."""

import html
import json
import unicodedata
from typing import Any

from playground.constraints.charsets import visible


def shown(text: str, longest: int | None = None) -> str:
    """Plain text with spaces and control characters made visible, and its middle cut if it is too long."""
    text = visible(text.replace(" ", "␣").replace("\n", "↵"))
    if longest is None or len(text) <= longest:
        return text
    return text[: longest * 2 // 3] + "…" + text[-(longest // 3 - 1) :]


def columns(text: str) -> int:
    """How wide the text is in a monospaced font."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def percent(prob: float) -> str:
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
    return html.escape(text, quote=False).replace("$", "&#36;")


def for_script(data: Any) -> str:
    """One line of JSON that can't close the script element that holds it."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
