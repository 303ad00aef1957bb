"""From logits and a mask to probabilities. sampler.py draws a token from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import exp

import numpy as np
from numpy.typing import NDArray

from playground.constraints.guide import Mask
from playground.models.logprobs import below_top, log_sum, log_sum_below_zero, top_indices
from playground.models.protocol import Logits


@dataclass(frozen=True)
class Distribution:
    """The model's belief about the next token, and the tokens that the mask lets through."""

    scores: Logits  # [vocabulary], the logits less the largest of them
    log_total: float  # softmax's denominator, as a logarithm
    mask: Mask  # [vocabulary]
    allowed_ids: NDArray[np.intp]
    allowed_scores: Logits
    log_allowed_total: float  # the same denominator, over the allowed tokens alone

    @classmethod
    def of(cls, logits: Logits, mask: Mask) -> "Distribution":
        scores = below_top(logits)
        allowed_ids = np.flatnonzero(mask)
        allowed_scores = scores[allowed_ids]
        return cls(scores, log_sum_below_zero(scores), mask, allowed_ids, allowed_scores, log_sum(allowed_scores))

    @property
    def allowed_mass(self) -> float:
        """The probability that lies on the allowed tokens."""
        return min(1.0, exp(self.log_allowed_total - self.log_total))  # rounding must not take it above 1

    def prob(self, token: int) -> float:
        """The model's own probability of the token."""
        return exp(float(self.scores[token]) - self.log_total)

    def masked_prob(self, token: int) -> float:
        """The token's share of the probability that lies on the allowed tokens."""
        if not self.mask[token]:
            return 0.0
        return exp(float(self.scores[token]) - self.log_allowed_total)

    def top(self, count: int) -> list[int]:
        """The likeliest tokens, allowed or not, likeliest first."""
        return top_indices(self.scores, count)

    def top_allowed(self, count: int) -> list[int]:
        return [int(self.allowed_ids[index]) for index in top_indices(self.allowed_scores, count)]

    def ranked(self, tokens: Iterable[int]) -> list[int]:
        """These tokens, likeliest first."""
        return sorted(tokens, key=lambda token: (-self.scores[token], token))
