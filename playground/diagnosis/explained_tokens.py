"""Walk someone else's output through the constraint a token at a time: a model's tokens, or a server's."""

import codecs
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from playground.constraints.constraint import Constraint
from playground.constraints.cursor import Cursor
from playground.constraints.kinds import start_cursor
from playground.models.vocabulary import Vocabulary
from playground.results.explanation import ExplainedToken

_MOST_TOKENS = 2_000
_MOST_RIVALS = 8


class _Walk:
    """The first `sound` characters are known to be right. White space that JSON allows is passed over."""

    def __init__(self, cursor: Cursor, sound: int) -> None:
        self.cursor, self.sound, self.has_left, self.offset = cursor, sound, False, 0
        self.decoder = codecs.getincrementaldecoder("utf-8")("ignore")

    def past(self, token: int, data: bytes, piece: str, is_counted: bool) -> ExplainedToken:
        cursor, explained = self.cursor, ExplainedToken(token, self.decoder.decode(data), piece, None)
        self.offset += len(explained.text)
        if self.has_left:
            return explained
        allowed, content = int(np.count_nonzero(cursor.allowed())) if is_counted else None, cursor.without_layout(data)
        path = cursor.guide.path(cursor.without_layout(explained.text.encode()).decode())
        reason = cursor.objection(content) if content else None
        self.has_left = reason is not None
        if not self.has_left:
            cursor.skip(content)
        is_wrongly_blamed = self.has_left and self.offset <= self.sound
        return explained if is_wrongly_blamed else replace(explained, allowed=allowed, path=path, reason=reason)


def explained_tokens(text: str, constraint: Constraint, vocabulary: Vocabulary, sound: int) -> Iterator[ExplainedToken]:
    walk = _Walk(start_cursor(constraint, vocabulary, True), sound)
    for token in vocabulary.spell(b" " * bool(vocabulary.opening and text) + text.encode())[:_MOST_TOKENS]:
        data = (vocabulary if walk.has_left else walk.cursor).tokens[token]
        yield walk.past(token, data, vocabulary.piece(token), is_counted=True)


def servers_tokens(logprobs: list[Any], constraint: Constraint, text: str, sound: int) -> Iterator[ExplainedToken]:
    """They can hold more than the reply's text, such as a code fence that the server took off. Those are not judged."""
    pieces = [(bytes_of(entry), entry) for entry in logprobs[:_MOST_TOKENS]]
    walk = _Walk(start_cursor(constraint, _single_bytes()), sound) if pieces else None
    start = max(0, b"".join(data for data, _ in pieces).find(text.encode()[:200]))
    end = start + len(text.encode())
    for data, entry in pieces if walk else ():
        assert walk
        piece = data.decode(errors="backslashreplace") or "(end)"
        if start > 0 or end <= 0:
            token = ExplainedToken(-1, "", piece, None)
            walk.past(-1, data[start:end] if end > 0 else b"", piece, is_counted=False)
        else:
            token = walk.past(-1, data[:end], piece, is_counted=False)
        start, end = max(0, start - len(data)), end - len(data)
        rivals = [(bytes_of(rival).decode(errors="backslashreplace"), prob_of(rival)) for rival in rivals_of(entry)]
        yield replace(token, prob=prob_of(entry), rivals=tuple(rivals[:_MOST_RIVALS]))


def bytes_of(entry: dict[str, Any]) -> bytes:
    listed = entry.get("bytes")
    if isinstance(listed, list) and all(type(byte) is int and 0 <= byte < 256 for byte in listed):
        return bytes(listed)
    return str(entry.get("token", "")).encode(errors="replace")


def prob_of(entry: dict[str, Any]) -> float:
    logprob = entry.get("logprob")
    return math.exp(logprob) if isinstance(logprob, int | float) and -1_000 < logprob <= 0 else 0.0


def rivals_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
    listed = entry.get("top_logprobs")
    return [rival for rival in listed if isinstance(rival, dict)] if isinstance(listed, list) else []


@cache
def _single_bytes() -> Vocabulary:
    return Vocabulary(
        (*(bytes([byte]) for byte in range(256)), b""), (256,), {256: "end"}, lambda text: list(text.encode())
    )
