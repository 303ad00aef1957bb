"""From logits and a mask to one token."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from playground.constraints.guide import Mask
from playground.models.logprobs import Floats, log_softmax, log_sum, top_indices
from playground.models.protocol import Logits


@dataclass(frozen=True)
class Distribution:
    """The model's belief about the next token, and the tokens that the mask lets through."""

    logprobs: Floats
    mask: Mask
    ids: NDArray[np.intp]
    log_mass: float

    @classmethod
    def of(cls, logits: Logits, mask: Mask) -> "Distribution":
        logprobs, ids = log_softmax(logits), np.flatnonzero(mask)
        return cls(logprobs, mask, ids, min(0.0, log_sum(logprobs[ids])))

    def prob(self, token: int) -> float:
        return float(np.exp(self.logprobs[token]))

    def masked_prob(self, token: int) -> float:
        return float(np.exp(min(0.0, self.logprobs[token] - self.log_mass))) if self.mask[token] else 0.0

    def top_allowed(self, count: int) -> list[int]:
        return [int(self.ids[index]) for index in top_indices(self.logprobs[self.ids], count)]

    def sample(self, temperature: float, top_p: float, seed: int | None, index: int) -> int:
        """Each step draws one uniform number from the seed and its index, so no shortcut can shift later draws."""
        ids, logprobs = self.ids, self.logprobs[self.ids]
        if temperature == 0:
            return int(ids[logprobs.argmax()])
        with np.errstate(over="ignore"):
            weights = np.exp((logprobs - logprobs.max()) / temperature)
        if top_p < 1:
            descending = np.sort(weights)[::-1]
            last_kept = min(int(np.searchsorted(descending.cumsum(), top_p * weights.sum())), len(weights) - 1)
            weights[weights < descending[last_kept]] = 0
        cumulative = weights.cumsum()
        uniform = np.random.default_rng([seed or 0, index]).random()
        return int(ids[np.searchsorted(cumulative, uniform * cumulative[-1], side="right")])
