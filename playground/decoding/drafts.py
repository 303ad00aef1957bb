"""Guess the text that comes next under a constraint, so that it can be fed ahead. A wrong guess costs only time."""

import contextlib

from playground.decoding.writer import Cursor
from playground.errors import PlaygroundError
from playground.models.vocabulary import Vocabulary

_LONGEST = 160
_USUALLY_SPACED = b",:"


def draft_tokens(cursor: Cursor, vocabulary: Vocabulary) -> list[int]:
    text = cursor.guide.forced()
    while cursor.position and len(text) < _LONGEST and (more := _past_optional_space(cursor, text)):
        text += more
        text += cursor.guide.forced(text)
    with contextlib.suppress(PlaygroundError):  # forced text that the model has no tokens for
        return vocabulary.spell(text) if text else []
    return []


def _past_optional_space(cursor: Cursor, text: bytes) -> bytes:
    """Between the parts of a JSON document, take the space or leave it as the model has done so far."""
    last = (cursor.written[-1:] + text)[-1:]
    if not cursor.position or cursor.position.after(text).mode in ("in_key", "in_string") or last.isdigit():
        return b""
    if not (following := cursor.guide.forced(text + b" ")[:1]) and last not in _USUALLY_SPACED:
        return b""
    spaced, tight = (cursor.written.count(last + after) for after in (b" ", b'"'))
    wants_space = spaced > tight or (spaced == tight and last in _USUALLY_SPACED)
    return b" " * wants_space + following if last != b" " else b""
