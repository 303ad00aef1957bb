"""Take off what stands round the answer in an output, one layer at a time."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from playground.constraints.constraint import Constraint
from playground.results.explanation import Cause

_THOUGHT = "think|thinking|reasoning|seed:think"
_THOUGHT_START = re.compile(
    rf"\s*(?:<(?:{_THOUGHT})>|\[THINK\]|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>)"
)
_THOUGHT_END = re.compile(
    rf"(?:</(?:{_THOUGHT})>|\[/THINK\]|<\|channel\|>final\s*(?:<\|constrain\|>\w*)?<\|message\|>|assistantfinal"
    r"|<\|end\|>(?=<\|start\|>assistant[^\n]{0,40}to=)|<channel\|>)\s*"
)
_CALL_START = re.compile(
    r"(?:(?:<tool_call>|<\|python_tag\|>|<\|tool_call\|>|<function=[\w.-]+>|\[TOOL_CALLS\](?:[\w.-]+(?:\[ARGS\])?)?"
    r"|functools(?=\[)|<｜tool▁calls?▁begin｜>(?:[\w.-]*<｜tool▁sep｜>[\w.-]*(?:\s*```json)?)?"
    r"|(?:<\|start\|>assistant)?(?:<\|channel\|>commentary)? ?to=functions\.[^\n]{0,120}?<\|message\|>)\s*)+"
)
_CALL_END = re.compile(r"</?tool_call>|</function>|<\|call\|>|<\|eom_id\|>|(?:```)?<｜tool▁call▁end｜>")
_CHANNEL_END = re.compile(r"<\|end\|>\s*+(?=[{\[])")  # gpt-oss's reasoning ends, and no final channel is opened
_SPECIAL = re.compile(r"<\|[\w/]+\|>|<｜[\w▁]+｜>|</?s>|<(?:end_of_turn|start_of_turn|eos|bos|pad)>|<turn\|>|\[e~\[")
_FENCE = re.compile(r"```[\w-]*+[ \t]*+\r?+\n?+(.*?)(\r?\n?```|\Z)", re.DOTALL)
_STRING = r'"(?:\\.|[^"\\\n])*+'
_INTO_A_STRING = re.compile(rf'(?:[\s{{}}\[\],:\d.eE+-]|true|false|null|{_STRING}")*+{_STRING}\Z')
_ARGUMENTS = re.compile(
    rf'\[?\s*\{{\s*(?:"type"\s*:\s*"function"\s*,\s*)?"name"\s*:\s*{_STRING}"\s*,\s*"(?:arguments|parameters)"\s*:\s*'
)
_MOST_TRIED = 40


@dataclass(frozen=True)
class Layer:
    """What is left inside runs from `start` to `end`. `what` names the wrapping, which begins at `position`."""

    start: int
    end: int
    what: str
    cause: Cause | None
    position: int = 0
    is_open: bool = False  # nothing closes it, so the text may have been cut off
    is_fence: bool = False


def open_thought(text: str) -> int | None:
    """Where the reasoning starts, if it never ends."""
    start = _THOUGHT_START.match(text)
    return start.end() if start and not (_marker(_THOUGHT_END, text) or _marker(_CHANNEL_END, text)) else None


def thought_in(text: str, layer: Layer) -> str:
    start, end = _THOUGHT_START.match(text), _marker(_THOUGHT_END, text)
    return text[start.end() if start else 0 : end.start() if end else layer.start]


def marked_layer(text: str) -> Layer | None:
    """The outermost wrapping that a model's own markers show."""
    if found := _marker(_THOUGHT_END, text):
        return Layer(found.end(), len(text), "the model's reasoning", "unparsed_reasoning")
    if found := _marker(_CHANNEL_END, text):
        return Layer(found.end(), len(text), "reasoning, with no header for the final channel", "applied_too_early")
    if found := _marker(_CALL_START, text):
        closed = _marker(_CALL_END, text[found.end() :])
        end = found.end() + closed.start() if closed else len(text)
        return Layer(found.end(), end, "a tool call's envelope", "unparsed_tool_call", found.start(), not closed)
    if found := _marker(_SPECIAL, text):
        what = f"the special token `{found[0]}`"
        if text[: found.start()].strip():
            return Layer(0, len(text[: found.start()].rstrip()), what, "stray_token", found.start())
        return Layer(len(text) - len(text[found.end() :].lstrip()), len(text), what, "stray_token", found.start())
    return None


def call_layer(text: str) -> Layer | None:
    """`{"name": …, "arguments": …}`, alone or in a list."""
    if not (found := _ARGUMENTS.match(text, len(text) - len(text.lstrip()))):
        return None
    try:
        end = json.JSONDecoder().raw_decode(text, found.end())[1]
    except (ValueError, RecursionError):
        return Layer(found.end(), len(text), "a tool call's envelope", "unparsed_tool_call", is_open=True)
    return Layer(found.end(), end, "a tool call's envelope", "unparsed_tool_call")


def unmarked_layers(text: str, constraint: Constraint) -> Iterator[Layer]:
    """Parts that might be the answer itself."""
    if fence := _marker(_FENCE, text):
        what = "a code fence" if fence[2] else "a code fence that is never closed"
        yield Layer(*fence.span(1), what, "not_enforced", fence.start(), is_open=not fence[2], is_fence=True)
    if text != text.strip() and not constraint.writes_json:
        yield Layer(len(text) - len(text.lstrip()), len(text.rstrip()), "white space", None)
    for start, end in constraint.spans_in(text):
        yield Layer(
            start,
            end,
            "prose" if text[:start].strip() or text[end:].lstrip()[:1] not in "{[]}" else "more JSON",
            "not_enforced",
            0 if text[:start].strip() else end,
        )
    if (
        constraint.writes_json
        and (opening := re.search(r'\{\s*"|\[\s*[{"]', text))
        and text[: opening.start()].strip("[ \t\r\n")
    ):
        yield Layer(opening.start(), len(text), "prose", "not_enforced", is_open=True)


def _marker(marker: re.Pattern[str], text: str) -> re.Match[str] | None:
    """The first that is not inside a JSON string, where it would be only text."""
    for _, found in zip(range(_MOST_TRIED), marker.finditer(text), strict=False):
        before = text[: found.start()]
        openings = [opening.start() for opening in re.finditer(r'[{\[]|\A\s*"', before)][-_MOST_TRIED:]
        if not any(_INTO_A_STRING.match(before, opening) for opening in openings):
            return found
    return None
