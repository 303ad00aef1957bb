"""Find the answer in an output that holds more than the answer."""

import re
from collections.abc import Iterator

from playground.constraints.constraint import Constraint

_REASONING = re.compile(r".*</(?:think|thinking|reasoning)>\s*", re.DOTALL)
_OPEN_FENCE = re.compile(r"```[\w-]*+[ \t]*+\r?\n")


def preamble(text: str) -> tuple[int, str] | None:
    """The end of an opening that all the rest of the text follows, and what that opening is."""
    if reasoning := _REASONING.match(text):
        return reasoning.end(), "the model's reasoning"
    if text.count("```") == 1 and (fence := _OPEN_FENCE.search(text)):
        return fence.end(), "a code fence that is never closed"
    return None


def inner_parts(text: str, constraint: Constraint) -> Iterator[tuple[int, int, str]]:
    """Parts of the text that might be the answer itself, and what surrounds each."""
    if fence := re.search(r"```[\w-]*+[ \t]*+\r?+\n?+(.*?)\r?\n?```", text, re.DOTALL):
        yield *fence.span(1), "a code fence"
    if text != text.strip():
        yield len(text) - len(text.lstrip()), len(text.rstrip()), "white space"
    yield from ((*span, "prose") for span in constraint.spans_in(text))
