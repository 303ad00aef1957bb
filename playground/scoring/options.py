"""The options to choose among: checked, and read from the forms in which people type them."""

import csv
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from numbers import Real
from typing import Any

from playground.errors import PlaygroundError
from playground.limits import current_limits, past_limit

Spellings = dict[str, list[str]]

_RANGE = re.compile(r"(-?[0-9]{1,15})\s*(?:-|–|\.\.\.?|to)\s*(-?[0-9]{1,15})")


def as_spellings(options: Any) -> Spellings:
    """Each option's label and the ways to write it, from a list or from a mapping of that shape."""
    if isinstance(options, str | bytes) or not isinstance(options, Iterable):
        raise PlaygroundError(f'Give the options as a list, such as ["yes", "no"], not as {type(options).__name__}.')
    limit = current_limits().options
    pairs = options.items() if isinstance(options, Mapping) else ((option, [option]) for option in options)
    spellings: Spellings = {}
    seen: set[str] = set()
    for label, ways in pairs:
        listed = ways if isinstance(ways, Iterable) and not isinstance(ways, str) else [ways]
        texts = [_text(way) for way in islice(listed, limit + 1)]
        if not texts:
            raise PlaygroundError(f"The option {label!r} has no spelling.")
        for text in texts:
            if text in seen or _text(label) in spellings:
                raise PlaygroundError(f"The option {text if text in seen else label!r} is a duplicate. List each once.")
            seen.add(text)
        spellings[_text(label)] = texts
        if len(seen) > limit:
            raise PlaygroundError(past_limit("There are too many options", "options"))
    if not spellings:
        raise PlaygroundError("The list of options is empty. Give at least one.")
    return spellings


def _text(option: Any) -> str:
    if not isinstance(option, str | Real):
        raise PlaygroundError(f"An option must be text or a number, not {option!r}.")
    if not (text := str(option)).strip():
        raise PlaygroundError("One of the options is empty. Remove it, or give it some text.")
    if any(0xD800 <= ord(character) <= 0xDFFF for character in text):
        raise PlaygroundError(f"The option {text!r} holds half of a character.")
    return text


def read_options(text: str, case_variants: bool = False) -> Spellings:
    """Options typed one to a line, as a comma list, or as a range such as `1-10`."""
    if len(text) > current_limits().text_chars:
        raise PlaygroundError(past_limit(f"The options have {len(text):,} characters", "text_chars"))
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = [line.strip() for line in text.lstrip("\ufeff").splitlines() if line.strip()]
    options: Iterable[Any] = lines
    if len(lines) == 1 and (bounds := _RANGE.fullmatch(lines[0])):
        first, last = int(bounds[1]), int(bounds[2])
        width = len(bounds[1]) if bounds[1].startswith("0") else 1
        numbers = range(first, last + 1) if first <= last else range(first, last - 1, -1)
        options = (f"{number:0{width}}" for number in numbers)
    elif len(lines) == 1:
        line = lines[0][1:-1] if lines[0][0] + lines[0][-1] == "[]" and "," in lines[0] else lines[0]
        quote = "'" if line.startswith("'") else '"'
        cells = next(csv.reader([line.rstrip(", ")], skipinitialspace=True, quotechar=quote), [])
        options = [cell.strip() for cell in cells]
    spellings = as_spellings(options)
    return _with_case_variants(spellings) if case_variants else spellings


def _with_case_variants(spellings: Spellings) -> Spellings:
    taken = set(spellings)
    for label, texts in spellings.items():
        for variant in (label.lower(), label[:1].upper() + label[1:], label.upper()):
            if variant not in taken:
                taken.add(variant)
                texts.append(variant)
    return spellings
