"""Probability fields while decoding: notice that one begins, score it, and put the result in the value."""

import json
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any, cast

from playground.constraints.schema.cursor import JsonCursor
from playground.constraints.schema.fields import Field, FieldMap, option_label
from playground.constraints.schema.subschemas import pointer_to
from playground.models.prompt import Prompt
from playground.models.protocol import Model
from playground.results.scores import Scores
from playground.scoring.option_tree import Spelling
from playground.scoring.scorer import OptionScorer
from playground.scoring.terminators import CLOSING_QUOTE, DELIMITERS, json_terminator

_NUMERIC = b"-0123456789"
# Values that no field is likely to list. A guide that takes one allows any string, or any number, at this place.
_UNLISTED = ("\ue000", 987654321987, 0.123456789)


@dataclass(frozen=True)
class ScoredField:
    path: tuple[str | int, ...]
    field: Field
    scores: Scores

    @property
    def pointer(self) -> str:
        return pointer_to("", *self.path)


@dataclass(frozen=True)
class BegunField:
    """`given` is the text from the cursor up to the options, and `texts` holds each option up to its end mark."""

    path: tuple[str | int, ...]
    field: Field
    given: bytes
    texts: dict[str, bytes]

    def scorer(self, model: Model, prompt: Prompt) -> OptionScorer:
        quoted = json_terminator(model.vocabulary, CLOSING_QUOTE, may_stop=False)
        bare = json_terminator(model.vocabulary, DELIMITERS, may_stop=not self.path)
        terminators = {option_label(o): quoted if isinstance(o, str) else bare for o in self.field.options}
        spellings = [Spelling(label, text.decode(), terminators[label]) for label, text in self.texts.items()]
        return OptionScorer(model, prompt, spellings, "delimiter")


def field_begun(fields: FieldMap, cursor: JsonCursor, token: int) -> BegunField | None:
    """The field whose value this token would begin. By then the model has chosen to write one."""
    position, data = cursor.position, cursor.tokens[token]
    dropped = cursor.vocabulary.tokens[token].removesuffix(data)
    for offset, byte in enumerate(data):
        if position.starts_value(byte) and (field := _field_at(fields, position.path, cursor, data[: offset + 1])):
            # When all options are strings, the opening quote is given and not scored.
            opening = b'"' if all(isinstance(option, str) for option in field.options) else b""
            texts = {option_label(o): _json(o).removesuffix(b'"').removeprefix(opening) for o in field.options}
            return BegunField(position.path, field, dropped + data[:offset] + opening, texts)
        position = position.after(data[offset : offset + 1])
    return None


def _field_at(fields: FieldMap, path: tuple[str | int, ...], cursor: JsonCursor, begun: bytes) -> Field | None:
    """All the options that the guide allows here, unless the value begun could also be one that no field lists."""

    def is_allowed(value: Any) -> bool:
        text = begun[:-1] + _json(value)
        return cursor.guide.read(text).accepted == len(text)

    def is_of_kind_begun(value: Any) -> bool:
        return _json(value)[0] == begun[-1] or (_json(value)[0] in _NUMERIC and begun[-1] in _NUMERIC)

    here = fields.at(path)
    options = {option_label(o): o for field in here for o in field.options if is_allowed(o)}
    if not any(map(is_of_kind_begun, options.values())):
        return None
    rivals = [value for value in (*fields.listed_at(path), *_UNLISTED) if option_label(value) not in options]
    if any(is_of_kind_begun(value) and is_allowed(value) for value in rivals):
        return None
    results, figures = {field.result for field in here}, {field.figures for field in here}
    result = results.pop() if len(results) == 1 else "distribution"
    return Field(result, tuple(options.values()), figures.pop() if len(figures) == 1 else None)


def _json(option: Any) -> bytes:
    return json.dumps(option, ensure_ascii=False).encode()


def with_distributions(value: Any, fields: tuple[ScoredField, ...]) -> Any:
    """The parsed document, with each probability field's distribution or mean in place of the option written."""
    root = [value]
    # If a key is written twice, only its last value survives parsing.
    for scored in {field.path: field for field in fields}.values():
        *above, last = (0, *scored.path)
        try:
            parent = reduce(getitem, above, cast(Any, root))
            if scored.field.result == "option" or parent[last] not in scored.field.options:
                continue
        except (LookupError, TypeError):
            continue
        pairs = sorted(zip(scored.scores.options, scored.field.options, strict=True), key=lambda p: -p[0].logprob)
        ranked = [{"prob": scored.field.rounded(score.prob), "choice": option} for score, option in pairs]
        is_mean = scored.field.result == "mean"
        parent[last] = scored.field.rounded(scored.scores.expected_value) if is_mean else ranked
    return root[0]
