"""The seams of a step. Whatever a step does besides mask, sample and advance is a hook.

Two small hooks follow the base class. The others are in thinking.py, json_values.py, tool_choices.py and replay.py.
"""

from dataclasses import dataclass

import numpy as np

from playground.decoding.distribution import Distribution
from playground.decoding.mask import Narrowing, TokenMask
from playground.decoding.plan import Budget
from playground.decoding.state import Pick, RunState
from playground.scoring.beginnings import BeginningScorer
from playground.scoring.scorer import OptionScorer

_MOST_BLOCKED_KEPT = 60

Scorer = OptionScorer | BeginningScorer


@dataclass(frozen=True)
class NeedsScores:
    """A hook's answer when it can't choose a token until some options have been scored.

    The sequence feeds the scorer and tries the step again. The hook then finds the result in `state.take_scores()`.
    """

    scorer: Scorer


class Hook:
    """A hook lives for one round. A fork copies it shallowly, so it must replace a list and not change it in place."""

    def narrow(self, state: RunState, mask: TokenMask) -> TokenMask:
        """The mask, less any tokens that this hook rules out."""
        return mask

    def choose(self, state: RunState, distribution: Distribution, pick: Pick) -> Pick | NeedsScores:
        """The sampled token, or another that the mask allows."""
        return pick

    def advanced(self, state: RunState) -> None:
        """Called once a token has been written."""

    def draft(self, state: RunState) -> list[int]:
        """The tokens that are likely to come next."""
        return []


@dataclass(frozen=True)
class FinishInBudget(Hook):
    """Masks the tokens after which this round, and those still to come, could no longer finish."""

    budget: Budget

    def narrow(self, state: RunState, mask: TokenMask) -> TokenMask:
        cursor = mask.cursor
        distances = self.budget.distances
        tokens_left = state.round.limit - len(state.steps) - self.budget.reserved
        allowed = distances.mask(cursor.guide, tokens_left)

        # Where the tokenizer drops a text's first space, a token writes other bytes than `distances` counted on.
        bytes_here = cursor.tokens
        usual_bytes = cursor.vocabulary.tokens
        if bytes_here is not usual_bytes:
            for token in np.flatnonzero(mask.allowed).tolist():
                if bytes_here[token] != usual_bytes[token]:
                    allowed[token] = distances.finishes_after(cursor.guide, bytes_here[token], tokens_left - 1)

        reason = "after this, the text could not be finished in the tokens left"
        return mask.narrowed(Narrowing(allowed, reason, is_budget=True))


class KeepBlocked(Hook):
    """Keeps the steps at which the constraint blocked the model's first choice, for the round's notes."""

    def choose(self, state: RunState, distribution: Distribution, pick: Pick) -> Pick:
        round_ = state.round
        first_choice = int(distribution.scores.argmax())
        if not distribution.mask[first_choice] and len(round_.blocked) < _MOST_BLOCKED_KEPT:
            tokens = round_.cursor.tokens
            if blocked := round_.cursor.blocking(tokens[first_choice], tokens[pick.token]):
                round_.blocked += (blocked,)
        return pick


class EndAtMarker(Hook):
    """A marker may be one of the model's end tokens, as gpt-oss's `<|call|>` is. A server stops there, and so do we."""

    def advanced(self, state: RunState) -> None:
        if state.tokens[-1] in state.plan.vocabulary.end_ids and state.round.cursor.guide.is_complete:
            state.round.finish_reason = "complete"
