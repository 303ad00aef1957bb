"""Sums and ranks over a vocabulary's log-probabilities."""

import math

import numpy as np
from numpy.typing import NDArray

from playground.errors import PlaygroundError
from playground.models.protocol import Logits

Floats = NDArray[np.float64]

# Stands in for the logarithm of zero, so that differences of logarithms stay numbers.
_IMPOSSIBLE = -1e30
# Below this the exponential is too small to count, and slow to compute.
_NEGLIGIBLE = -80
_MANY = 1_000
_SAMPLE_STRIDE = 64


def log_softmax(logits: Logits) -> Floats:
    scores = below_top(logits)
    logprobs: Floats = np.subtract(scores, log_sum_below_zero(scores), dtype=np.float64)
    return logprobs


def below_top(logits: Logits) -> Logits:
    """The logits less the largest of them, which gives the same probabilities."""
    top = logits.max()
    if not np.isfinite(top):
        raise PlaygroundError("The model's logits are not numbers. Its weights may be damaged, or need float32.")
    scores: Logits = (logits - top).clip(_IMPOSSIBLE, 0)
    return scores


def log_sum(logprobs: NDArray[np.floating]) -> float:
    if not len(logprobs):
        return _IMPOSSIBLE
    top = logprobs.max()
    return float(top) + log_sum_below_zero(logprobs - top)


def log_sum_below_zero(scores: NDArray[np.floating]) -> float:
    """`log_sum` of values whose largest is 0.

    Over a whole vocabulary, single precision is several times quicker and still finer than the logits.
    """
    precision = np.float32 if len(scores) > _MANY else np.float64
    return math.log(np.exp(scores.clip(_NEGLIGIBLE, 0), dtype=precision).sum(dtype=np.float64))


def top_indices(values: NDArray[np.floating], count: int) -> list[int]:
    """The indices of the largest values, largest first."""
    if len(values) > max(_MANY, _SAMPLE_STRIDE * count):
        # The largest values of a sample set a floor under the largest of all, and few values lie above it.
        floor = np.partition(values[::_SAMPLE_STRIDE], -count)[-count]
        among = np.flatnonzero(values >= floor)
    else:
        among = np.arange(len(values))
    if len(among) > count:
        among = among[np.argpartition(values[among], -count)[-count:]]
    order = np.lexsort((among, -values[among]))  # by value, and among equals by index
    return list(map(int, among[order]))
