"""Share out a run's tokens: fit them in the model's context, and with `finish_in_budget` keep enough to end."""

from dataclasses import dataclass
from functools import lru_cache

from playground.constraints.guide import Guide
from playground.constraints.machine.budget import TokenDistances
from playground.constraints.machine.guide import MachineGuide
from playground.decoding.menu import Narrowing
from playground.decoding.settings import DEFAULT_MAX_TOKENS, Settings
from playground.errors import PlaygroundError
from playground.models.vocabulary import Vocabulary

_distances = lru_cache(maxsize=8)(TokenDistances)


@dataclass(frozen=True)
class Room:
    """The most tokens for thinking and for the answer. `is_short` if the model's context lowered either."""

    thinking: int
    answer: int
    is_short: bool


def room_in_context(settings: Settings, taken: int, context_length: int) -> Room:
    """`taken` counts the prompt and the text between thinking and answer."""
    thinking = settings.thinking.max_tokens if settings.thinking else 0
    answer, free = settings.max_tokens, context_length - taken
    if free < 1 or max(thinking, answer) > max(context_length, DEFAULT_MAX_TOKENS):
        raise PlaygroundError(
            f"The prompt ({taken:,} tokens) and max_tokens ({thinking + answer:,}) don't fit in the model's context, "
            f"which holds {context_length:,} for both together."
        )
    for_thinking = min(thinking, max(free // 2, free - answer))
    return Room(for_thinking, min(answer, free - for_thinking), thinking + answer > free)


class Finisher:
    """Masks the tokens after which this round, and every round still to come, could no longer finish."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, injection: int, max_tokens: int) -> None:
        self.tries = 0 if settings.thinking else settings.tries
        self.injection = injection
        self.fewest = [self._fewest(settings, vocabulary, round_) for round_ in range(self.tries + 1)]
        if (needed := self.fewest[0] + self._reserved(0)) > max_tokens:
            raise PlaygroundError(
                f"The budget is too small to finish: the shortest output takes {needed:,} tokens, and max_tokens "
                f"allows {max_tokens:,}."
            )

    def narrowing(self, guide: Guide, round_: int, tokens_left: int) -> Narrowing:
        mask = self._distances(guide, round_).mask(_machine(guide).position, tokens_left - self._reserved(round_))
        return Narrowing(mask, "after this, the text could not be finished in the tokens left", is_budget=True)

    def _reserved(self, round_: int) -> int:
        return sum(self.injection + fewest for fewest in self.fewest[round_ + 1 :])

    def _distances(self, guide: Guide, round_: int) -> TokenDistances:
        return _distances(_machine(guide).table, end_is_dropped=round_ < self.tries)

    def _fewest(self, settings: Settings, vocabulary: Vocabulary, round_: int) -> int:
        if (constraint := settings.constraint_of(round_)) is None:
            raise PlaygroundError("finish_in_budget needs a constraint: free text has no state machine to measure.")
        if constraint.automaton is None:
            raise PlaygroundError(
                f"finish_in_budget needs a state machine, and this constraint has none. {constraint.engine_note}"
            )
        fewest = self._distances(constraint.guide(vocabulary), round_).fewest_tokens(0)
        if fewest is None:
            raise PlaygroundError(
                "No budget is enough: the model has no tokens that spell a text this constraint allows."
            )
        return fewest


def _machine(guide: Guide) -> MachineGuide:
    if not isinstance(guide, MachineGuide):
        raise TypeError("Only a state machine knows how far it is from an end.")
    return guide
