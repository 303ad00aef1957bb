"""`(?R)` and its kin: why they are refused, and the same pattern unrolled to a fixed depth."""

import re
from dataclasses import dataclass

from playground.constraints.regex.problems import Edit, Problem, apply_changes
from playground.errors import Span

CALL = re.compile(r"\(\?(?:(R|[0-9]{1,3})|(?:&|P>)(\w+))\)")
DEPTH = 3
_MOST_CALLS = 12
_WHY_NOT = (
    "is recursion: the pattern calls itself, as one does to match nested brackets. That takes a count of the brackets "
    "still open, with no upper bound, and a finite-state machine remembers only which of its fixed states it is in. "
    "Unroll the pattern to a fixed depth, or write it as a grammar, which has a stack."
)


@dataclass(frozen=True)
class Recursion:
    span: Span
    group: str


def recursion_problems(source: str, calls: list[Recursion], groups: dict[str, Span]) -> list[Problem]:
    """`groups` maps each group's number and name to the span of its body; "R" and "0" are the whole pattern."""
    edit = None
    if len(calls) <= _MOST_CALLS and all(call.group in groups for call in calls):
        edit = Edit(f"Unroll to depth {DEPTH}", tuple(_expand(source, call, calls, groups, DEPTH) for call in calls))
    return [Problem("error", f"`{source[slice(*call.span)]}` {_WHY_NOT}", call.span, edit) for call in calls]


def _expand(
    source: str, call: Recursion, calls: list[Recursion], groups: dict[str, Span], depth: int
) -> tuple[Span, str]:
    if depth == 1:
        return _remove(source, call.span)
    start, end = groups[call.group]
    inner = [_expand(source, c, calls, groups, depth - 1) for c in calls if start <= c.span[0] < end]
    body = apply_changes(source[start:end], [((a - start, b - start), text) for (a, b), text in inner])
    # A copy can't repeat a group's name, and anchors round the whole pattern would leave it nothing to match.
    body = re.sub(r"(?<!\\)\(\?P?<\w+>", "(?:", body)
    if call.group in ("R", "0"):
        body = re.sub(r"\A\^|(?<!\\)\$\Z", "", body)
    return call.span, f"(?:{body})"


def _remove(source: str, span: Span) -> tuple[Span, str]:
    """The change that makes the innermost call match nothing, as tidily as its place allows."""
    start, end = span
    before, after = source[:start], source[end : end + 1]
    if skipped := re.match(r"[?*][?+]?", source[end:]):
        return (start, end + skipped.end()), ""
    if re.search(r"(?<!\\)\|\Z", before) and after in ("|", ")", ""):
        return (start - 1, end), ""
    return span, "(?!)"
