"""Expressions for JSON's strings."""

import json

from playground.constraints import charsets
from playground.constraints.expression import (
    NOTHING,
    Chars,
    Expression,
    choice,
    literal,
    map_atoms,
    repeat,
    sequence,
)
from playground.constraints.regex.parser import pattern_of

_ESCAPED = charsets.of('"\\' + "".join(map(chr, range(0x20))))
_QUOTE = literal('"')
_PLAIN = Chars(charsets.complement(_ESCAPED), r'[^"\\]')
_CONTROL_ESCAPE = pattern_of(r'\\(?:["\\/bfnrt]|u00[01][0-9a-fA-F])')
_ANY_ESCAPE = pattern_of(
    r'\\(?:["\\/bfnrt]|u(?:[0-9a-cefA-CEF][0-9a-fA-F]|[dD][0-7]|[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F])[0-9a-fA-F]{2})'
)
_NEEDLESS_ESCAPE = pattern_of(r"\\u00(?:[2-6][0-9a-fA-F]|7[0-9a-eA-E])")


def string(least: int = 0, most: int | None = None, any_escape: bool = False) -> Expression:
    """A counted string repeats its states per character, so there `\\u` is kept for the characters that need it."""
    escape = _ANY_ESCAPE if any_escape or (least <= 1 and most is None) else _CONTROL_ESCAPE
    return sequence(_QUOTE, repeat(choice([_PLAIN, escape]), least, most), _QUOTE)


def spellings_of(texts: list[str]) -> Expression:
    """Every way to write these strings, and also any string that spells a printable ASCII character with `\\u`."""

    def character(plain: str) -> Expression:
        units = plain.encode("utf-16-be").hex(" ", 2).split()
        coded = [sequence(literal("\\u"), *(Chars(charsets.of(d + d.upper())) for d in unit)) for unit in units]
        usual = literal(json.dumps(plain, ensure_ascii=False)[1:-1])
        return choice([usual, literal("\\/") if plain == "/" else NOTHING if " " <= plain <= "~" else sequence(*coded)])

    listed = choice(sequence(*map(character, text)) for text in texts)
    any_text = repeat(choice([_PLAIN, _ANY_ESCAPE]))
    return sequence(_QUOTE, choice([listed, sequence(any_text, _NEEDLESS_ESCAPE, any_text)]), _QUOTE)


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
