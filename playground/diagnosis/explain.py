"""Say why an output from somewhere else does or doesn't meet a constraint. No weights are needed."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from playground.arguments import check_text, checked
from playground.constraints.charsets import visible
from playground.constraints.constraint import Constraint, Violation
from playground.constraints.isolation import WorkerLost
from playground.constraints.kinds import as_constraint
from playground.diagnosis.explained_tokens import explained_tokens
from playground.diagnosis.wrappings import inner_parts, preamble
from playground.errors import PlaygroundError
from playground.models.loading import as_tokenizer
from playground.results.explanation import Explanation, Verdict
from playground.results.loops import final_loop
from playground.results.trace import ConstraintRecord

_REMEDIES: dict[Verdict, str] = {
    "valid": "",
    "cut_off": "Raise the server's token limit, or bound the lengths in the constraint so that it ends in time.",
    "looping": "Bound the part that repeats (white space, a string or an array), and show the format in the prompt.",
    "wrapped": "The server probably didn't apply the constraint: check that the request passes it.",
    "invalid": "The server didn't enforce this. Check that it got the constraint and supports this part.",
}


@checked
def explain(text: str, constraint: Any, tokenizer: Any = None) -> Explanation:
    """The verdict comes from `re`, `jsonschema` or `lark`, so any white space that JSON allows is fine.

    `tokenizer` is a model, a model's name or a transformers tokenizer. With one, each token gets its allowed count.
    """
    check_text("The output", text)
    if (compiled := as_constraint(constraint)) is None:
        raise PlaygroundError("Give the regex, schema or grammar that the output should have met.")
    explanation = _judge(text, compiled)
    if tokenizer is None:
        return explanation
    # Up to its first fault the text is sound, even where decoding here would have ordered or escaped it otherwise.
    sound = len(text) if explanation.valid else explanation.position
    if not explanation.valid and (explanation.verdict == "wrapped" or preamble(text)):
        sound = 0
    vocabulary = as_tokenizer(tokenizer).vocabulary
    return replace(explanation, tokens=tuple(explained_tokens(text, compiled, vocabulary, sound or 0)))


def _violation(constraint: Constraint, text: str) -> Violation | None:
    try:
        return constraint.violation(text)
    except WorkerLost as lost:
        if constraint.subset_note:  # the engine would refuse some valid texts, so it can't stand in
            message = f"Checking the output against the {constraint.noun} {lost}. One of its patterns may backtrack."
            raise PlaygroundError(message) from None
        return None if constraint.matches(text) else Violation(f"It doesn't match the {constraint.noun}")


def _judge(text: str, constraint: Constraint) -> Explanation:
    def verdict(name: Verdict, message: str, at: int | None = None, broken: Violation | None = None) -> Explanation:
        keyword, pointer = (broken.keyword, broken.where) if broken else (None, None)
        return Explanation(name, message, _REMEDIES[name], text, ConstraintRecord.of(constraint), at, keyword, pointer)

    if (violation := _violation(constraint, text)) is None:
        return verdict("valid", f"The output is valid: it meets the {constraint.noun}.")
    if violation.keyword:
        where = f"the value at {violation.where}" if violation.where else "the document"
        message = f"The output is JSON, but {where} breaks `{violation.keyword}`: {violation.message}."
        return verdict("invalid", message, constraint.offset_of(violation, text), violation)

    reading = constraint.read_syntax(text)
    position, expected = reading.accepted, reading.expected
    if position == len(text):
        broken = None
        with suppress(WorkerLost):  # that it was cut off can still be said
            broken = constraint.violation_so_far(text)
        if broken:
            message = f"The output is cut off, and the value at {broken.where} already breaks `{broken.keyword}`"
            return verdict("invalid", f"{message}: {broken.message}.", constraint.offset_of(broken, text), broken)
        if loop := final_loop(text):
            return verdict("looping", f"The output is looping: {loop.describe()}, until it was cut off.", loop.start)
        if not text.strip():
            return verdict("cut_off", "The output is empty: it was cut off before it began.", 0)
        where = f"inside {reading.inside}" if reading.inside else f"where {expected} should come"
        return verdict("cut_off", f"The output is cut off: it ends {where}.", position)
    if (found := preamble(text)) and found[0] > position:
        return _judge_after(text, constraint, *found)
    for start, end, wrapping in inner_parts(text, constraint):
        if (inner := _violation(constraint, text[start:end])) is None:
            return verdict("wrapped", f"A valid answer is wrapped in {wrapping}.", start)
        if inner.keyword:
            message = f"The JSON is wrapped in {wrapping}, and also breaks `{inner.keyword}`: {inner.message}."
            return verdict("wrapped", message, start, inner)
    if (loop := final_loop(text)) and loop.start <= position:
        return verdict("looping", f"The output is looping: {loop.describe()}.", loop.start)
    what = "stops being JSON" if constraint.writes_json else f"leaves the {constraint.noun}"
    why = f"it needs {expected}, and has `{visible(text[position])}`"
    return verdict("invalid", f"The output {what} at character {position + 1}: {why}.", position)


def _judge_after(text: str, constraint: Constraint, start: int, opening: str) -> Explanation:
    """A draft in the model's reasoning is not its answer, so only what follows is judged."""
    answer = _judge(text[start:], constraint)
    if answer.valid:
        message, remedy = f"A valid answer follows {opening}.", _REMEDIES["wrapped"]
        return replace(answer, verdict="wrapped", message=message, remedy=remedy, text=text, position=start)
    message = f"After {opening}, {answer.message[0].lower()}{answer.message[1:]}"
    return replace(answer, message=message, text=text, position=start + (answer.position or 0))
