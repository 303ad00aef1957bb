"""Expressions for JSON's strings and numbers."""

import json

from playground.constraints import charsets
from playground.constraints.expression import (
    EMPTY,
    NOTHING,
    Chars,
    Expression,
    choice,
    literal,
    map_atoms,
    optional,
    repeat,
    sequence,
)
from playground.constraints.regex.parser import pattern_of

_ESCAPED = charsets.of('"\\' + "".join(map(chr, range(0x20))))
_QUOTE = literal('"')
_PLAIN = Chars(charsets.complement(_ESCAPED), r'[^"\\]')
_DIGIT = pattern_of("[0-9]")
_FRACTION = pattern_of(r"(?:\.[0-9]+)?")
_ZERO_FRACTION = pattern_of(r"(?:\.0+)?")
_CONTROL_ESCAPE = pattern_of(r'\\(?:["\\/bfnrt]|u00[01][0-9a-fA-F])')
_ANY_ESCAPE = pattern_of(
    r'\\(?:["\\/bfnrt]|u(?:[0-9a-cefA-CEF][0-9a-fA-F]|[dD][0-7]|[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F])[0-9a-fA-F]{2})'
)
NUMBER = pattern_of(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")


def string(least: int = 0, most: int | None = None) -> Expression:
    """A counted string repeats its states per character, so there `\\u` is kept for the characters that need it."""
    escape = _ANY_ESCAPE if least <= 1 and most is None else _CONTROL_ESCAPE
    return sequence(_QUOTE, repeat(choice([_PLAIN, escape]), least, most), _QUOTE)


def string_matching(pattern: Expression) -> Expression:
    return sequence(_QUOTE, map_atoms(pattern, _as_json), _QUOTE)


def _as_json(atom: Expression) -> Expression:
    special = [chr(p) for low, high in _ESCAPED for p in range(low, high + 1)]
    if not isinstance(atom, Chars) or not (escaped := [c for c in special if charsets.contains(atom.chars, c)]):
        return atom
    by_stem: dict[str, str] = {}
    for spelling in (json.dumps(character)[1:-1] for character in escaped):
        by_stem[spelling[:-1]] = by_stem.get(spelling[:-1], "") + spelling[-1]
    escapes = [sequence(literal(stem), Chars(charsets.of(last))) for stem, last in by_stem.items()]
    plain = charsets.without(atom.chars, _ESCAPED)
    return choice([Chars(plain, _PLAIN.label if plain == _PLAIN.chars else atom.label) if plain else NOTHING, *escapes])


def integers(low: int | None, high: int | None) -> Expression:
    """The integers from `low` to `high`. None leaves that side open."""
    negative = _naturals(max(1, -high) if high is not None else 1, None if low is None else -low)
    return choice([_naturals(max(low or 0, 0), high), sequence(literal("-"), negative)])


def decimals(low: int | None, high: int | None) -> Expression:
    """The numbers from `low` to `high`, written with no exponent."""

    def unsigned(least: int, most: int | None) -> Expression:
        if most is None:
            return sequence(_naturals(least, None), _FRACTION)
        top = sequence(literal(str(most)), _ZERO_FRACTION) if least <= most else NOTHING
        return choice([sequence(_naturals(least, most - 1), _FRACTION), top])

    negative = NOTHING if low is not None and low >= 0 else unsigned(max(0, -(high or 0)), low and -low)
    return choice([unsigned(max(low or 0, 0), high), sequence(literal("-"), negative)])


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


SPACE = optional(literal(" "))
"""All the white space that may stand between two parts of a document."""
