"""One text's place under a constraint: the engine's guide, and what has been written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from playground.constraints.charsets import visible
from playground.constraints.guide import Guide, Mask, Tokens

_QUOTED_CHARS = 16  # how much of the text so far an objection quotes
_CHARACTER_NAMES = {" ": "a space", "\n": "a newline", "\ufffd": "part of another character"}


@dataclass(frozen=True)
class Blocked:
    """A token that the model wanted and the guide refused."""

    head: bytes  # the whole text, up to the first byte that was refused
    rest: bytes  # the token from that byte on, less its layout; so it is empty if only white space was refused
    taken: bytes  # the token that was written in its place


@dataclass
class Cursor:
    """A guide, with the text that it has passed. A kind that knows more about its texts has a subclass."""

    guide: Guide
    vocabulary: Tokens
    noun: str | None  # what messages call the constraint; None for free text
    written: bytes = b""
    first_mask: Mask | None = None  # set until the first token, if the tokenizer drops that token's leading space

    @classmethod
    def start(cls, guide: Callable[[Tokens], Guide], vocabulary: Tokens, noun: str | None, drops_space: bool) -> Self:
        """`guide` makes a guide for a vocabulary. `drops_space` says that the next token is the first of a text."""
        opening = vocabulary.opening if drops_space else None
        first_mask = None
        if opening:  # a token such as ` yes` writes only `yes` here, so it is judged as `yes`
            writes_nothing = opening.ids < 0
            allowed_in_wider = guide(opening.wider).allowed()
            first_mask = allowed_in_wider[opening.ids] | writes_nothing
        return cls(guide(vocabulary), vocabulary, noun, first_mask=first_mask)

    @property
    def tokens(self) -> Sequence[bytes]:
        """What each token would write here."""
        opening = self.vocabulary.opening if self.first_mask is not None else None
        return opening.tokens if opening else self.vocabulary.tokens

    def allowed(self) -> Mask:
        return self.guide.allowed() if self.first_mask is None else self.first_mask

    def advance(self, token: int) -> None:
        data = self.tokens[token]
        if data == self.vocabulary.tokens[token]:
            self.guide.advance(token)
            self._note(data)
        else:  # the token lost its leading space
            self.skip(data)

    def skip(self, data: bytes) -> None:
        """Move past allowed text that is not one token."""
        self.guide.skip(data)
        self._note(data)

    def _note(self, data: bytes) -> None:
        """Record bytes that the guide has just moved past."""
        self.written += data
        self.first_mask = None

    def fork(self) -> Self:
        return replace(self, guide=self.guide.fork())

    @property
    def only_end_is_left(self) -> bool:
        return self.guide.is_complete and np.count_nonzero(self.guide.allowed()) == len(self.vocabulary.end_ids)

    @property
    def pointer(self) -> str | None:
        """The place in a document that the text has reached."""
        return None

    def likely_next(self, may_choose: bool = False) -> bytes:
        """A guess at the text to come, for a draft. With `may_choose` it may go past a real choice."""
        return self.guide.forced()

    def without_layout(self, data: bytes) -> bytes:
        """These next bytes, less any white space that means nothing."""
        return data

    def blocking(self, wanted: bytes, taken: bytes) -> Blocked | None:
        """Where the guide refuses the bytes that were wanted, or None if it allows them."""
        if self.guide.read(wanted).accepted == len(wanted):
            return None
        compact = self.without_layout(wanted)
        accepted = self.guide.read(compact).accepted
        return Blocked(self.written + compact[:accepted], compact[accepted:], taken)

    def objection(self, data: bytes) -> str | None:
        """Why these bytes can't come next, in words, or None if they can. Empty bytes stand for the end of the text.

        For example: "after `555` the pattern needs `-`, and this has a space".
        """
        reading = self.guide.read(data)
        is_allowed = reading.accepted == len(data) if data else reading.complete
        if is_allowed:
            return None
        recent = self.written[-4 * _QUOTED_CHARS :]  # a character has up to four bytes
        place = _place_after(recent + data[: reading.accepted])
        needs = f"{place} the {self.noun or 'text'} needs {reading.expected}"
        if not data:
            return f"{needs}, so the text can't end yet"
        found = _character_at(data, reading.accepted)
        name = _CHARACTER_NAMES.get(found, f"`{_shown(found)}`")
        return f"{needs}, and this has {name}"


def _place_after(data: bytes) -> str:
    text = data.decode(errors="ignore")
    if not text:
        return "at the start"
    ellipsis = "…" if len(text) > _QUOTED_CHARS else ""
    return f"after `{ellipsis}{_shown(text[-_QUOTED_CHARS:])}`"


def _character_at(data: bytes, offset: int) -> str:
    """The character that this byte is part of, or U+FFFD if the data holds only some of it."""
    while offset > 0 and data[offset] & 0xC0 == 0x80:  # in UTF-8, 10xxxxxx continues a character
        offset -= 1
    return data[offset:].decode(errors="replace")[0]


def _shown(text: str) -> str:
    """The text made fit to stand between backticks."""
    return visible(text).replace("`", "ˋ")
