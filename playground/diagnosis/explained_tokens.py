"""Split someone else's output into a model's tokens, and walk them through the constraint."""

import codecs
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from playground.constraints.constraint import Constraint
from playground.constraints.kinds import start_cursor
from playground.models.vocabulary import Vocabulary
from playground.results.explanation import ExplainedToken

_MOST_TOKENS = 2_000


def explained_tokens(text: str, constraint: Constraint, vocabulary: Vocabulary, sound: int) -> Iterator[ExplainedToken]:
    """The first `sound` characters are known to be right. White space that JSON allows is passed over."""
    cursor, decoder = start_cursor(constraint, vocabulary, True), codecs.getincrementaldecoder("utf-8")()
    has_left, offset = False, 0
    for token in vocabulary.spell(b" " * bool(vocabulary.opening and text) + text.encode())[:_MOST_TOKENS]:
        data, guide = (vocabulary if has_left else cursor).tokens[token], cursor.guide
        explained = ExplainedToken(token, decoder.decode(data), vocabulary.piece(token), None)
        offset += len(explained.text)
        if has_left:
            yield explained
            continue
        allowed, content = int(np.count_nonzero(cursor.allowed())), cursor.without_layout(data)
        path = guide.path(cursor.without_layout(explained.text.encode()).decode())
        reason = cursor.objection(content) if content else None
        if not (has_left := reason is not None):
            cursor.skip(content)
        is_wrongly_blamed = has_left and offset <= sound
        yield explained if is_wrongly_blamed else replace(explained, allowed=allowed, path=path, reason=reason)
