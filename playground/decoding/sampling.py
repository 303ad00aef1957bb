"""From logits and a mask to one token."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from playground.constraints.guide import Mask
from playground.errors import PlaygroundError
from playground.models.protocol import Logits

Floats = NDArray[np.float64]

# Stands in for the logarithm of zero, so that differences of logarithms stay numbers.
_IMPOSSIBLE = -1e30
# Below this the exponential is too small to count, and slow to compute.
_NEGLIGIBLE = -80
_MANY = 1_000


def log_softmax(logits: Logits) -> Floats:
    if not np.isfinite(top := logits.max()):
        raise PlaygroundError("The model's logits are not numbers. Its weights may be damaged, or need float32.")
    shifted = np.maximum(logits - top, _IMPOSSIBLE)
    logprobs: Floats = np.subtract(shifted, _log_sum_below_zero(shifted), dtype=np.float64)
    return logprobs


def log_sum(logprobs: Floats) -> float:
    if not len(logprobs):
        return _IMPOSSIBLE
    top = logprobs.max()
    return float(top) + _log_sum_below_zero(logprobs - top)


def _log_sum_below_zero(shifted: NDArray[np.floating]) -> float:
    """Over a whole vocabulary, single precision is several times quicker and still finer than the logits."""
    precision = np.float32 if len(shifted) > _MANY else np.float64
    return math.log(np.exp(np.maximum(shifted, _NEGLIGIBLE, dtype=precision)).sum(dtype=np.float64))


def top_indices(values: Floats, count: int) -> list[int]:
    """The indices of the largest values, largest first."""
    among = np.arange(len(values))
    if len(values) > _MANY:
        # The largest values of a sample set a floor under the largest of all, and few values lie above it.
        among = np.flatnonzero(values >= np.partition(values[::16], -count)[-count])
    if len(among) > count:
        among = among[np.argpartition(values[among], -count)[-count:]]
    return list(map(int, among[np.lexsort((among, -values[among]))]))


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
