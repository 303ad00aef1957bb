"""Split someone else's output into a model's tokens, and walk them through the constraint."""

import codecs
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from playground.constraints.constraint import Constraint
from playground.constraints.schema.position import JsonPosition
from playground.decoding.menu import Cursor
from playground.decoding.reasons import blocked_because
from playground.models.vocabulary import Vocabulary
from playground.results.explanation import ExplainedToken

_MOST_TOKENS = 2_000


def explained_tokens(text: str, constraint: Constraint, vocabulary: Vocabulary, sound: int) -> Iterator[ExplainedToken]:
    """The first `sound` characters are known to be right. White space that JSON allows is passed over."""
    cursor, decoder = Cursor.start(constraint, 0, vocabulary), codecs.getincrementaldecoder("utf-8")()
    has_left, offset = False, 0
    for token in vocabulary.spell(text.encode())[:_MOST_TOKENS]:
        data, guide = vocabulary.tokens[token], cursor.guide
        explained = ExplainedToken(token, decoder.decode(data), vocabulary.piece(token), None)
        offset += len(explained.text)
        if has_left:
            yield explained
            continue
        allowed, state = int(np.count_nonzero(guide.allowed())), guide.state
        content = _without_layout(data, cursor.position) if cursor.position else data
        has_left = guide.read(content).accepted < len(content)
        reason = blocked_because(content, guide, cursor.written, cursor.subject) if has_left else None
        characters = (
            _without_layout(explained.text.encode(), cursor.position).decode() if cursor.position else explained.text
        )
        path = tuple(constraint.automaton.walk(characters, state or 0)) if constraint.automaton else ()
        if not has_left:
            cursor.skip(content)
        is_wrongly_blamed = has_left and offset <= sound
        yield explained if is_wrongly_blamed else replace(explained, allowed=allowed, path=path, reason=reason)


def _without_layout(data: bytes, position: JsonPosition) -> bytes:
    kept = b""
    for byte in (data[offset : offset + 1] for offset in range(len(data))):
        if position.mode in ("in_key", "in_string") or byte not in b" \t\r\n":
            kept += byte
        try:
            position = position.after(byte)
        except ValueError:  # no longer JSON, which the guide is about to say
            return data
    return kept
