"""The sampler's stages, in vLLM's order: penalties, temperature, min-p, top-k, top-p. Then one token is drawn.

The mask comes before them all, so the stages see only the allowed tokens.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from playground.constraints.guide import Mask
from playground.decoding.distribution import Distribution
from playground.decoding.settings import Settings
from playground.models.logprobs import Floats, top_indices
from playground.models.protocol import Logits
from playground.results.trace import Stage

# Stands in for infinity, so that differences of logits stay numbers.
_LARGEST = 1e30


@dataclass(frozen=True)
class Seen:
    """The tokens that the penalties count."""

    prompt: list[int]
    output: list[int]


@dataclass(frozen=True)
class Sampler:
    """What the stages left of one step's allowed tokens."""

    ids: NDArray[np.intp]  # [allowed], ascending
    scores: Logits | Floats  # [allowed], the logits after the penalties, give or take a constant
    weights: Floats  # [allowed], in proportion to the final probabilities
    dropped: dict[Stage, Mask]  # [allowed] for each stage that ran, in order
    logits: Logits  # [vocabulary], as the model gave them
    seen: Seen

    @classmethod
    def of(cls, distribution: Distribution, logits: Logits, settings: Settings, seen: Seen) -> "Sampler":
        ids = distribution.allowed_ids
        scores = penalised(logits, settings, seen)[ids] if settings.has_penalty else distribution.allowed_scores
        weights, dropped = _weights(scores, settings)
        return cls(ids, scores, weights, dropped, logits, seen)

    def draw(self, seed: int | None, index: int) -> int:
        """One of the tokens that are left.

        The random number depends only on the seed and the step's `index`. So a step that is injected, or tried twice,
        doesn't change what later steps draw.
        """
        if "temperature" in self.dropped:
            return int(self.ids[self.scores.argmax()])
        cumulative = self.weights.cumsum()
        uniform = np.random.default_rng([seed or 0, index]).random()
        drawn = np.searchsorted(cumulative, uniform * cumulative[-1], side="right")
        return int(self.ids[drawn])

    def top(self, count: int) -> list[int]:
        """The tokens that lead after the penalties, best first."""
        return [int(self.ids[index]) for index in top_indices(self.scores, count)]

    def logit(self, token: int) -> float:
        return max(float(self.logits[token]), -_LARGEST)

    def final_prob(self, token: int) -> float:
        """The chance that the token is drawn."""
        index = self._index(token)
        return 0.0 if index is None else float(self.weights[index] / self.weights.sum())

    def dropped_by(self, token: int) -> Stage | None:
        """The first stage that ruled the token out."""
        index = self._index(token)
        if index is None:
            return "mask"
        for stage, dropped in self.dropped.items():
            if dropped[index]:
                return stage
        return None

    def _index(self, token: int) -> int | None:
        index = int(np.searchsorted(self.ids, token))
        return index if index < len(self.ids) and self.ids[index] == token else None


def penalised(logits: Logits, settings: Settings, seen: Seen) -> Floats:
    """The repetition penalty counts the prompt and the output. The other two count only the output."""
    scores = np.maximum(logits, -_LARGEST, dtype=np.float64)

    # Dividing a negative logit would raise it, so that one is multiplied.
    repeated = list({*seen.prompt, *seen.output})
    raw = scores[repeated]
    with np.errstate(over="ignore"):
        lowered = np.where(raw > 0, raw / settings.repetition_penalty, raw * settings.repetition_penalty)
    scores[repeated] = lowered.clip(-_LARGEST, _LARGEST)

    written, counts = np.unique(np.array(seen.output, dtype=np.intp), return_counts=True)
    scores[written] -= settings.frequency_penalty * counts + settings.presence_penalty
    return scores


def _weights(scores: Logits | Floats, settings: Settings) -> tuple[Floats, dict[Stage, Mask]]:
    """Each token's weight, where the best has 1, and the tokens that each stage drops."""
    if settings.temperature == 0:
        weights = np.zeros(len(scores))
        weights[scores.argmax()] = 1
        return weights, {"temperature": weights == 0}

    with np.errstate(over="ignore"):
        weights = np.exp(np.subtract(scores, scores.max(), dtype=np.float64) / settings.temperature)
    dropped: dict[Stage, Mask] = {}
    if settings.min_p > 0:
        dropped["min_p"] = weights < settings.min_p
        weights[dropped["min_p"]] = 0
    if 0 < settings.top_k < len(scores):
        dropped["top_k"] = scores < np.partition(scores, -settings.top_k)[-settings.top_k]
        weights[dropped["top_k"]] = 0
    if settings.top_p < 1:
        dropped["top_p"] = weights < _smallest_kept(weights, settings.top_p)
        weights[dropped["top_p"]] = 0
    return weights, dropped


def _smallest_kept(weights: Floats, top_p: float) -> float:
    """Take the weights from the largest down, until they make up `top_p` of the total. This is the last one taken."""
    descending = np.sort(weights)[::-1]
    last = int(np.searchsorted(descending.cumsum(), top_p * weights.sum()))
    return float(descending[min(last, len(weights) - 1)])
