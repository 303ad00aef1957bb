"""Weigh an output's faults against the other evidence, and say what to do. A cause needs evidence."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from playground.constraints.charsets import visible
from playground.constraints.constraint import Constraint
from playground.diagnosis.faults import Faults
from playground.diagnosis.reply import Reply
from playground.diagnosis.request import Request
from playground.results.explanation import Cause

_REMEDIES: dict[Cause | None, str] = {
    None: "",
    "token_limit": "Raise the token limit, or bound the lengths in the constraint so that it ends in time.",
    "loop": "Bound the part that repeats (white space, a string or an array), and show the format in the prompt.",
    "applied_too_early": (
        "The mask was on from the first token, so the model could never close its reasoning. Make the server's "
        "reasoning parser match the model and its thinking mode, or turn thinking off."
    ),
    "unparsed_reasoning": "The server didn't split the reasoning off. Start it with this model's reasoning parser.",
    "unparsed_tool_call": "The server didn't parse the call. Start it with this model's tool-call parser and template.",
    "stray_token": "Have the server skip special tokens, and check that it knows this one as an end token.",
}
_CONTROL = "send a constraint that no free answer would meet, as “Ask the server” does"
_NEVER_APPLIED = f"The server may never have applied the constraint. To tell, {_CONTROL}."
_PARTLY_APPLIED = "It may apply the constraint and skip this part. It then passes that control, and still fails here."
_STOP_STRING = "A stop string may have cut it. To tell, send the request again with no `stop`."
_ENDED_FREELY = f"The model may have ended on its own, with no mask to forbid that. To tell, {_CONTROL}."
_LONG_NUMBER = re.compile(r'"(?:\\.|[^"\\])*+"|(\d{25,})')


@dataclass(frozen=True)
class Evidence:
    """`is_applied` is what a control showed of `server`."""

    constraint: Constraint
    reply: Reply
    request: Request | None = None
    is_applied: bool | None = None
    server: str = "The server"


class Conclusion(NamedTuple):
    cause: Cause | None
    remedy: str
    alternatives: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def concluded(faults: Faults, evidence: Evidence) -> Conclusion:
    if faults.verdict == "valid":
        return Conclusion(None, "", notes=_notes_on_valid(faults.answer, evidence))
    if evidence.is_applied is False and faults.cause in ("not_enforced", "token_limit", "loop", None):
        return Conclusion("not_enforced", f"{evidence.server} didn't apply it at all: it failed the control too.")
    if faults.cause == "token_limit":
        return _cut_off(faults, evidence)
    if faults.cause == "not_enforced":
        return _not_enforced(faults, evidence)
    if faults.cause is None:
        leftover = "A reasoning parser or a template may have left it. To tell, turn thinking off."
        return Conclusion(None, "Strip the output.", (leftover, _NEVER_APPLIED))
    if faults.cause == "loop" and faults.in_thought:
        return Conclusion("loop", "No constraint reaches the reasoning. Cap or turn off thinking, or sample it.")
    return Conclusion(faults.cause, _REMEDIES[faults.cause])


def _notes_on_valid(text: str, evidence: Evidence) -> tuple[str, ...]:
    notes = []
    if digits := next((found[1] for found in _LONG_NUMBER.finditer(text) if found[1]), None):
        notes.append(f"A number runs on for {len(digits):,} digits, as when a model loops. Bound it.")
    if evidence.is_applied is False:
        notes.append(f"That is luck: {evidence.server} failed the control, so it didn't apply the constraint.")
    elif evidence.reply.finish == "length":
        notes.append("The server stopped at its token limit all the same, so the model may have had more to write.")
    return tuple(notes)


def _cut_off(faults: Faults, evidence: Evidence) -> Conclusion:
    reply, stops = evidence.reply, evidence.request.stop if evidence.request else ()
    remedy = "The reasoning used up the tokens. Raise the limit, or turn thinking off." if faults.in_thought else ""
    if reply.finish == "length":
        return Conclusion("token_limit", remedy or _REMEDIES["token_limit"])
    fitting = [stop for stop in stops if faults.answer and _may_follow(faults.answer, stop, evidence.constraint)]
    if stop := reply.stop_string or (fitting[0] if fitting and reply.finish else None):
        sure = "The server says that" if reply.stop_string else "It wasn't the token limit. Most likely"
        return Conclusion(None, f"{sure} the stop string `{visible(stop)}` ended it. Take that out of the request.")
    if reply.finish:
        said = f"The finish reason is `{visible(reply.finish[:40])}`, so the token limit is not the cause."
        if faults.in_thought:
            parser = "The reasoning parser may have taken a plain answer for reasoning. To tell, turn the parser off."
            return Conclusion(None, said, (parser, _STOP_STRING))
        has_no_stops = evidence.request is not None and not stops
        return Conclusion(None, said, (_ENDED_FREELY,) if has_no_stops else (_STOP_STRING, _ENDED_FREELY))
    unsure = "If the finish reason is not `length`, a stop string or the model ended it. Paste the whole reply to tell."
    if not faults.answer.strip() and not faults.in_thought:
        hidden = "The text may be in the reply's reasoning or tool calls, or the tokens may have run out."
        return Conclusion(None, "Paste the server's whole reply.", (hidden,))
    if fitting:
        limit = "The token limit may have cut it. The finish reason is then `length`."
        return Conclusion(None, f"The stop string `{visible(fitting[0])}` could come next.", (_STOP_STRING, limit))
    return Conclusion("token_limit", remedy or _REMEDIES["token_limit"], (unsure,))


def _may_follow(text: str, stop: str, constraint: Constraint) -> bool:
    """Inside a string anything could, so that is no evidence."""
    is_in_words = (constraint.read_syntax(text).inside and stop[0].isalnum()) or stop.startswith("<")
    return not is_in_words and constraint.read_syntax(text + stop).accepted == len(text + stop)


def _not_enforced(faults: Faults, evidence: Evidence) -> Conclusion:
    first, constraint = faults.problems[0], evidence.constraint
    part = f"`{first.keyword}`" if first.keyword else "this part"
    is_bare = not any(problem.message.startswith("The answer comes with") for problem in faults.problems)
    if evidence.request and evidence.request.ignored:
        return Conclusion("not_enforced", evidence.request.ignored)
    engines = constraint.engines_admitting(faults.answer) if is_bare and faults.answer else []
    admit = f"{' and '.join(engines)}, as shipped, admit{'s' * (len(engines) == 1)} this very text." if engines else ""
    if evidence.is_applied:
        remedy = f"{evidence.server} passed the control, so it applies constraints, and doesn't enforce {part}."
        return Conclusion(
            "not_enforced", f"{remedy} Check that yourself, or write it another way.", notes=(admit,) * bool(admit)
        )
    if engines:
        which = "it" if len(engines) == 1 else "one of them"
        remedy = f"{admit} If the server runs on {which}, write {part} another way or switch engines."
        return Conclusion("not_enforced", remedy, (_NEVER_APPLIED,))
    if evidence.reply.calls:
        auto = "Many servers constrain a call's arguments only under a `tool_choice` of `required` or of one tool."
        return Conclusion("not_enforced", f"No mask held the arguments to this. {auto}")
    if not is_bare or not first.position:
        remedy = "No mask allows this, so the server didn't apply the constraint. Check the request's field for it."
        return Conclusion("not_enforced", remedy)
    return Conclusion("not_enforced", f"The server didn't enforce {part}.", (_NEVER_APPLIED, _PARTLY_APPLIED))
