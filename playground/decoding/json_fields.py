"""Probability fields while decoding: notice that one begins, score it, and put the result in the value."""

import json
from dataclasses import dataclass
from typing import Any

from playground.constraints.schema.fields import Field, option_label
from playground.constraints.schema.subschemas import pointer_to
from playground.decoding.choices import score_tree
from playground.decoding.ends import CLOSING_QUOTE, DELIMITERS, json_ending
from playground.decoding.option_tree import Spelling
from playground.decoding.writer import Cursor, Writer
from playground.results.scores import Scores


@dataclass(frozen=True)
class ScoredField:
    """`best_tokens` write the best option up to its end mark, which the model then picks in its own spelling.

    They take the place of the token that began the value, or follow it if it went no further than the opening quote.
    """

    path: tuple[str | int, ...]
    field: Field
    scores: Scores
    best_tokens: list[int]
    keeps_pick: bool

    @property
    def pointer(self) -> str:
        return pointer_to("", *self.path)


def find_field(writer: Writer, cursor: Cursor, token: int) -> ScoredField | None:
    """Score the field whose value this token would begin. By then the model has chosen to write one."""
    fields = cursor.constraint and cursor.constraint.fields
    if not fields or (position := cursor.position) is None:
        return None
    data = writer.vocabulary.tokens[token]
    for offset, byte in enumerate(data):
        for field in fields.at(position.path) if position.starts_value(byte) else ():
            lead, written = data[:offset], [(option, _json(option)) for option in field.options]
            options = [o for o, text in written if cursor.guide.read(lead + text).accepted == len(lead + text)]
            if any(_json(option)[0] == byte for option in options):
                return _score(writer, token, position.path, lead, Field(field.result, tuple(options)))
        position = position.after(data[offset : offset + 1])
    return None


def _json(option: Any) -> bytes:
    return json.dumps(option, ensure_ascii=False).encode()


def _score(writer: Writer, token: int, path: tuple[str | int, ...], lead: bytes, field: Field) -> ScoredField:
    vocabulary = writer.vocabulary
    quoted = json_ending(vocabulary, CLOSING_QUOTE, may_stop=False)
    bare = json_ending(vocabulary, DELIMITERS, may_stop=not path)
    # When all options are strings, the opening quote is given and not scored.
    opening = b'"' * all(isinstance(option, str) for option in field.options)
    texts = {option_label(o): _json(o).removesuffix(b'"').removeprefix(opening) for o in field.options}
    spellings = [
        Spelling(option_label(o), texts[option_label(o)].decode(), quoted if isinstance(o, str) else bare)
        for o in field.options
    ]
    scores = score_tree(
        writer.model, writer.tape.context.fork(), writer.transcript(lead + opening), spellings, "delimiter"
    )
    keeps_pick = vocabulary.tokens[token] == lead + opening
    return ScoredField(
        path, field, scores, vocabulary.spell((lead + opening) * (not keeps_pick) + texts[scores.best]), keeps_pick
    )


def with_distributions(value: Any, fields: list[ScoredField]) -> Any:
    """The parsed document, with each probability field's distribution or mean in place of the option written."""
    root = [value]
    for scored in fields:
        if scored.field.result == "option":
            continue
        parent: Any = root
        *above, last = (0, *scored.path)
        for key in above:
            parent = parent[key]
        pairs = zip(scored.scores.options, scored.field.options, strict=True)
        ranked = [
            {"prob": score.prob, "choice": option} for score, option in sorted(pairs, key=lambda p: -p[0].logprob)
        ]
        parent[last] = scored.scores.expected_value if scored.field.result == "mean" else ranked
    return root[0]
