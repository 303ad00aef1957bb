"""The regexes inside a schema: `pattern`, `patternProperties`, and the formats that are enforced as patterns."""

import re
from functools import cache
from typing import Any

from playground.constraints.expression import Expression, choice
from playground.constraints.regex import atoms
from playground.constraints.regex.edges import InnerAssertion, clauses
from playground.constraints.regex.parser import parse, pattern_of
from playground.constraints.regex.problems import apply_changes
from playground.constraints.schema.problems import Problem
from playground.constraints.schema.subschemas import pointer_to, with_referenced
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


def searched_for(pattern: str, limits: Limits) -> tuple[list[Expression], bool]:
    """Expressions that a whole string must all match for `re.search` to succeed, and whether they also suffice."""
    parsed = parse(pattern, limits)
    try:
        parts = None if parsed.errors else clauses(parsed.expression, open_start=True, open_end=True)
    except InnerAssertion:
        parts = None
    if parts is None:
        return [], False
    if len(parts) == 1:
        return list(parts[0].required), not parts[0].forbidden
    return [choice(p.required[0] for p in parts)], all(len(p.required) == 1 and not p.forbidden for p in parts)
