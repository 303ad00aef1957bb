"""Expressions for exactly the JSON numbers between a schema's bounds."""

import math
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from playground.constraints.expression import EMPTY, NOTHING, Chars, Expression, choice, literal, repeat, sequence
from playground.constraints.regex.parser import pattern_of
from playground.constraints.schema.subschemas import Node

BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_MOST_DIGITS = 20  # in a bound, on either side of the point
_LARGEST = 10**_MOST_DIGITS
_FEW = 100
_DIGIT = pattern_of("[0-9]")
_DIGITS, _ZEROS, _NOT_ALL_ZEROS = map(pattern_of, ["[0-9]+", "0+", "0*[1-9][0-9]*"])
_NUMBER = pattern_of(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


class Bound(NamedTuple):
    value: Decimal
    is_open: bool

    def for_floats(self, inward: float) -> "Bound":
        """Seventeen nines after the point are read as 1.0, so an open bound moves to the next float. Zero needn't."""
        return Bound(Decimal(repr(math.nextafter(self.value, inward))), False) if self.is_open and self.value else self

    def negated(self) -> "Bound":
        return Bound(-self.value, self.is_open)

    def fraction(self) -> "Bound":
        return Bound(self.value % 1, self.is_open)

    def shifted(self) -> "Bound":
        """The bound on the digits that follow the first after the point."""
        return Bound(self.value * 10 % 1, self.is_open)


_ZERO = Bound(Decimal(0), False)


def bounds_of(node: Node) -> tuple[Bound | None, Bound | None]:
    """The tightest lower and upper bound, in the decimals that the schema's author wrote."""
    lows, highs = (
        [Bound(Decimal(str(node[key])), key.startswith("exclusive")) for key in keys if key in node]
        for keys in (BOUNDS[::2], BOUNDS[1::2])
    )
    return tightest(lows, highs)


def tightest(lows: Iterable[Bound | None], highs: Iterable[Bound | None]) -> tuple[Bound | None, Bound | None]:
    high = min(filter(None, highs), key=lambda bound: (bound.value, not bound.is_open), default=None)
    return max(filter(None, lows), default=None), high


def as_keywords(low: Bound | None, high: Bound | None) -> Node:
    named = [(BOUNDS[2 * bound.is_open + side], bound.value) for side, bound in enumerate((low, high)) if bound]
    return {
        keyword: int(value) if value == int(value) and abs(value) < 2**63 else float(value) for keyword, value in named
    }


def has_short_bounds(kind: str, low: Bound | None, high: Bound | None) -> bool:
    values = [bound.value for bound in (low, high) if bound]
    return all(abs(v) <= _LARGEST and (kind == "integer" or v * _LARGEST == int(v * _LARGEST)) for v in values)


def shortened(low: Bound | None, high: Bound | None) -> tuple[Bound | None, Bound | None]:
    """A range inside this one. Bounds such as the largest float are there to say "any number"."""

    def inward(bound: Bound) -> Bound:
        steps = math.ceil(Fraction(max(bound.value, Decimal(-_LARGEST))) * _LARGEST)
        return bound if has_short_bounds("number", bound, None) else Bound(Decimal(steps).scaleb(-_MOST_DIGITS), False)

    return low and inward(low), high and inward(high.negated()).negated()


def few_integers(low: Bound | None, high: Bound | None) -> list[int] | None:
    if not (low and high and high.value - low.value < _FEW):
        return None
    return [n for n in range(math.floor(low.value), math.ceil(high.value) + 1) if is_between(Decimal(n), low, high)]


def is_between(value: Decimal, low: Bound | None, high: Bound | None) -> bool:
    above = not low or value > low.value or (value == low.value and not low.is_open)
    return above and (not high or value < high.value or (value == high.value and not high.is_open))


@lru_cache(maxsize=256)
def integers(low: Bound | None, high: Bound | None) -> Expression:
    least = low and (math.floor(low.value) + 1 if low.is_open else math.ceil(low.value))
    most = high and (math.ceil(high.value) - 1 if high.is_open else math.floor(high.value))
    negative = _naturals(1 if most is None else max(1, -most), None if least is None else -least)
    return choice([_naturals(max(least or 0, 0), most), sequence(literal("-"), negative)])


@lru_cache(maxsize=256)
def decimals(low: Bound | None, high: Bound | None) -> Expression:
    """A number with a bound is written with no exponent."""
    if not low and not high:
        return _NUMBER
    low, high = low and low.for_floats(math.inf), high and high.for_floats(-math.inf)
    positive = _unsigned(max(low or _ZERO, _ZERO), high)
    if low and low.value >= 0:
        return positive
    negative = _unsigned(max(high.negated(), _ZERO) if high else _ZERO, low and low.negated())
    return choice([positive, sequence(literal("-"), negative)])


def _unsigned(low: Bound, high: Bound | None) -> Expression:
    """Those with the whole part of `low`, those with the whole part of `high`, and those between."""

    def part(least: int, most: int | None, low: Bound, high: Bound | None) -> Expression:
        return sequence(_naturals(least, most), _fraction(low, high, literal(".")))

    if high and high.value < low.value:
        return NOTHING
    first, last = int(low.value), high and int(high.value)
    if high and first == last:
        return part(first, first, low.fraction(), high.fraction())
    is_whole = low.fraction() == _ZERO
    bottom = NOTHING if is_whole else part(first, first, low.fraction(), None)
    middle = part(first if is_whole else first + 1, None if last is None else last - 1, _ZERO, None)
    top = part(int(high.value), last, _ZERO, high.fraction()) if high else NOTHING
    return choice([bottom, middle, top])


def _fraction(low: Bound, high: Bound | None, lead: Expression = EMPTY) -> Expression:
    """The digits after the point, for bounds from 0 up to 1. `lead` is written only if a digit is."""
    holds_zero = is_between(Decimal(0), low, high)
    if high and not high.value:
        digits = _ZEROS if holds_zero else NOTHING
    elif not high and not low.value:
        digits = _DIGITS if holds_zero else _NOT_ALL_ZEROS
    elif (first := int(low.value * 10)) == (last := int(high.value * 10) if high else 10):
        digits = sequence(literal(str(first)), _fraction(low.shifted(), high and high.shifted()))
    else:
        bottom = sequence(literal(str(first)), _fraction(low.shifted(), None))
        middle = sequence(_digits(chr(ord("1") + first), str(last - 1)), repeat(_DIGIT))
        top = sequence(literal(str(last)), _fraction(_ZERO, high.shifted())) if high else NOTHING
        digits = choice([bottom, middle, top])
    return choice([EMPTY if holds_zero else NOTHING, sequence(lead, digits)])


def _naturals(low: int, high: int | None) -> Expression:
    if high is None:
        digits = len(str(low))
        return choice([_naturals(low, 10**digits - 1), sequence(_digits("1", "9"), repeat(_DIGIT, digits))])
    if low > high:
        return NOTHING
    lengths = range(len(str(low)), len(str(high)) + 1)
    return choice(_between(str(max(low, 10 ** (n - 1) * (n > 1))), str(min(high, 10**n - 1))) for n in lengths)


def _between(low: str, high: str) -> Expression:
    """Digit strings of one length: those starting as `low` does, those starting as `high` does, and those between."""
    if not low:
        return EMPTY
    rest = len(low) - 1
    if low[1:] == "0" * rest and high[1:] == "9" * rest:
        return sequence(_digits(low[0], high[0]), repeat(_DIGIT, rest, rest))
    if low[0] == high[0]:
        return sequence(literal(low[0]), _between(low[1:], high[1:]))
    middle = sequence(_digits(chr(ord(low[0]) + 1), chr(ord(high[0]) - 1)), repeat(_DIGIT, rest, rest))
    return choice([_between(low, low[0] + "9" * rest), middle, _between(high[0] + "0" * rest, high)])


def _digits(first: str, last: str) -> Expression:
    return Chars(((ord(first), ord(last)),)) if first <= last else NOTHING
