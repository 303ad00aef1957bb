"""A cursor that also knows where in a JSON document the text has got to."""

from dataclasses import dataclass, field

from playground.constraints.cursor import Cursor
from playground.constraints.schema.position import JsonPosition

_LONGEST_GUESS = 160


@dataclass
class JsonCursor(Cursor):
    position: JsonPosition = field(default_factory=JsonPosition)

    def _note(self, data: bytes) -> None:
        super()._note(data)
        self.position = self.position.after(data)

    @property
    def pointer(self) -> str:
        return self.position.pointer

    def likely_next(self) -> bytes:
        text = self.guide.forced()
        while len(text) < _LONGEST_GUESS and (more := self._past_optional_space(text)):
            text += more
            text += self.guide.forced(text)
        return text

    def _past_optional_space(self, text: bytes) -> bytes:
        """Between the parts of a document: a space if the model would likely write one, and the mark after it."""
        written = self.written
        last = (written[-1:] + text)[-1:]
        if self.position.after(text).in_quotes or last in b" 0123456789":
            return b""
        following = self.guide.forced(text + b" ")[:1]
        if last in b",:":
            spaced = written.count(last + b" ") >= written.count(last + b'"')
        elif last == b"{" and not text:
            # A model that wanted no space would have picked the token that holds both marks.
            spaced = len(self.vocabulary.spell(last + following)) == 1
        elif last == b"{" and not written:
            return b""  # nothing shows its habits yet
        else:
            spaced = (last == b"{" or following == b"}") and written.startswith(b"{ ")
        if self.guide.read(text + b" ").accepted == len(text):  # no space is allowed, so all that is forced is known
            return b""
        return (b" " if spaced else b"") + following

    def without_layout(self, data: bytes) -> bytes:
        kept, position = b"", self.position
        for byte in (data[offset : offset + 1] for offset in range(len(data))):
            if position.in_quotes or byte not in b" \t\r\n":
                kept += byte
            try:
                position = position.after(byte)
            except ValueError:  # no longer JSON, which the guide is about to say
                return data
        return kept
