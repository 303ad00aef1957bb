"""Guess the text that comes next under a constraint, so that it can be fed ahead. A wrong guess costs only time."""

import contextlib

from playground.decoding.menu import Cursor
from playground.errors import PlaygroundError
from playground.models.vocabulary import Vocabulary

_LONGEST = 160


def draft_tokens(cursor: Cursor, vocabulary: Vocabulary) -> list[int]:
    text = cursor.guide.forced()
    while len(text) < _LONGEST and (more := _past_optional_space(cursor, text, vocabulary)):
        text += more
        text += cursor.guide.forced(text)
    with contextlib.suppress(PlaygroundError):  # forced text that the model has no tokens for
        return vocabulary.spell(text) if text else []
    return []


def _past_optional_space(cursor: Cursor, text: bytes, vocabulary: Vocabulary) -> bytes:
    """Between the parts of a JSON document: a space if the model would likely write one, and the mark after it."""
    last = (cursor.written[-1:] + text)[-1:]
    if not cursor.position or cursor.position.after(text).mode in ("in_key", "in_string") or last in b" 0123456789":
        return b""
    following = cursor.guide.forced(text + b" ")[:1]
    if last in b",:":
        spaced = cursor.written.count(last + b" ") >= cursor.written.count(last + b'"')
    elif last == b"{" and not text:
        # A model that wanted no space would have picked the token that holds both marks.
        spaced = len(vocabulary.spell(last + following)) == 1
    elif last == b"{" and not cursor.written:
        return b""  # nothing shows its habits yet
    else:
        spaced = (last == b"{" or following == b"}") and cursor.written.startswith(b"{ ")
    return (b" " if spaced else b"") + following
