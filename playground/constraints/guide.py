"""The guide: which tokens may come next. Each engine implements it, and decoding knows no more of an engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from playground.constraints import charsets
from playground.constraints.charsets import CharSet

Mask = NDArray[np.bool_]

_MOST_LISTED = 3
_NAMES = {r"\d": "a digit", "[0-9]": "a digit", r"\s": "white space", r"\w": "a word character", " ": "a space"}


class Tokens(Protocol):
    """What a guide needs to know of a model: each token's bytes (none for a special one), and its end tokens."""

    @property
    def tokens(self) -> Sequence[bytes]: ...

    @property
    def end_ids(self) -> tuple[int, ...]: ...

    @property
    def opening(self) -> "Opening | None":
        """None unless the tokenizer drops the first space of a text, as SentencePiece does."""

    def spell(self, data: bytes) -> list[int]: ...

    def __hash__(self) -> int: ...


class Opening(Protocol):
    """Each token's bytes when it starts a text. `ids` finds the same bytes in `wider`, or is -1 if none are left."""

    @property
    def tokens(self) -> Sequence[bytes]: ...

    @property
    def wider(self) -> Tokens: ...

    @property
    def ids(self) -> NDArray[np.intp]: ...


@runtime_checkable
class Model(Protocol):
    @property
    def vocabulary(self) -> Tokens: ...


@dataclass(frozen=True)
class Reading:
    """How far some text gets under a constraint. `expected` and `inside` say in words what could come, and where."""

    accepted: int
    complete: bool
    expected: str
    inside: str = ""


class Guide(Protocol):
    @property
    def is_complete(self) -> bool:
        """Whether the text so far meets the constraint. More text may still be allowed."""

    def allowed(self) -> Mask:
        """One flag per token. End tokens are allowed exactly when the guide is complete."""

    def advance(self, token: int) -> None:
        """Move past an allowed token."""

    def skip(self, data: bytes) -> None:
        """Move past allowed text, however it would be split into tokens."""

    def forced(self, after: bytes = b"") -> bytes:
        """The bytes that must come next, once `after` is written."""

    def read(self, data: bytes) -> Reading:
        """Try bytes from here, without moving. `accepted` counts bytes."""

    def path(self, text: str) -> tuple[int, ...]:
        """The states that the text would cross from here, if the engine has states."""

    def fork(self) -> "Guide": ...


class Distances(Protocol):
    """How many tokens a text is from its end."""

    def fewest_tokens(self, guide: Guide | None = None) -> int | None:
        """From a guide's place, or from the start. None if the model's tokens can spell no text."""

    def mask(self, guide: Guide, tokens_left: int) -> Mask:
        """The allowed tokens after which the text can be finished, when this one is the first of `tokens_left`."""

    def finishes_after(self, guide: Guide, data: bytes, tokens_left: int) -> bool:
        """Whether that many tokens can finish the text, once these allowed bytes have been written."""


def in_words(chars: CharSet, label: str, may_end: bool) -> str:
    """What may come next, as in "a digit or the end". `label` names `chars`."""
    if not chars:
        return "the end" if may_end else "something that no text can give"
    if charsets.count(chars) <= _MOST_LISTED:
        listed = [chr(point) for low, high in chars for point in range(low, high + 1)]
        words = " or ".join(_NAMES.get(c, f"`{charsets.visible(c)}`") for c in sorted(listed, key=str.isspace))
    else:
        words = _NAMES.get(label) or ("any character" if label == "any" else f"one of `{label}`")
    return words + (" or the end" if may_end else "")
