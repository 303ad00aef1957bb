"""llguidance's decimal ranges have gaps: up to 0.95 it can't write `0.9`, and above 0 it can't write `0.50`."""

import json
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate

from playground.constraints.engines.llguidance.engine import read_text
from playground.constraints.engines.llguidance.lark_text import schema_grammar
from playground.constraints.schema.numbers import bounds_of, is_between
from playground.constraints.schema.subschemas import Node

_MOST_PLACES = 11


def lost_number(node: Node) -> str | None:
    """A number in the range that llguidance can't write, if a trial near the bounds finds one."""
    grammar, (low, high) = schema_grammar(json.dumps(node)), bounds_of(node)
    written = [f"{bound.value:f}".partition(".") for bound in (low, high) if bound]
    shortened = [f"{whole}.{start}" for whole, _, part in written for start in accumulate(part[:_MOST_PLACES])]
    padded = [*(f"{whole}.50" for whole, _, _ in written), "-0.50", *(f"{text}0" for text in shortened)]
    for text in shortened + padded:
        is_multiple = "multipleOf" not in node or _is_written_multiple(Decimal(text), Decimal(str(node["multipleOf"])))
        if is_multiple and is_between(Decimal(text), low, high) and not (text.startswith("-") and not Decimal(text)):
            reading = read_text(grammar, text.encode())
            if reading.accepted < len(text) or not reading.complete:
                return text
    return None


def _is_written_multiple(number: Decimal, step: Decimal) -> bool:
    """A multiple is written with no more decimals than its step has."""
    return not Fraction(number) % Fraction(step) and int(number.as_tuple().exponent) >= int(step.as_tuple().exponent)
