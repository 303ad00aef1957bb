"""Say why an output from somewhere else does or doesn't meet a constraint. No weights are needed."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from playground.constraints.charsets import visible
from playground.constraints.constraint import Constraint, JsonSchema, as_constraint
from playground.constraints.isolation import WorkerLost
from playground.constraints.schema.document import Violation
from playground.constraints.schema.position import JsonPosition
from playground.decoding.explained_tokens import explained_tokens
from playground.decoding.settings import check_text
from playground.errors import PlaygroundError
from playground.models.loading import as_tokenizer
from playground.results.explanation import Explanation, Verdict
from playground.results.loops import final_loop
from playground.results.trace import ConstraintRecord

_SEARCHED_CHARS = 2_000
_MOST_GUESSES = 8
_STRING_OR_SPACE = re.compile(r'("(?:\\.|[^"\\])*+(?:"|\\?\Z))|[ \t\r\n]+', re.DOTALL)
_REMEDIES: dict[Verdict, str] = {
    "valid": "",
    "cut_off": "Raise the server's token limit, or bound the lengths in the constraint so that it ends in time.",
    "looping": "Bound the part that repeats (white space, a string or an array), and show the format in the prompt.",
    "wrapped": "The server probably didn't apply the constraint: check that the request passes it.",
    "invalid": "The server didn't enforce this. Check that it got the constraint and supports this part.",
}


def explain(text: str, constraint: Any, tokenizer: Any = None) -> Explanation:
    """The verdict comes from `re` or `jsonschema`, so any white space that JSON allows is fine.

    `tokenizer` is a model, a model's name or a transformers tokenizer. With one, each token gets its allowed count.
    """
    check_text("The output", text)
    if (compiled := as_constraint(constraint)) is None:
        raise PlaygroundError("Give the regex or schema that the output should have met.")
    explanation = _judge(text, compiled)
    if tokenizer is None:
        return explanation
    # Up to its first fault the text is sound, even where decoding here would have ordered or escaped it otherwise.
    sound = len(text) if explanation.valid else explanation.position if explanation.verdict != "wrapped" else 0
    vocabulary = as_tokenizer(tokenizer).vocabulary
    return replace(explanation, tokens=tuple(explained_tokens(text, compiled, vocabulary, sound or 0)))


def _violation(constraint: Constraint, text: str) -> Violation | None:
    try:
        return constraint.violation(text)
    except WorkerLost as lost:
        if constraint.kind == "schema":
            raise PlaygroundError(
                f"Checking the output against the schema {lost}. One of its patterns may backtrack."
            ) from None
        return None if constraint.matches(text) else Violation("It doesn't match the pattern")


def _judge(text: str, constraint: Constraint) -> Explanation:
    def verdict(
        name: Verdict, message: str, position: int | None = None, broken: Violation | None = None
    ) -> Explanation:
        keyword, pointer = (broken.keyword, broken.where) if broken else (None, None)
        return Explanation(
            name, message, _REMEDIES[name], text, ConstraintRecord.of(constraint), position, keyword, pointer
        )

    is_schema = constraint.kind == "schema"
    if (violation := _violation(constraint, text)) is None:
        return verdict("valid", f"The output is valid: it meets the {'schema' if is_schema else 'pattern'}.")
    if violation.keyword:
        where = f"the value at {violation.where}" if violation.where else "the document"
        return verdict(
            "invalid",
            f"The output is JSON, but {where} breaks `{violation.keyword}`: {violation.message}.",
            _offset_of(text, violation.where),
            violation,
        )

    position, expected = _json_reading(text) if is_schema else _regex_reading(text, constraint)
    if position == len(text):
        if loop := final_loop(text):
            return verdict("looping", f"The output is looping: {loop.describe()}, until it was cut off.", loop.start)
        if not text.strip():
            return verdict("cut_off", "The output is empty: it was cut off before it began.", 0)
        return verdict("cut_off", f"The output is cut off: it ends where {expected} should come.", position)
    for start, end, wrapping in _inner_parts(text, constraint):
        if (inner := _violation(constraint, text[start:end])) is None:
            return verdict("wrapped", f"A valid answer is wrapped in {wrapping}.", start)
        if inner.keyword:
            return verdict(
                "wrapped",
                f"The JSON is wrapped in {wrapping}, and also breaks `{inner.keyword}`: {inner.message}.",
                start,
                inner,
            )
    if (loop := final_loop(text)) and loop.start <= position:
        return verdict("looping", f"The output is looping: {loop.describe()}.", loop.start)
    what = "stops being JSON" if is_schema else "leaves the pattern"
    return verdict(
        "invalid",
        f"The output {what} at character {position + 1}: it needs {expected}, and has `{visible(text[position])}`.",
        position,
    )


def _regex_reading(text: str, constraint: Constraint) -> tuple[int, str]:
    reading = constraint.read(text)
    return reading.accepted, reading.expected


def _json_reading(text: str) -> tuple[int, str]:
    """How far the text is the start of some JSON document, whatever its white space, and what should come there."""
    kept = _outside_white_space(text)
    # llguidance refuses a few characters and escapes that JSON allows in a string, so they are swapped for others.
    plain = re.sub(
        r"\\u[dD][89a-fA-F]|\\[\\/]|\x7f",
        lambda m: {4: r"\u00", 2: r"\n", 1: "x"}[len(m[0])],
        "".join(text[i] for i in kept),
    )
    reading = JsonSchema(True).read(plain)
    return kept[reading.accepted] if reading.accepted < len(kept) else len(text), reading.expected


def _outside_white_space(text: str) -> list[int]:
    """The offsets that are left when white space between JSON's parts is dropped, bar one space between two words."""
    dropped: set[int] = set()
    for found in _STRING_OR_SPACE.finditer(text):
        if not found[1]:
            separates = (
                text[found.start() - 1 : found.start()].isalnum() and text[found.end() : found.end() + 1].isalnum()
            )
            dropped.update(range(found.start() + separates, found.end()))
    return [offset for offset in range(len(text)) if offset not in dropped]


def _offset_of(text: str, pointer: str) -> int | None:
    position, data = JsonPosition(), text.encode()
    for offset, byte in enumerate(data):
        if position.starts_value(byte) and position.pointer == pointer:
            return len(data[:offset].decode())
        position = position.after(data[offset : offset + 1])
    return None


def _inner_parts(text: str, constraint: Constraint) -> Iterator[tuple[int, int, str]]:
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
