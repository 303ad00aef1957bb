"""The tokens that may come next, and the reason against each of the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from playground.constraints.cursor import Cursor
from playground.constraints.guide import Mask


class Narrowing(NamedTuple):
    """A mask on top of the constraint's, and the reason given for the tokens that it blocks."""

    allowed: Mask
    reason: str
    is_budget: bool = False


@dataclass(frozen=True)
class TokenMask:
    cursor: Cursor
    allowed: Mask
    narrowings: tuple[Narrowing, ...] = ()

    @classmethod
    def of(cls, cursor: Cursor, specials: Iterable[int] = ()) -> "TokenMask":
        """What the guide allows, and these special tokens."""
        allowed = cursor.allowed()
        return cls(cursor, allowed | only(specials, len(allowed)))

    def narrowed(self, narrowing: Narrowing) -> "TokenMask":
        return TokenMask(self.cursor, self.allowed & narrowing.allowed, (*self.narrowings, narrowing))

    def reason_against(self, token: int) -> str | None:
        if self.allowed[token]:
            return None
        cursor, data = self.cursor, self.cursor.tokens[token]
        narrowed = next((narrowing.reason for narrowing in self.narrowings if not narrowing.allowed[token]), None)
        if not data and cursor.vocabulary.tokens[token]:  # a first space, which is dropped
            return narrowed
        if not data and token not in cursor.vocabulary.end_ids:
            return "a special token is never part of the text" if cursor.noun or not narrowed else narrowed
        return cursor.objection(data) or narrowed or "after this, no token of the model's could finish the text"

    @property
    def budget_masked(self) -> int:
        """How many tokens are masked only to finish in budget."""
        return sum(int((self.cursor.allowed() & ~n.allowed).sum()) for n in self.narrowings if n.is_budget)


def only(tokens: Iterable[int], size: int) -> Mask:
    mask = np.zeros(size, dtype=bool)
    mask[list(tokens)] = True
    return mask
