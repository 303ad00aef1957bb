"""Prompt lookup: guess that the text will go on as it did after the same tokens before.

A model that extracts, quotes or reasons copies much from its prompt and from itself. The guess is only a draft, so a
wrong one changes nothing but the time.
"""

# In a longer text a short match is common and means little, and each token of a guess has more to attend to.
_SHORT_TEXT = 300


def looked_up(tokens: list[int], most: int) -> list[int]:
    """What followed the best earlier match of the last tokens. A match of n tokens earns a guess of n, up to `most`."""
    guess: list[int] = []
    longest = 0
    ends = [end for end in range(1, len(tokens)) if tokens[end - 1] == tokens[-1]]
    for end in reversed(ends):  # an earlier match replaces the guess only if it is longer
        while longest < min(most, end) and tokens[end - longest - 1 : end] == tokens[-longest - 1 :]:
            longest += 1
            guess = tokens[end : end + longest]
    return guess if longest == most or len(tokens) <= _SHORT_TEXT else []
