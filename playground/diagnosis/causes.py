"""Weigh an output's faults against the other evidence, and say what to do. A cause needs evidence."""

from typing import NamedTuple

from playground.constraints.charsets import visible
from playground.constraints.constraint import Constraint
from playground.diagnosis import clues
from playground.diagnosis.clues import Evidence
from playground.diagnosis.faults import Faults
from playground.results.explanation import Cause

_REMEDIES: dict[Cause, str] = {
    "token_limit": "Raise the token limit, or bound the lengths in the constraint so that it ends in time.",
    "loop": (
        "Bound the part that repeats, and show the format in the prompt. White space is bounded on the server, by "
        "`disable_any_whitespace` in vLLM."
    ),
    "applied_too_early": (
        "The mask came on before the model could close its reasoning. Make the server's reasoning parser match the "
        "model and its thinking mode, or turn thinking off."
    ),
    "unparsed_reasoning": "The server didn't split the reasoning off. Check that it has this model's reasoning parser.",
    "stray_token": "Have the server skip special tokens, and check that it knows this one as an end token.",
}
_CONTROL = "send a constraint that no free answer would meet, as “Ask the server” does"
_NEVER_APPLIED = f"The server may never have applied the constraint. To tell, {_CONTROL}."
_PARTLY_APPLIED = "It may apply the constraint and skip this part. It then passes that control, and still fails here."
_STOP_STRING = "A stop string may have cut it. To tell, send the request again with no `stop`."
_ENDED_FREELY = f"The model may have ended on its own, with no mask to forbid that. To tell, {_CONTROL}."
_UNMARKED_THOUGHT = (
    "It may be reasoning whose `<think>` stood in the prompt, cut off before the mask was due. To tell, raise the "
    "token limit a great deal, or turn thinking off."
)


class Conclusion(NamedTuple):
    cause: Cause | None
    remedy: str
    alternatives: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def concluded(faults: Faults, evidence: Evidence) -> Conclusion:
    if faults.verdict == "valid":
        return Conclusion(None, "", notes=tuple(clues.on_a_valid_answer(faults.answer, evidence)))
    if evidence.is_applied is False and faults.cause in ("not_enforced", "token_limit", "loop", None):
        return Conclusion("not_enforced", f"{evidence.server} didn't apply it at all: it failed the control too.")
    if parser := clues.on_a_parsed_call(faults, evidence):
        return Conclusion(None, parser, ("The model may have written it so. The server's log of the raw text tells.",))
    match faults.cause:
        case "token_limit":
            return _cut_off(faults, evidence)
        case "not_enforced":
            return _not_enforced(faults, evidence)
        case "unparsed_tool_call":
            return _unparsed_call(faults, evidence)
        case "loop" if faults.in_thought:
            return Conclusion("loop", "No constraint reaches the reasoning. Cap or turn off thinking, or sample it.")
        case None:
            leftover = "A reasoning parser or a template may have left it. To tell, turn thinking off."
            return Conclusion(None, "Strip the output.", (leftover, _NEVER_APPLIED))
    return Conclusion(faults.cause, _REMEDIES[faults.cause])


def _unparsed_call(faults: Faults, evidence: Evidence) -> Conclusion:
    text = evidence.reply.text
    if evidence.reply.calls and not text.strip():
        return Conclusion(
            faults.cause, "The server's parser left the arguments out. For a tool with none, read them as `{}`."
        )
    if (opened := text.count("<tool_call>")) != (closed := text.count("</tool_call>")):
        counts = f"It has {opened} of `<tool_call>` and {closed} of `</tool_call>`"
        remedy = f"{counts}, and a parser leaves such text alone. A `tool_choice` of `required` constrains the tags."
        return Conclusion(faults.cause, remedy)
    missing = "The server may lack this model's tool-call parser or template. Then no call is ever parsed."
    failing = (
        "If other calls are parsed, the parser fails on this form, or only when streaming. Turn `stream` off to tell."
    )
    return Conclusion(faults.cause, "The server left the call in the content.", (missing, failing))


