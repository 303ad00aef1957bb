"""The constraint in a request's field that holds a regex, a list of choices or a grammar."""

import re

from playground.constraints.constraint import Constraint
from playground.constraints.grammar.kind import Grammar
from playground.constraints.regex.kind import Regex
from playground.constraints.requests.fields import Found
from playground.errors import ConstraintError, Diagnostic


def constraint_in(found: Found) -> Constraint:
    value = found.value
    if found.holds == "choice" and isinstance(value, list) and all(isinstance(choice, str) for choice in value):
        return Regex("|".join(re.escape(choice).replace("\\ ", " ") for choice in value))
    if found.holds == "choice" or not isinstance(value, str):
        wanted = "a list of strings" if found.holds == "choice" else "a string"
        raise ConstraintError([Diagnostic("error", f"`{found.field}` must be {wanted}.")])
    return Regex(value) if found.holds == "regex" else Grammar(value)
