"""What is known just before a token is picked: where the round has got to, the masks, and the model's belief."""

from dataclasses import dataclass, replace
from functools import cache

from playground.constraints.constraint import Constraint, token_table
from playground.constraints.expression import ANY_TEXT
from playground.constraints.guide import Guide, Mask
from playground.constraints.machine.automaton import Automaton
from playground.constraints.machine.guide import MachineGuide
from playground.constraints.schema.position import JsonPosition
from playground.decoding.reasons import blocked_because
from playground.decoding.sampling import Distribution
from playground.models.vocabulary import Vocabulary
from playground.results.trace import Candidate


@cache
def _any_text() -> Automaton:
    return Automaton.of(ANY_TEXT, max_states=1)


@dataclass
class Cursor:
    """Where one round has got to under its constraint. With none, the guide still keeps the text valid UTF-8."""

    constraint: Constraint | None
    number: int | None
    guide: Guide
    written: bytes = b""
    position: JsonPosition | None = None

    @classmethod
    def start(cls, constraint: Constraint | None, number: int | None, vocabulary: Vocabulary) -> "Cursor":
        guide = constraint.guide(vocabulary) if constraint else MachineGuide(token_table(_any_text(), vocabulary))
        position = JsonPosition() if constraint and constraint.kind == "schema" else None
        return cls(constraint, number, guide, position=position)

    @property
    def subject(self) -> str:
        return "text" if self.constraint is None else "pattern" if self.constraint.kind == "regex" else "schema"

    def advance(self, token: int, data: bytes) -> None:
        self.guide.advance(token)
        self._note(data)

    def skip(self, data: bytes) -> None:
        """Move past allowed text that is not one token."""
        self.guide.skip(data)
        self._note(data)

    def _note(self, data: bytes) -> None:
        self.written += data
        self.position = self.position and self.position.after(data)

    def fork(self) -> "Cursor":
        return replace(self, guide=self.guide.fork())


@dataclass(frozen=True)
class Narrowing:
    """A mask on top of the constraint's, and the reason given for the tokens that it blocks."""

    mask: Mask
    reason: str
    is_budget: bool = False


@dataclass(frozen=True)
class Menu:
    """Everything known just before a token is picked."""

    cursor: Cursor
    distribution: Distribution
    narrowings: tuple[Narrowing, ...]

    def reason_against(self, token: int, vocabulary: Vocabulary) -> str | None:
        if self.distribution.mask[token]:
            return None
        cursor, data = self.cursor, vocabulary.tokens[token]
        narrowed = next((narrowing.reason for narrowing in self.narrowings if not narrowing.mask[token]), None)
        if not data and token not in vocabulary.end_ids:
            return "a special token is never part of the text" if cursor.constraint or not narrowed else narrowed
        objection = blocked_because(data, cursor.guide, cursor.written, cursor.subject)
        return objection or narrowed or "after this, no token of the model's could finish the text"

    @property
    def budget_masked(self) -> int:
        """How many tokens are masked only to finish in budget."""
        return sum(int((self.cursor.guide.allowed() & ~n.mask).sum()) for n in self.narrowings if n.is_budget)

    def candidate(self, token: int, vocabulary: Vocabulary) -> Candidate:
        return as_candidate(self.distribution, token, vocabulary, self.reason_against(token, vocabulary))


def as_candidate(weights: Distribution, token: int, vocabulary: Vocabulary, reason: str | None) -> Candidate:
    piece = vocabulary.piece(token)
    return Candidate(token, piece, weights.prob(token), weights.masked_prob(token), allowed=not reason, reason=reason)
