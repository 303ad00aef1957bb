import itertools
import re

import numpy as np
import pytest

import playground as pg
from tests.support import Scripted

WORDS = ["ab", "abab", "bc", "cca"]
PIECES = ["a", "b", "c", *WORDS]


@pytest.mark.parametrize("pattern", ["(ab){3}c", "[ab]{5}c|cc", "a*bc(ca)+", "c{7}", "(ab|c){4}b"])
@pytest.mark.parametrize("budget", [1, 2, 3, 4])
def test_the_mask_keeps_exactly_the_tokens_that_begin_a_short_enough_text(pattern, budget):
    model = Scripted(words=WORDS)
    sequences = (tokens for length in range(1, budget + 1) for tokens in itertools.product(PIECES, repeat=length))
    expected = {tokens[0] for tokens in sequences if re.fullmatch(pattern, "".join(tokens))}
    regex = pg.Regex(pattern)
    guide, distances = regex.guide(model.vocabulary), regex.distances(model.vocabulary, end_is_dropped=True)
    assert {model.vocabulary.piece(token) for token in np.flatnonzero(distances.mask(guide, budget))} == expected
    assert (distances.fewest_tokens() <= budget) == bool(expected)
