"""Find the answer in an output that holds more than the answer."""

import json
import re
from collections.abc import Iterator

from playground.constraints.constraint import Constraint

_SEARCHED_CHARS = 2_000
_MOST_GUESSES = 8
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
    if constraint.kind == "schema":
        # Only outermost values: a part of a broken document is not an answer wrapped in prose.
        opening = re.search(r"[{\[]", text)
        for _ in range(_MOST_GUESSES):
            if opening is None:
                return
            try:
                end = json.JSONDecoder().raw_decode(text, opening.start())[1]
                yield opening.start(), end, "prose"
            except json.JSONDecodeError as error:
                if error.pos > opening.start() + 2:
                    return
                end = opening.end()
            except (ValueError, RecursionError):
                return
            opening = re.compile(r"[{\[]").search(text, end)
    elif (automaton := constraint.automaton) is not None:
        # An answer inside prose stands apart: it neither starts nor ends in the middle of a word or number.
        for start in [found.start() for found in re.finditer(r"(?<!\S)\S|(?<=[\"'*(])\S", text[:_SEARCHED_CHARS])]:
            path = automaton.walk(text[start : start + _SEARCHED_CHARS])
            end = start + max((length for length, state in enumerate(path) if state in automaton.accepting), default=0)
            outside = text[:start] + " " + text[end:]
            if end > start and re.match(r"[.,!?\"'*)]*(\s|\Z)", text[end:]) and re.search(r"[^\W\d]{2}", outside):
                yield start, end, "prose"
                return
