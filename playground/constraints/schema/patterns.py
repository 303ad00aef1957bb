"""The regexes inside a schema: `pattern`, `patternProperties`, and the formats that are enforced as patterns."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from playground.constraints.engines.automaton.graph import TooLarge
from playground.constraints.engines.automaton.to_expression import without_assertions
from playground.constraints.expression import ANY_TEXT, EMPTY, Anchor, Expression, Sequence, choice, sequence
from playground.constraints.regex import atoms
from playground.constraints.regex.edges import Clause, InnerAssertion, clauses
from playground.constraints.regex.parser import parse, pattern_of
from playground.constraints.regex.problems import apply_changes
from playground.constraints.schema.problems import Problem
from playground.constraints.schema.subschemas import pointer_to, with_referenced
from playground.errors import ConstraintError
from playground.limits import Limits, past_limit

_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
_MONTH_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_DATE = f"(?:{_YEAR}-{_MONTH_DAY}|(?:[0-9]{{2}}{_FOURTH}|{_FOURTH}00)-02-29)"
_HOUR_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_HOUR_MINUTE}:[0-5][0-9](?:\.[0-9]+)?(?:Z|[+-]{_HOUR_MINUTE})"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_LABEL = "[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_MAILBOX = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}T{_TIME}",
    "email": rf"{_MAILBOX}(?:\.{_MAILBOX})*@{_LABEL}(?:\.{_LABEL})+",
    "ipv4": rf"{_OCTET}(?:\.{_OCTET}){{3}}",
    "uuid": "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
}

LLGUIDANCE_FORMATS = ("duration", "hostname", "ipv6", "uri")


@cache
def format_pattern(name: str) -> Expression:
    return pattern_of(FORMATS[name])


def translate_patterns(schema: Any, limits: Limits) -> list[Problem]:
    """Respell JavaScript's syntax for Python, in place, and report each pattern that `re` still can't read."""
    problems = []

    def translated(pattern: str, pointer: str) -> str:
        if len(pattern) > limits.regex_chars:
            message = past_limit("This pattern has too many characters", "regex_chars", limits)
            problems.append(Problem("error", message, pointer))
        elif atoms.python_error(pattern):
            atom = re.compile(f"{atoms.CLASS.pattern}|{atoms.ESCAPE.pattern}", re.DOTALL)
            pattern = atom.sub(lambda found: atoms.in_python_syntax(found[0]), pattern)
            edits = [p.edit for p in parse(pattern, limits).errors if p.edit and p.edit.translates]
            pattern = apply_changes(pattern, [change for edit in edits for change in edit.changes])
            if atoms.python_error(pattern):
                problems.extend(Problem("error", p.message, pointer) for p in parse(pattern, limits).errors[:5])
        return pattern

    for pointer, node in list(with_referenced(schema)):
        if isinstance(node.get("pattern"), str):
            node["pattern"] = translated(node["pattern"], pointer_to(pointer, "pattern"))
        if isinstance(by_pattern := node.get("patternProperties"), dict):
            here = pointer_to(pointer, "patternProperties")
            node["patternProperties"] = {translated(key, pointer_to(here, key)): v for key, v in by_pattern.items()}
    return problems


@lru_cache(maxsize=256)
def searched_for(pattern: str, limits: Limits) -> Clause | str:
    """What a whole string must match, and must not, for `re.search` to succeed. Or else the construct in the way."""
    parsed = parse(pattern, limits)
    if parsed.errors:
        return f"because of `{pattern[slice(*parsed.errors[0].span)][:40]}`"
    with suppress(InnerAssertion):
        parts = clauses(parsed.expression, open_start=True, open_end=True)
        if len(parts) == 1:
            return parts[0]
        if all(len(part.required) == 1 and not part.forbidden for part in parts):
            return Clause((choice(part.required[0] for part in parts),))
    expression = parsed.expression
    first = expression.items[0] if isinstance(expression, Sequence) and expression.items else None
    before = EMPTY if isinstance(first, Anchor) and first.kind == "start" else ANY_TEXT
    try:
        return Clause((without_assertions(sequence(before, expression, ANY_TEXT)),))
    except TooLarge:
        return "because its lookarounds need too many states"
    except ConstraintError as error:
        return f"because of `{pattern[slice(*error.diagnostics[0].span or (0, 0))][:40]}` inside a lookaround"


def pattern_problem(pattern: str, limits: Limits) -> str:
    return found if isinstance(found := searched_for(pattern, limits), str) else ""
