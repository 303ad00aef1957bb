"""How well the model's ratings agree with true ones, with bootstrap intervals."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from playground.results.estimate import Estimate

Numbers = NDArray[np.float64]
Statistic = Callable[[Numbers, Numbers], float | None]

_RESAMPLES = 1_000


def accuracy(truth: Numbers, predicted: Numbers) -> float:
    return float(np.mean(truth == predicted))


def weighted_kappa(truth: Numbers, predicted: Numbers) -> float | None:
    """Cohen's kappa with quadratic weights: one less the squared error over the squared error expected by chance."""
    by_chance = truth.var() + predicted.var() + (truth.mean() - predicted.mean()) ** 2
    return float(1 - np.mean((truth - predicted) ** 2) / by_chance) if by_chance else None


def spearman(truth: Numbers, predicted: Numbers) -> float | None:
    if np.ptp(truth) == 0 or np.ptp(predicted) == 0:
        return None
    return float(np.corrcoef(_ranks(truth), _ranks(predicted))[0, 1])


def _ranks(values: Numbers) -> Numbers:
    """Tied values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[which], dtype=np.float64)


def estimate(statistic: Statistic, truth: Numbers, predicted: Numbers) -> Estimate | None:
    """None where the statistic is undefined, as a correlation is when one side never varies."""
    if (value := statistic(truth, predicted)) is None:
        return None
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(truth), size=len(truth)) for _ in range(_RESAMPLES))
    values = [found for rows in draws if (found := statistic(truth[rows], predicted[rows])) is not None]
    low, high = np.percentile(values, [2.5, 97.5])
    return Estimate(value, float(low), float(high))
