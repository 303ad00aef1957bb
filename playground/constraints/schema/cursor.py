"""A cursor that also knows where in a JSON document the text has got to."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from playground.constraints.cursor import Cursor
from playground.constraints.schema.position import JsonPosition
from playground.constraints.schema.subschemas import with_referenced

_LONGEST_GUESS = 160  # bytes
_MOST_KEYS_TRIED = 8

# For each key, those that the schema lists after it, as they are written. The first of an object come after "".
LaterKeys = dict[str | int, list[bytes]]


def later_keys_in(schema: Any) -> LaterKeys:
    later: LaterKeys = defaultdict(list)
    for _, node in with_referenced(schema):
        properties = node.get("properties")
        names = list(properties) if isinstance(properties, dict) else []
        written = [json.dumps(name, ensure_ascii=False).encode(errors="replace") for name in names]
        for number, before in enumerate(["", *names]):
            later[before] += written[number : number + _MOST_KEYS_TRIED]
    return later


@dataclass
class JsonCursor(Cursor):
    position: JsonPosition = field(default_factory=JsonPosition)
    later_keys: LaterKeys = field(default_factory=dict)

    def _note(self, data: bytes) -> None:
        super()._note(data)
        self.position = self.position.after(data)

    @property
    def pointer(self) -> str:
        return self.position.pointer

    def likely_next(self, may_choose: bool = False) -> bytes:
        """The guide forces nothing where a space is optional, so the guess goes on by the model's habits."""
        guess = self.guide.forced()
        while len(guess) < _LONGEST_GUESS:
            more = self._past_optional_space(guess)
            if not more and may_choose:
                more = self._rest_of_key(guess)
            if not more:
                break
            guess += more
            guess += self.guide.forced(guess)
        return guess

    def _rest_of_key(self, guess: bytes) -> bytes:
        """Where several keys may come, models tend to write the one that the schema lists next."""
        position = self.position.after(guess)
        if position.mode != "in_key":
            return b""
        begun = b'"' + position.key
        for key in self.later_keys.get(position.path[-1], [])[:_MOST_KEYS_TRIED]:
            rest = key[len(begun) :]
            if key.startswith(begun) and self.guide.read(guess + rest).accepted == len(guess + rest):
                return rest
        return b""

    def _past_optional_space(self, guess: bytes) -> bytes:
        """Between the parts of a document: a space if the model would likely write one, and the mark after it."""
        last = guess[-1:] if guess else self.written[-1:]
        if self.position.after(guess).in_quotes or last in b" 0123456789":
            return b""
        following = self.guide.forced(guess + b" ")[:1]
        if last in b",:":
            is_spaced = self.written.count(last + b" ") >= self.written.count(last + b'"')
        elif last == b"{" and not guess:
            # A model that wanted no space would have picked the token that holds both marks.
            is_spaced = len(self.vocabulary.spell(last + following)) == 1
        elif last == b"{" and not self.written:
            return b""  # nothing shows its habits yet
        else:
            is_beside_brace = last == b"{" or following == b"}"
            is_spaced = is_beside_brace and self.written.startswith(b"{ ")
        if self.guide.read(guess + b" ").accepted == len(guess):
            return b""  # no space is allowed, so all that is forced is in the guess already
        return b" " + following if is_spaced else following

    def without_layout(self, data: bytes) -> bytes:
        kept = b""
        position = self.position
        for offset in range(len(data)):
            byte = data[offset : offset + 1]
            if position.in_quotes or byte not in b" \t\r\n":
                kept += byte
            try:
                position = position.after(byte)
            except ValueError:  # no longer JSON, which the guide is about to say
                return data
        return kept
