"""llguidance's decimal ranges have gaps: up to 0.95 it can't write `0.9`, and above 0 it can't write `0.50`."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate

from playground.constraints.engines.llguidance import grammar_error, read_text, schema_grammar
from playground.constraints.schema.numbers import BOUNDS, bounds_of, is_between
from playground.constraints.schema.problems import Problem
from playground.constraints.schema.subschemas import AT, Node, subschemas

_MOST_PLACES = 11


def range_gaps(schema: Node) -> Iterator[Problem]:
    """A warning for each range, in a schema in normal form, where a trial near its bounds finds a gap."""
    for _, node in subschemas(schema):
        bounds = tuple((key, node[key]) for key in BOUNDS if key in node)
        if bounds and "number" in node.get("type", ["number"]) and (lost := _lost_number(bounds)):
            message = (
                f"llguidance can't write some numbers in this range, such as `{lost}`. "
                "A model that wants one is made to add a digit."
            )
            yield Problem("warning", message, node[AT])


@lru_cache(maxsize=256)
def _lost_number(bounds: tuple[tuple[str, float], ...]) -> str | None:
    node: Node = {"type": "number", **dict(bounds)}
    grammar, (low, high) = schema_grammar(node), bounds_of(node)
    if grammar_error(grammar):
        return None
    written = [f"{bound.value:f}".partition(".") for bound in (low, high) if bound]
    shortened = [f"{whole}.{start}" for whole, _, part in written for start in accumulate(part[:_MOST_PLACES])]
    padded = [*(f"{whole}.50" for whole, _, _ in written), "-0.50", *(f"{text}0" for text in shortened)]
    for text in shortened + padded:
        if is_between(Decimal(text), low, high) and not (text.startswith("-") and not Decimal(text)):
            reading = read_text(grammar, text.encode())
            if reading.accepted < len(text) or not reading.complete:
                return text
    return None
