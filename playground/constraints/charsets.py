"""Sets of characters, held as sorted, disjoint, inclusive ranges of code points.

Surrogates are in no set, because UTF-8 can't spell them and so no model can write one.
"""

import re
import sys
import warnings
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

CharSet = tuple[tuple[int, int], ...]

EVERYTHING: CharSet = ((0, 0xD7FF), (0xE000, sys.maxunicode))
_SHORTHANDS = (r"\d", r"\s", r"\w")
_CODE = re.compile(r"u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}")
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\v": r"\v"}


def from_ranges(ranges: Iterable[tuple[int, int]]) -> CharSet:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    clipped = ((max(low, first), min(high, last)) for low, high in merged for first, last in EVERYTHING)
    return tuple((low, high) for low, high in clipped if low <= high)


def of(characters: str) -> CharSet:
    return from_ranges((ord(c), ord(c)) for c in characters)


def complement(chars: CharSet) -> CharSet:
    starts = [0, *(high + 1 for _, high in chars)]
    ends = [*(low - 1 for low, _ in chars), sys.maxunicode]
    return from_ranges((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)


def without(chars: CharSet, removed: CharSet) -> CharSet:
    return complement(from_ranges(complement(chars) + removed))


def contains(chars: CharSet, character: str) -> bool:
    return any(low <= ord(character) <= high for low, high in chars)


def count(chars: CharSet) -> int:
    return sum(high - low + 1 for low, high in chars)


@lru_cache(maxsize=4096)
def matched_by(atom: str, flags: int = 0) -> CharSet:
    """The characters that a one-character pattern matches. `re` itself is asked, so the meaning is Python's."""
    with warnings.catch_warnings(action="ignore"):
        runs, first = re.compile(f"(?:{atom})+", flags), re.compile(atom, flags)
    if not flags & re.IGNORECASE and (literal := re.fullmatch(r"\\([^0-9A-Za-z])|([^.])", atom, re.DOTALL)):
        return of(literal[1] or literal[2])
    if flags & re.IGNORECASE or r"\N" in atom or atom in _SHORTHANDS:
        return found_by(first, runs)
    # Whether a character matches can change only at one that the atom names, or where a shorthand's range ends.
    named = {*range(0x200), *map(ord, atom), *(int(code[1:], 16) for code in _CODE.findall(atom))}
    named |= {point for name in _SHORTHANDS if name in atom.lower() for span in matched_by(name, 0) for point in span}
    starts = sorted(point for point in named | {point + 1 for point in named} if point <= sys.maxunicode)
    spans = zip(starts, [*(start - 1 for start in starts[1:]), sys.maxunicode], strict=True)
    return from_ranges(span for span in spans if first.match(chr(span[0])))


def found_by(first: re.Pattern[str], runs: re.Pattern[str]) -> CharSet:
    """Try every character. Searching for one skips what doesn't match far faster than searching for runs of them."""
    ranges, position, text = [], 0, _every_character()
    while (found := first.search(text, position)) and (run := runs.match(text, found.start())):
        ranges.append((run.start(), run.end() - 1))
        position = run.end()
    return from_ranges(ranges)


@cache
def _every_character() -> str:
    return np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


def visible(text: str) -> str:
    """The text with control and other unprintable characters written as Python escapes."""
    return "".join(c if c.isprintable() else _ESCAPES.get(c, c.encode("unicode_escape").decode()) for c in text)


def class_body(chars: CharSet) -> str:
    """What stands between the brackets of a Python character class for this set."""

    def spell(point: int) -> str:
        return "\\" + chr(point) if chr(point) in "\\[]^-" else visible(chr(point))

    return "".join(
        spell(low) if low == high else spell(low) + ("-" if high > low + 1 else "") + spell(high) for low, high in chars
    )


def notation(chars: CharSet) -> str:
    """A short character class for people to read. It ends in an ellipsis when the set is too ragged to list."""
    others = complement(chars)
    if not others:
        return "any"
    negated = count(others) < count(chars)
    listed = others if negated else chars
    return "[" + ("^" if negated else "") + class_body(listed[:8]) + ("…" if len(listed) > 8 else "") + "]"
