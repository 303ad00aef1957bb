"""Find every fault in an output, and which of them decides its verdict."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from playground.constraints.charsets import visible
from playground.constraints.constraint import Constraint, Violation
from playground.constraints.guide import Reading
from playground.constraints.isolation import WorkerLost
from playground.diagnosis.tool_calls import is_a_call, is_in_own_notation, respelled
from playground.diagnosis.wrappings import Layer, call_layer, marked_layer, open_thought, thought_in, unmarked_layers
from playground.errors import PlaygroundError
from playground.plural import plural
from playground.results.explanation import Cause, Problem, Verdict
from playground.results.loops import Loop, final_loop

_THOUGHTS = ("unparsed_reasoning", "applied_too_early")
# Of several wrappings round a valid answer, the last here gives the cause.
_PRECEDENCE: tuple[Cause | None, ...] = (
    None,
    "stray_token",
    "unparsed_reasoning",
    "applied_too_early",
    "not_enforced",
    "unparsed_tool_call",
)
_MOST_LAYERS = 8
_DEEPEST_INDENT, _SHORTEST_RUN = 48, 28
_LOOP_TRIAL = 4_000  # characters for which a repetition must be able to go on


@dataclass(frozen=True)
class Faults:
    """`problems` start with the one that decides. `answer` is the text inside the wrappings, from `start` on."""

    verdict: Verdict
    cause: Cause | None
    message: str
    problems: tuple[Problem, ...]
    answer: str
    start: int = 0
    in_thought: bool = False
    wrappings: tuple[Cause | None, ...] = ()  # what each one points to, innermost first


def faults_in(text: str, constraint: Constraint, layers_left: int = _MOST_LAYERS) -> Faults:
    violations = _violations(constraint, text)
    if not violations:
        return Faults("valid", None, f"The output is valid: it meets the {constraint.noun}.", (), text)
    is_well_formed = bool(violations[0].keyword)
    reading = Reading(len(text), True, "") if is_well_formed else constraint.read_syntax(text)
    if layers_left and (wrapped := _unwrapped(text, constraint, reading, layers_left - 1)):
        return wrapped
    if is_well_formed:
        problems = _problems(violations, text, constraint)
        return Faults("invalid", "not_enforced", f"The output is JSON, but {_listed(problems)}.", problems, text)
    if reading.accepted == len(text):
        return _unfinished(text, constraint, reading)
    position = reading.accepted
    if (loop := final_loop(text)) and loop.start <= position:
        return _looping(loop, text, "")
    what = "stops being JSON" if constraint.writes_json else f"leaves the {constraint.noun}"
    why = f"it needs {reading.expected}, and has `{visible(text[position])}`"
    if constraint.writes_json and text[position] in "]}" and text[:position].rstrip().endswith(","):
        why += ", so the comma before it is a trailing one"
    problem = Problem(f"It {what} at character {position + 1}: {why}", position=position)
    earlier = _problems(_violations_so_far(constraint, text[:position]), text[:position], constraint)
    return Faults("invalid", "not_enforced", f"The output {problem.message[3:]}.", (problem, *earlier), text)


def _violations(constraint: Constraint, text: str) -> list[Violation]:
    try:
        return constraint.violations(text)
    except WorkerLost as lost:
        if constraint.subset_note:  # the engine would refuse some valid texts, so it can't stand in
            message = f"Checking the output against the {constraint.noun} {lost}. One of its patterns may backtrack."
            raise PlaygroundError(message) from None
        return [] if constraint.matches(text) else [Violation(f"It doesn't match the {constraint.noun}")]


def _violations_so_far(constraint: Constraint, text: str) -> list[Violation]:
    with suppress(WorkerLost):  # that it was cut off can still be said
        return constraint.violations_so_far(text)
    return []


def _problems(
    violations: list[Violation], text: str, constraint: Constraint, verb: str = "breaks"
) -> tuple[Problem, ...]:
    return tuple(
        Problem(
            f"The {f'value at {found.where}' if found.where else 'document'} {verb} `{found.keyword}`: {found.message}",
            found.keyword,
            found.where,
            constraint.offset_of(found, text),
        )
        for found in violations
    )


def _listed(problems: tuple[Problem, ...]) -> str:
    more = len(problems) - 1
    return _lowered(problems[0].message) + f" (and {plural(more, 'more problem')})" * bool(more)


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]


def _unfinished(text: str, constraint: Constraint, reading: Reading) -> Faults:
    where = f"inside {reading.inside}" if reading.inside else f"where {reading.expected} should come"
    cut, loop = Problem(f"It is cut off {where}", position=len(text)), final_loop(text)
    if broken := _problems(_violations_so_far(constraint, text), text, constraint, "already breaks"):
        looped = (Problem(f"It is looping: {loop.describe()}", position=loop.start),) if loop else ()
        message = f"The output is cut off, and {_listed(broken)}. More tokens can't help."
        return Faults("invalid", "not_enforced", message, (*broken, *looped, cut), text)
    if loop and _is_runaway(loop, text, constraint, reading):
        return _looping(loop, text, ", until it was cut off")
    if not text.strip():
        return Faults("cut_off", "token_limit", "The output is empty.", (Problem("It is empty", position=0),), text)
    return Faults("cut_off", "token_limit", f"The output is cut off: it ends {where}.", (cut,), text)


def _is_runaway(loop: Loop, text: str, constraint: Constraint, reading: Reading) -> bool:
    """One line's indentation is not, nor a few like values, nor a run that the constraint would soon end."""
    repeated = text[loop.start :]
    if loop.phrase.isspace():
        return repeated.count("\n") > 1 or len(repeated) > _DEEPEST_INDENT
    is_short = constraint.writes_json and len("".join(repeated.split())) < _SHORTEST_RUN
    return bool(reading.inside) or (not is_short and _can_go_on(loop, text, constraint))


