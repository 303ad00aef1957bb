import numpy as np
import pytest
from scipy import special

from playground.decoding.distribution import Distribution
from playground.models.logprobs import top_indices


@pytest.mark.parametrize("size", [5, 1_001, 50_000])
@pytest.mark.parametrize("count", [1, 6, 256])
def test_the_top_indices_are_those_of_a_full_sort(size, count):
    values = np.random.default_rng(size).normal(size=size)
    for each in (values, np.sort(values), -np.sort(values)):
        assert top_indices(each, count) == np.argsort(-each)[:count].tolist()


@pytest.mark.parametrize("handicap", [0, 30, 300])
def test_a_distribution_agrees_with_scipy_however_unlikely_the_allowed_tokens_are(handicap):
    rng = np.random.default_rng(0)
    mask = rng.random(50_000) < 0.3
    logits = (rng.normal(0, 4, 50_000) - handicap * mask).astype(np.float32)
    distribution = Distribution.of(logits, mask)
    probs = special.softmax(logits.astype(float))
    assert distribution.allowed_mass == pytest.approx(probs[mask].sum(), rel=1e-4, abs=0)
    for token in distribution.top_allowed(6):
        assert distribution.prob(token) == pytest.approx(probs[token], rel=1e-4, abs=0)
        assert distribution.masked_prob(token) == pytest.approx(probs[token] / probs[mask].sum(), rel=1e-4)
