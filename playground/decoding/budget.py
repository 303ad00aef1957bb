"""`finish_in_budget`: mask the tokens after which this round, and those still to come, could no longer finish."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from playground.constraints.guide import Distances
from playground.constraints.kinds import start_cursor
from playground.decoding.hooks import Hook
from playground.decoding.mask import Narrowing, TokenMask
from playground.decoding.settings import Settings
from playground.errors import PlaygroundError
from playground.models.vocabulary import Vocabulary

if TYPE_CHECKING:
    from playground.decoding.sequence import Sequence


@dataclass(frozen=True)
class Budget(Hook):
    distances: Distances
    reserved: int  # for the later rounds and their injections

    def narrow(self, sequence: "Sequence", mask: TokenMask) -> TokenMask:
        tokens_left = sequence.round.limit - len(sequence.steps) - self.reserved
        cursor, allowed = mask.cursor, self.distances.mask(mask.cursor.guide, tokens_left)
        if (first := cursor.tokens) is not cursor.vocabulary.tokens:
            for token in (t for t in np.flatnonzero(mask.allowed).tolist() if first[t] != cursor.vocabulary.tokens[t]):
                allowed[token] = self.distances.finishes_after(cursor.guide, first[token], tokens_left - 1)
        reason = "after this, the text could not be finished in the tokens left"
        return mask.narrowed(Narrowing(allowed, reason, is_budget=True))


def budgets(
    settings: Settings, vocabulary: Vocabulary, injection: int, drops_space: bool
) -> tuple[tuple[Budget, ...], int]:
    """One for each round of the answer, worked out from the last to the first, and the tokens that all of them need."""
    found, needed = [], 0
    for attempt in range(settings.answer_tries, -1, -1):
        if (constraint := settings.constraint_of(attempt)) is None:
            raise PlaygroundError("finish_in_budget needs a constraint: free text has no state machine to measure.")
        if (distances := constraint.distances(vocabulary, end_is_dropped=attempt < settings.answer_tries)) is None:
            note = constraint.engine_note
            raise PlaygroundError(f"finish_in_budget needs a state machine, and this constraint has none. {note}")
        if (fewest := distances.fewest_tokens()) is None:
            raise PlaygroundError("No budget is enough: the model's tokens spell no text that this constraint allows.")
        if drops_space and not attempt and not settings.thinking:  # a word may be one token only with its space
            first = start_cursor(constraint, vocabulary, drops_space)
            starts = {first.tokens[token] for token in np.flatnonzero(first.allowed()).tolist()}
            while fewest > 1 and any(distances.finishes_after(first.guide, data, fewest - 2) for data in starts):
                fewest -= 1
        found.append(Budget(distances, needed))
        needed += fewest + (injection if attempt else 0)
    return tuple(reversed(found)), needed
