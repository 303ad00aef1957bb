"""The box for a JSON string or number that must meet several schemas at once."""

import json
import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

from playground.constraints.engines.automaton.to_expression import without_assertions
from playground.constraints.engines.llguidance.engine import grammar_error, is_empty
from playground.constraints.engines.llguidance.lark_text import grammar_of, schema_grammar
from playground.constraints.expression import (
    ANY_TEXT,
    NOTHING,
    Anchor,
    Box,
    Expression,
    Intersection,
    Look,
    choice,
    sequence,
    to_rust,
)
from playground.constraints.regex.edges import Clause
from playground.constraints.regex.parser import pattern_of
from playground.constraints.schema import numbers, strings
from playground.constraints.schema.alternatives import Alternative, each
from playground.constraints.schema.patterns import FORMATS, LLGUIDANCE_FORMATS, format_pattern, searched_for
from playground.constraints.schema.problems import Problem, unenforced
from playground.constraints.schema.range_gaps import lost_number
from playground.constraints.schema.subschemas import AT, Node
from playground.limits import Limits

_OPTIONS = {"x-guidance": {"whitespace_flexible": False, "json_allow_general_unicode_escapes": True}}
_FRACTIONAL = pattern_of(r"-?[0-9]{1,9}\.0{0,5}[1-9][0-9]*")
_ROUNDS_UP = pattern_of(r"-?[0-9]+\.9{6}")
_LONGEST_LABEL = 200


class Scalars:
    """`problems` collects what can't be enforced. `is_plain` is as in unlisted_keys.py."""

    def __init__(self, limits: Limits, is_plain: bool) -> None:
        self.limits, self.is_plain = limits, is_plain
        self.problems: list[Problem] = []

    def string(self, nodes: Alternative, label: str = "") -> Expression:
        least, most = max(each(nodes, "minLength"), default=0), min(each(nodes, "maxLength"), default=None)
        if most is not None and least > most:
            return NOTHING
        formats = [name for name in each(nodes, "format") if name in (*FORMATS, *LLGUIDANCE_FORMATS)]
        self._give_up([node for node in nodes if node.get("format") not in formats], "format")
        label = label or _string_label(nodes, formats, least, most)
        # llguidance can't cross our pattern for an address with a length, but it can its own.
        theirs = [name for name in formats if name not in FORMATS or (name == "email" and (least or most is not None))]
        if theirs and (box := self._formatted(nodes, theirs, least, most, label)):
            return box
        self._give_up([node for node in nodes if node.get("format") in theirs], "format")
        clauses = [self._clause(pattern) for pattern in each(nodes, "pattern")]
        clauses += [Clause((format_pattern(name),)) for name in formats if name not in theirs]
        unwanted = [_written(self._clause(pattern)) for pattern in each(each(nodes, "not"), "pattern")]
        clauses += [Clause((ANY_TEXT,))] if unwanted and not clauses else []  # which holds it to one spelling
        if listed := [value for value in _excluded(nodes) if isinstance(value, str)]:
            unwanted.append(strings.spellings_of(listed))
        wanted, widths = list(map(_written, clauses)), [clause.required[0].width for clause in clauses]
        is_implied = any(low >= least and (most is None or high <= most) for low, high in widths)
        counted = [] if is_implied else [strings.string(least, most, any_escape=not self.is_plain)]
        body = _all_of(wanted + counted, unwanted)
        if isinstance(body, Intersection) and wanted and counted and _verdict(grammar_of(body)) == "refused":
            for keyword in ("minLength", "maxLength"):
                self._give_up(nodes, keyword, "beside this pattern")
            body = _all_of(wanted, unwanted)
        may_be_empty = isinstance(body, Intersection) and (wanted or most is not None)
        return (
            NOTHING if body is NOTHING or (may_be_empty and _verdict(grammar_of(body)) == "empty") else Box(body, label)
        )

    def _clause(self, pattern: str) -> Clause:
        clause = searched_for(pattern, self.limits)
        assert isinstance(clause, Clause)  # the normal form holds no other pattern
        return clause

    def _formatted(
        self, nodes: Alternative, formats: list[str], least: int, most: int | None, label: str
    ) -> Expression | None:
        """A string in a format that llguidance has a pattern for. None if it can't take that with the rest."""
        clauses = [self._clause(pattern) for pattern in each(nodes, "pattern")]
        parts: list[Node] = [{"format": name} for name in each(nodes, "format") if name in (*formats, *FORMATS)]
        parts += [{"pattern": f"^(?:{to_rust(part)})$"} for clause in clauses for part in clause.required]
        schema = {"type": "string", "allOf": parts, "minLength": least} | ({} if most is None else {"maxLength": most})
        if each(nodes, "not") or any(clause.forbidden for clause in clauses):
            return None
        return _delegated(schema, strings.string(), label)

    def number(self, kind: str, nodes: Alternative) -> Expression:
        """Listed numbers that are ruled out cut the range into pieces."""
        lows, highs = zip(*map(numbers.bounds_of, (*nodes, {})), strict=True)
        low, high = numbers.tightest(lows, highs)
        holes = sorted({Decimal(str(value)) for value in _excluded(nodes) if type(value) in (int, float)})
        cuts = [numbers.Bound(hole, True) for hole in holes if numbers.is_between(hole, low, high)]
        pieces = choice(self._range(kind, nodes, *bounds) for bounds in pairwise([low, *cuts, high]))
        boxes = [node for node in pieces.walk() if isinstance(node, Box)]
        if len(boxes) < 2 or any(box.schema for box in boxes):
            return pieces
        others = ", ".join(str(cut.value) for cut in cuts)
        return Box(choice(box.body for box in boxes), f"{_range_label(kind, low, high)}, not {others}"[:_LONGEST_LABEL])

    def _range(
        self, kind: str, nodes: Alternative, low: numbers.Bound | None, high: numbers.Bound | None
    ) -> Expression:
        label, steps = _range_label(kind, low, high), [Fraction(str(step)) for step in each(nodes, "multipleOf")]
        is_fractional = "integer" in each(each(nodes, "not"), "type")
        if is_fractional and (kind == "integer" or (steps and all(step.denominator == 1 for step in steps))):
            return NOTHING
        schema: Node = {"type": kind} | numbers.as_keywords(low, high)
        if steps and not is_fractional:
            step = Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)))
            stepped = schema | {"multipleOf": int(step) if step.denominator == 1 else float(step)}
            if box := self._delegated_number(stepped, nodes, f"{label}, in steps of {stepped['multipleOf']}"):
                return box
        self._give_up(nodes, "multipleOf")
        if not numbers.has_short_bounds(kind, low, high):
            if not is_fractional and (box := self._delegated_number(schema, nodes, label)):
                return box
            low, high = numbers.shortened(low, high)
        body = numbers.integers(low, high) if kind == "integer" else numbers.decimals(low, high)
        if is_fractional:  # and far enough from a whole number that no reader rounds it to one
            tests = Look(sequence(_FRACTIONAL, Anchor("end", (0, 0))), True, True), Look(_ROUNDS_UP, True, False)
            body, label = without_assertions(sequence(*tests, body)), f"{label}, not whole"
        return NOTHING if body is NOTHING else Box(body, label)

    def _delegated_number(self, schema: Node, nodes: Alternative, label: str) -> Expression | None:
        box = _delegated(schema, numbers.decimals(None, None), label)
        if isinstance(box, Box) and schema["type"] == "number" and (lost := lost_number(schema)):
            message = f"llguidance can't write some numbers in this range, such as `{lost}`."
            pointer = next((node[AT] for node in nodes if AT in node), "")
            self.problems.append(
                Problem("warning", f"{message} A model that wants one is made to add a digit.", pointer)
            )
        return box

    def _give_up(self, nodes: Alternative | list[Node], keyword: str, why: str = "") -> None:
        self.problems += [unenforced(keyword, node.get(AT, ""), why) for node in nodes if keyword in node]


