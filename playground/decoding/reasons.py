"""Why a token was blocked, in words."""

from playground.constraints.charsets import visible
from playground.constraints.guide import Guide

_RECENT = 16


def blocked_because(data: bytes, guide: Guide, written: bytes, subject: str) -> str | None:
    """The guide's objection to these bytes after `written`, or None. No bytes stand for the end of the text."""
    reading = guide.read(data)
    before = (written[-4 * _RECENT :] + data[: reading.accepted]).decode(errors="ignore")
    place = f"after `{'…' * (len(before) > _RECENT)}{_shown(before[-_RECENT:])}`" if before else "at the start"
    if not data:
        return (
            None if reading.complete else f"{place} the {subject} needs {reading.expected}, so the text can't end yet"
        )
    if reading.accepted == len(data):
        return None
    start = reading.accepted
    while start and data[start] & 0xC0 == 0x80:  # back to the first byte of the character
        start -= 1
    found = data[start:].decode(errors="replace")[0]
    what = {" ": "a space", "\n": "a newline", "\ufffd": "part of another character"}.get(found, f"`{_shown(found)}`")
    return f"{place} the {subject} needs {reading.expected}, and this has {what}"


def _shown(text: str) -> str:
    return visible(text).replace("`", "ˋ")
