"""Find the way in JSON that someone else wrote, with any white space in it and any prose around it."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

from playground.constraints.guide import Reading
from playground.constraints.schema.position import JsonPosition
from playground.errors import Span

_STRING_OR_SPACE = re.compile(r'("(?:\\.|[^"\\])*+(?:"|\\?\Z))|[ \t\r\n]+', re.DOTALL)
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*+"?|[\w.+-]++|\S', re.DOTALL)
_OPENING = re.compile(r"[{\[]")
_MOST_GUESSES = 8


def read_any_layout(text: str, read_compact: Callable[[str], Reading]) -> Reading:
    """How far the text is the start of some JSON document, and what should come there."""
    kept = _outside_white_space(text)
    # llguidance refuses a few characters and escapes that JSON allows in a string, so they are swapped for others.
    compact, swaps = "".join(text[i] for i in kept), {4: r"\u00", 2: r"\n", 1: "x"}
    reading = read_compact(re.sub(r"\\u[dD][89a-fA-F]|\\[\\/]|\x7f", lambda found: swaps[len(found[0])], compact))
    accepted = kept[reading.accepted] if reading.accepted < len(kept) else len(text)
    position = JsonPosition().after(text[:accepted].encode())
    expected = _expected(position, text[:accepted]) or reading.expected
    return replace(reading, accepted=accepted, expected=expected, inside="a string" * position.in_quotes)


def _expected(position: JsonPosition, before: str) -> str | None:
    """In JSON's own words. None inside a number, a word or an escape, where the next characters say it better."""
    if position.in_quotes:
        return (
            None
            if re.search(r"\\(?:u[0-9a-fA-F]{0,3})?\Z", before[-5:])
            else "more text, with control characters escaped"
        )
    if position.mode != "after":
        return {"value": "a value", "key": "a key in double quotes", "colon": "`:`"}[position.mode]
    if not re.search(r'(?:["\]}\s\d]|true|false|null)\Z', before[-5:]):
        return None
    return f"`,` or `{']' if isinstance(position.path[-1], int) else '}'}`" if position.path else "the end"


def _outside_white_space(text: str) -> list[int]:
    """The offsets that are left when white space between JSON's parts is dropped, bar one space between two words."""
    dropped: set[int] = set()
    for found in _STRING_OR_SPACE.finditer(text):
        if not found[1]:
            start, end = found.span()
            dropped.update(range(start + (text[start - 1 : start].isalnum() and text[end : end + 1].isalnum()), end))
    return [offset for offset in range(len(text)) if offset not in dropped]


@lru_cache(maxsize=1)
def value_offsets(text: str) -> dict[str, int]:
    """Where each value starts, by its pointer."""
    position, offsets = JsonPosition(), dict[str, int]()
    for found in _TOKEN.finditer(text):
        if position.starts_value(found[0].encode()[0]):
            offsets.setdefault(position.pointer, found.start())
        is_a_string_value = position.mode == "value" and found[0][0] == '"'
        position = position.after(b'""' if is_a_string_value else found[0].encode())
    return offsets


def outermost_values(prose: str) -> Iterator[Span]:
    """Never a part of a broken document, which is no answer wrapped in prose."""
    end = 0
    for _ in range(_MOST_GUESSES):
        if (opening := _OPENING.search(prose, end)) is None:
            return
        try:
            end = json.JSONDecoder().raw_decode(prose, opening.start())[1]
            yield opening.start(), end
        except json.JSONDecodeError as error:
            if error.pos > opening.start() + 2:
                return
            end = opening.end()
        except (ValueError, RecursionError):
            return
