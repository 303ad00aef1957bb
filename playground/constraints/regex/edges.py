"""Take anchors and lookaheads off a pattern's edges, for readers that know neither: llguidance, and a JSON string.

`^(?=.*[0-9])\\w+$` becomes the clause "matches `\\w+` and also matches `.*[0-9]` followed by anything".
"""

from dataclasses import dataclass

from playground.constraints.expression import (
    ANY_TEXT,
    EMPTY,
    NEWLINE,
    Anchor,
    Chars,
    Choice,
    Expression,
    Look,
    Repeat,
    Sequence,
    assertions,
    choice,
    optional,
    sequence,
)
from playground.errors import Span

_Assertions = tuple[Anchor | Look, ...]


@dataclass(frozen=True)
class Clause:
    """The strings that match all of `required` and none of `forbidden`."""

    required: tuple[Expression, ...]
    forbidden: tuple[Expression, ...] = ()


class InnerAssertion(Exception):
    """An anchor or lookaround that is not at an edge, so that only an automaton can follow it."""

    def __init__(self, span: Span) -> None:
        self.span = span


def clauses(expression: Expression, *, open_start: bool = False, open_end: bool = False) -> list[Clause]:
    """The pattern as alternatives with no assertion in them. Any text may stand at an open side with no anchor."""
    return [
        _clause(leading, body, trailing, open_start, open_end)
        for leading, rest in _peel(expression, at_start=True)
        for trailing, body in _peel(rest, at_start=False)
    ]


def _clause(leading: _Assertions, body: Expression, trailing: _Assertions, open_start: bool, open_end: bool) -> Clause:
    if inner := assertions(body):
        raise InnerAssertion(inner[0].span)
    if body is EMPTY and not trailing:
        trailing = tuple(edge for edge in leading if isinstance(edge, Anchor) and edge.kind in ("end", "dollar"))
        leading = tuple(edge for edge in leading if edge not in trailing)
    starts, ends = ({a.kind for a in edge if isinstance(a, Anchor)} for edge in (leading, trailing))
    open_start = open_start and "start" not in starts
    before = ANY_TEXT if open_start else EMPTY
    after = EMPTY if not open_end or "end" in ends else optional(NEWLINE) if "dollar" in ends else ANY_TEXT
    required = [sequence(before, body, after)]
    forbidden: list[Expression] = []
    for edge in leading:
        if isinstance(edge, Look) and edge.ahead and not open_start:
            (required if edge.positive else forbidden).append(_lookahead(edge))
        elif isinstance(edge, Anchor) and edge.kind == "boundary" and not open_start:
            required.append(sequence(Chars(edge.word), ANY_TEXT))
        elif isinstance(edge, Anchor) and edge.kind in ("end", "dollar") and not open_start:
            required.append(optional(NEWLINE) if edge.kind == "dollar" else EMPTY)
        elif not (isinstance(edge, Anchor) and edge.kind in ("start", "line_start") and not open_start):
            raise InnerAssertion(edge.span)
    for edge in trailing:
        if isinstance(edge, Anchor) and edge.kind == "boundary" and not open_end:
            required.append(sequence(ANY_TEXT, Chars(edge.word)))
        elif not (isinstance(edge, Anchor) and edge.kind in ("end", "dollar", *([] if open_end else ["line_end"]))):
            raise InnerAssertion(edge.span)
    return Clause(tuple(required), tuple(forbidden))


def _lookahead(look: Look) -> Expression:
    parts = clauses(look.body, open_end=True)
    if any(len(part.required) > 1 or part.forbidden for part in parts):
        raise InnerAssertion(look.span)
    return choice(part.required[0] for part in parts)


def _peel(expression: Expression, at_start: bool) -> list[tuple[_Assertions, Expression]]:
    """Alternatives, each as the assertions at one edge and what is left."""
    if not assertions(expression):
        return [((), expression)]
    match expression:
        case Anchor() | Look():
            return [((expression,), EMPTY)]
        case Choice(branches):
            return [part for branch in branches for part in _peel(branch, at_start)]
        case Repeat(item, least, 1):
            return _peel(item, at_start) + ([((), EMPTY)] if least == 0 else [])
        case Sequence(items):
            edge, others = (items[0], items[1:]) if at_start else (items[-1], items[:-1])
            parts = []
            for taken, left in _peel(edge, at_start):
                if left is EMPTY:
                    parts += [(taken + more, rest) for more, rest in _peel(sequence(*others), at_start)]
                else:
                    parts.append((taken, sequence(left, *others) if at_start else sequence(*others, left)))
            return parts
    return [((), expression)]