def _can_go_on(loop: Loop, text: str, constraint: Constraint) -> bool:
    longer = text + text[-len(loop.phrase) :] * (_LOOP_TRIAL // len(loop.phrase))
    return constraint.read_syntax(longer).accepted == len(longer) and not _violations_so_far(constraint, longer)


def _looping(loop: Loop, text: str, ending: str) -> Faults:
    problem = Problem(f"It is looping: {loop.describe()}", position=loop.start)
    return Faults("looping", "loop", f"The output is looping: {loop.describe()}{ending}.", (problem,), text)


def _unwrapped(text: str, constraint: Constraint, reading: Reading, layers_left: int) -> Faults | None:
    def inside(layer: Layer) -> Faults:
        return faults_in(text[layer.start : layer.end], constraint, layers_left)

    is_a_prefix = reading.accepted == len(text) and not reading.complete
    if is_a_call(constraint) and not is_a_prefix and (call := respelled(text)) and not _violations(constraint, call):
        problem = Problem("It is a valid call, left in the model's own notation", position=0)
        return Faults("wrapped", "unparsed_tool_call", f"The output {problem.message[3:]}.", (problem,), call)
    if reading.accepted < len(text):
        if (start := open_thought(text)) is not None:
            return in_thought(text[start:], start, constraint)
        layer = marked_layer(text)
        if constraint.writes_json and is_in_own_notation(text[layer.start :] if layer else text):
            problem = Problem("It is a tool call in the model's own notation", position=0)
            return Faults("wrapped", "unparsed_tool_call", f"The output {problem.message[3:]}.", (problem,), text)
        if layer:
            if layer.cause == "unparsed_reasoning" and not text[layer.start :].strip():
                return in_thought(thought := thought_in(text, layer), text.index(thought), constraint, "right after")
            return _wrapped(inside(layer), layer)
    may_be_a_call = constraint.writes_json and not {"arguments", "parameters"} & set(constraint.rules)
    if may_be_a_call and (layer := call_layer(text)) and (not is_a_prefix or _violations_so_far(constraint, text)):
        return _wrapped(inside(layer), layer)
    if reading.accepted == len(text):
        return None
    for layer in unmarked_layers(text, constraint):
        # Any part of a text fails somehow, so a failure counts only in a fence or in what is plainly JSON.
        if (found := inside(layer)).verdict in ("valid", "wrapped") or constraint.writes_json or layer.is_fence:
            return _wrapped(found, layer)
    return None


def in_thought(thought: str, start: int, constraint: Constraint | None, when: str = "inside") -> Faults:
    """The output holds reasoning and no answer. A draft among other words is not one."""
    body = thought.strip()
    if (layer := marked_layer(body)) and layer.cause == "stray_token":
        body = body[layer.start : layer.end]
    start += max(0, thought.find(body))
    if body and constraint and not _violations(constraint, body):
        message = "A valid answer stands where the model's reasoning should be, with nothing after it."
        return Faults("wrapped", "applied_too_early", message, (Problem(message[:-1], position=start),), body, start)
    if loop := final_loop(thought):
        problem = Problem(f"The reasoning is looping: {loop.describe()}", position=start + loop.start)
        return Faults("looping", "loop", f"{problem.message}.", (problem,), "", start, in_thought=True)
    problem = Problem(f"It ends {when} the model's reasoning, before any answer", position=start + len(body))
    is_an_answer_begun = (
        constraint
        and constraint.writes_json
        and re.match(r'\{\s*"', body)
        and constraint.read_syntax(body).accepted == len(body)
    )
    cause: Cause = "applied_too_early" if is_an_answer_begun else "token_limit"
    return Faults("cut_off", cause, f"The output is cut off: {_lowered(problem.message)}.", (problem,), "", start, True)


def _wrapped(inner: Faults, layer: Layer) -> Faults:
    """Prose or a fence shows that no mask was applied, whatever else is wrong. A model's own markers don't."""
    moved = [p if p.position is None else replace(p, position=p.position + layer.start) for p in inner.problems]
    is_new = not (layer.cause == "unparsed_tool_call" and layer.cause in inner.wrappings)  # tags round a call's JSON
    own = [Problem(f"The answer comes with {layer.what}", position=layer.position)] * is_new
    found = replace(
        inner, problems=(*moved, *own), start=inner.start + layer.start, wrappings=(*inner.wrappings, layer.cause)
    )
    is_unmasked = layer.cause == "not_enforced"
    if inner.verdict == "valid":
        verb = (
            "comes with" if layer.cause == "stray_token" else "follows" if layer.cause in _THOUGHTS else "is wrapped in"
        )
        return replace(found, verdict="wrapped", cause=layer.cause, message=f"A valid answer {verb} {layer.what}.")
    if inner.verdict == "wrapped":
        cause = max(inner.cause, layer.cause, key=list(_PRECEDENCE).index)
        return replace(found, cause=cause, message=inner.message + f" It also comes with {layer.what}." * is_new)
    if is_unmasked and all(problem.keyword for problem in inner.problems):
        where = f" at {moved[0].pointer}" if moved[0].pointer else ""
        message = f"The JSON is wrapped in {layer.what}, and also breaks `{moved[0].keyword}`{where}."
        return replace(found, verdict="wrapped", message=message)
    if is_new:
        found = replace(
            found,
            message=f"{'After' if layer.cause in _THOUGHTS else 'Apart from'} {layer.what}, {_lowered(inner.message)}",
        )
    # Where something closes the wrapping, the text was not cut off: the answer in it is short.
    is_closed_early = inner.verdict == "cut_off" and layer.cause not in _THOUGHTS and not layer.is_open
    if is_closed_early or (is_unmasked and inner.verdict == "cut_off" and not layer.is_fence):
        return replace(found, verdict="invalid", cause="not_enforced")
    return replace(found, cause="not_enforced") if is_unmasked else found