def _cut_off(faults: Faults, evidence: Evidence) -> Conclusion:
    reply, request = evidence.reply, evidence.request
    stops, is_empty = request.stop if request else (), not faults.answer.strip() and not faults.in_thought
    thought = "The reasoning used up the tokens. Raise the limit, or turn thinking off."
    remedy = clues.full_context(evidence) or (thought if faults.in_thought else _REMEDIES["token_limit"])
    if reply.finish == "length" or evidence.used_every_token:
        relabelled = f"It used all {reply.written_tokens} tokens, whatever the finish reason says."
        hidden = "Tokens were spent and none shown, most likely on reasoning."
        return Conclusion(
            "token_limit",
            remedy,
            notes=(relabelled,) * (reply.finish != "length")
            + (hidden,) * (is_empty and reply.written_tokens not in (0, 1)),
        )
    fitting = [stop for stop in stops if faults.answer and _may_follow(faults.answer, stop, evidence.constraint)]
    if stop := reply.stop_string or (fitting[0] if fitting and reply.finish else None):
        sure = "The server says that" if reply.stop_string else "Most likely"
        return Conclusion(None, f"{sure} the stop string `{visible(stop)}` ended it. Take that out of the request.")
    if reply.finish:
        return _ended_early(faults, evidence, is_empty)
    if is_empty:
        hidden = "The text may be in the reply's reasoning or tool calls, or the tokens may have run out."
        return Conclusion(None, "Paste the server's whole reply.", (hidden,))
    if fitting:
        limit = "The token limit may have cut it. The finish reason is then `length`."
        return Conclusion(None, f"The stop string `{visible(fitting[0])}` could come next.", (_STOP_STRING, limit))
    unsure = "If the finish reason is not `length`, a stop string or the model ended it. Paste the whole reply to tell."
    return Conclusion("token_limit", remedy, (unsure,))


def _ended_early(faults: Faults, evidence: Evidence, is_empty: bool) -> Conclusion:
    reply, request = evidence.reply, evidence.request
    still_open = list(request.caveats) if request else []
    if is_empty and (reply.written_tokens or 0) > 1:
        still_open.append(
            f"It wrote {reply.written_tokens} tokens and shows none, so a reasoning or tool-call parser may have "
            "swallowed them. To tell, ask again with no tools and no thinking."
        )
    elif faults.in_thought:
        still_open.append("The reasoning parser may have taken a plain answer for reasoning. To tell, turn it off.")
    else:
        still_open.append(_ENDED_FREELY)
    still_open += [_STOP_STRING] * (request is None or bool(request.stop))
    if not (request and request.max_tokens and reply.written_tokens):
        still_open.append("A proxy may have renamed `length`. To tell, compare the tokens used with the limit.")
    said = f"The finish reason is `{visible((reply.finish or '')[:40])}`, and not the token limit."
    return Conclusion(None, said, tuple(still_open))


def _may_follow(text: str, stop: str, constraint: Constraint) -> bool:
    """Inside a string any word could, so that is no evidence."""
    is_in_words = (constraint.read_syntax(text).inside and stop[0].isalnum()) or stop.startswith("<")
    return not is_in_words and constraint.read_syntax(text + stop).accepted == len(text + stop)


def _not_enforced(faults: Faults, evidence: Evidence) -> Conclusion:
    first, constraint, request = faults.problems[0], evidence.constraint, evidence.request
    if restarted := clues.restart(evidence.reply.text, constraint):
        return Conclusion("not_enforced", restarted)
    is_only_words = not first.position and not first.keyword and not faults.wrappings
    if (
        is_only_words
        and (evidence.reply.finish == "length" or evidence.used_every_token)
        and not evidence.reply.reasoning
    ):
        ignored = request.ignored if request else ""
        return Conclusion(
            None, "It reached the token limit with no answer begun.", (_UNMARKED_THOUGHT, ignored or _NEVER_APPLIED)
        )
    if request and request.ignored:
        return Conclusion("not_enforced", request.ignored)
    is_unmasked = is_only_words or "not_enforced" in faults.wrappings
    engines = [] if is_unmasked else constraint.engines_admitting(faults.answer)
    admit = f"{' and '.join(engines)}, as shipped, admit{'s' * (len(engines) == 1)} this very text."
    part = f"`{first.keyword}`" if first.keyword else "this part"
    if evidence.is_applied:
        remedy = f"{evidence.server} passed the control, so it applies constraints, and doesn't enforce {part}."
        return Conclusion(
            "not_enforced", f"{remedy} Check that yourself, or write it another way.", (), (admit,) * bool(engines)
        )
    if engines:
        which = "it" if len(engines) == 1 else "one of them"
        remedy = f"{admit} If the server runs on {which}, write {part} another way or switch engines."
        return Conclusion("not_enforced", remedy, (_NEVER_APPLIED,))
    if evidence.reply.calls:
        unmasked = "Many servers constrain a call's arguments only under a `tool_choice` of `required` or of one tool."
        parser = f"The server's parser may have changed what the model wrote.{clues.unstreamed(evidence.reply)}"
        return Conclusion("not_enforced", unmasked, (parser,))
    if not is_unmasked:
        doubts = request.doubts if request else ()
        return Conclusion(
            "not_enforced", f"The server didn't enforce {part}.", (_NEVER_APPLIED, _PARTLY_APPLIED, *doubts)
        )
    where = (
        "The request shows no sure fault." if request and request.prompt else "Paste the request, to check its field."
    )
    unmarked = [_UNMARKED_THOUGHT] * (is_only_words and not evidence.reply.finish)
    remedy = f"No mask allows this text, so none was applied to it. {where}"
    return Conclusion("not_enforced", remedy, (*clues.on_the_servers_side(evidence), *unmarked))