def _excluded(nodes: Alternative) -> list[Any]:
    return [value for values in each(each(nodes, "not"), "enum") for value in values]


def _written(clause: Clause) -> Expression:
    return _all_of(*(list(map(strings.string_matching, parts)) for parts in (clause.required, clause.forbidden)))


def _all_of(wanted: list[Expression], unwanted: list[Expression]) -> Expression:
    return wanted[0] if len(wanted) == 1 and not unwanted else Intersection(tuple(wanted), tuple(unwanted))


@lru_cache(maxsize=256)
def _verdict(grammar: str) -> str:
    if error := grammar_error(grammar):
        return "empty" if "Unsatisfiable" in error else "refused"
    return "empty" if is_empty(grammar) else "taken"


def _delegated(schema: Node, outline: Expression, label: str) -> Expression | None:
    text = json.dumps(schema | _OPTIONS)
    return {"taken": Box(outline, label, schema=text), "empty": NOTHING}.get(_verdict(schema_grammar(text)))


def _string_label(nodes: Alternative, formats: list[str], least: int, most: int | None) -> str:
    parts = [*formats, *(f"/{pattern}/" for pattern in each(nodes, "pattern"))] or ["string"]
    if least or most is not None:
        parts.append(f"length {f'≥ {least}' if most is None else f'≤ {most}' if not least else f'{least}–{most}'}")
    parts += [f"not /{pattern}/" for pattern in each(each(nodes, "not"), "pattern")]
    parts += [f"not {json.dumps(value, ensure_ascii=False)}" for value in _excluded(nodes) if isinstance(value, str)]
    return ", ".join(parts)[:_LONGEST_LABEL]


def _range_label(kind: str, low: numbers.Bound | None, high: numbers.Bound | None) -> str:
    above = low and f"{'>' if low.is_open else '≥'} {low.value:g}"
    below = high and f"{'<' if high.is_open else '≤'} {high.value:g}"
    return f"{kind} {', '.join(filter(None, [above, below]))}".strip()
