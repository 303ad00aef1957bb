"""Read options from the forms in which people type them, and name what is in doubt."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from playground.errors import PlaygroundError
from playground.limits import current_limits, past_limit
from playground.plural import plural
from playground.scoring.options import Spellings, as_spellings

_RANGE = re.compile(r"(-?[0-9]{1,15})\s*(?:-|–|\.\.\.?|to)\s*(-?[0-9]{1,15})")
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "„": "“", "«": "»", "「": "」"}
_BULLET = re.compile(r"[-*•]\s+")
# The first of these that a line has is the one that splits it. The last ones are guesses.
_SURE = (r"\t", r"[;；]", r"\|", r"[,，、،]")
_GUESSED = (" / ", r"(?<![:/])/(?!/)", " or ")
_THOUSANDS = r"(?<![\d,])\d{1,3}(?:,\d{3})+(?!\d)"
_SHOWN = 12
_EXACTLY = "One option to a line is read as it stands."


class TypedOptions(NamedTuple):
    spellings: Spellings
    doubts: tuple[str, ...]

    def __str__(self) -> str:
        """How they were read. Backticks mark each option."""
        shown = [" or ".join(f"`{way[:60].replace('`', 'ˋ')}`" for way in ways) for ways in self.spellings.values()]
        listed = shown if len(shown) <= _SHOWN else [*shown[: _SHOWN - 2], "…", shown[-1]]
        return " ".join([f"Read as {plural(len(shown), 'option')}: {' · '.join(listed)}", *self.doubts])


def read_options(text: str, case_variants: bool = False) -> Spellings:
    return typed_options(text, case_variants).spellings


def typed_options(text: str, case_variants: bool = False) -> TypedOptions:
    """Options typed one to a line, or on one line as a list, which may hold a range such as `1-10`."""
    if len(text) > current_limits().text_chars:
        raise PlaygroundError(past_limit(f"The options have {len(text):,} characters", "text_chars"))
    lines, doubts = [line.strip() for line in text.lstrip("\ufeff").splitlines() if line.strip()], list[str]()
    if len(lines) > 2 and (lines[0], lines[-1]) == ("[", "]"):
        lines = [" ".join(lines)]
    spellings = as_spellings(_of_one_line(lines[0], doubts) if len(lines) == 1 else _of_lines(lines, doubts))
    if len(spellings) == 1 and not re.search(r"\{.+\}", text):
        doubts.append("(One option always gets 100%. Put commas between several.)")
    return TypedOptions(_with_case_variants(spellings) if case_variants else spellings, tuple(doubts))


def _of_lines(lines: list[str], doubts: list[str]) -> list[str]:
    """A list that was broken into lines still has its commas, and perhaps its bullets or quotes."""
    lines = [line.rstrip(",，、").rstrip() or line for line in lines]
    if all(map(_BULLET.match, lines)):
        lines = [_BULLET.sub("", line, 1) for line in lines]
    if all(len(line) > 2 and _QUOTES.get(line[0]) == line[-1] for line in lines):
        return [line[1:-1] for line in lines]
    if len(ranges := list(filter(_RANGE.fullmatch, lines))) == 1:
        doubts.append(f"(`{ranges[0]}` is taken as text. On one line with commas, it is a range.)")
    return lines


def _of_one_line(line: str, doubts: list[str]) -> Iterable[str]:
    line = line[1:-1].strip() if line[0] + line[-1] == "[]" and "," in line else line
    cells = _cells(line, doubts)
    bare = [text for text, is_quoted in cells if not is_quoted]
    ranges = list(filter(_RANGE.fullmatch, bare))
    # Beside other numbers, as in `18-24, 25-34, 35+`, a range is a bracket, and one option.
    is_expanded = len(ranges) == 1 and sum(bool(re.search(r"\d", text)) for text, _ in cells) == 1
    if ranges and not is_expanded:
        doubts.append(f"(`{ranges[0]}` stands beside other numbers, so it is one option and not a range.)")
    if joined := next(filter(None, (re.search(r"(?:^|\s)(or|and)\s", text) for text in bare)), None):
        doubts.append(f"(`{joined.string[:60]}` is one option, with its “{joined[1]}”.)")
    if dots := next((text for text in bare if re.fullmatch(r"\.{2,}|…|etc\.?", text)), None):
        doubts.append(f"(`{dots}` is taken as an option. Write them all out, or a range such as 1-10.)")
    elif len(bare) > 1 and [text for text in bare if text.endswith(".")] == bare[-1:]:
        doubts.append(f"(`{bare[-1][-60:]}` keeps its full stop.)")
    for text, is_quoted in cells:
        yield from _range(text) if is_expanded and not is_quoted and text in ranges else [text]


def _cells(line: str, doubts: list[str]) -> list[tuple[str, bool]]:
    """Each option, and whether it stood in quotes."""
    if line[:1] in _QUOTES and all(is_quoted for _, is_quoted in _split(line, ",")):
        return list(_split(line, ","))
    for separator in (*_SURE, *_GUESSED):
        if len(cells := list(_split(line, separator))) > 1:
            break
    else:
        words = line.rstrip(",;").split()
        if len(words) > 1 and all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?|[A-Z]", word) for word in words):
            return [(word, False) for word in words]
        return list(_split(line, "[,;，、]"))
    if separator in _GUESSED:
        doubts.append(f"(It had no commas, so it was split at each {'“or”' if 'or' in separator else 'slash'}.)")
    elif "," in separator and not any(is_quoted for _, is_quoted in cells):
        groups = (text for text, _ in cells[1:] if re.fullmatch(r"0[0-9]{2}", text))
        if group := next((g for g in groups if re.search(rf"(?<![0-9])[1-9][0-9]{{0,2}},{g}", line)), None):
            raise PlaygroundError(f"The comma before `{group}` may be part of a number. {_EXACTLY}")
        numbers = ((a, b) for (a, _), (b, _) in pairwise(cells[:_SHOWN]) if a[-1:].isdigit() and b[:1].isdigit())
        is_mixed = len({len(text) for text, _ in cells}) > 1 and re.search(_THOUSANDS, line)
        if (is_mixed or re.search(r",\s", line)) and any(f"{a},{b}" in line for a, b in numbers):
            doubts.append(f"(A comma between digits was taken to split two options. {_EXACTLY})")
    return cells


def _split(line: str, separator: str) -> Iterator[tuple[str, bool]]:
    """A quote counts only if its partner stands just before a separator, so `'80s` keeps its apostrophe."""
    # An amount keeps its commas if it has a currency sign, or if the commas between options have spaces.
    amount = ("" if re.search(r",\s", line) else r"[$€£¥₹]") + _THOUSANDS
    end = rf"\s*(?:{separator}|\Z)"
    quoted = "|".join(rf"{a}(?:[^{b}]|{b}{b}|(?<=\w){b}(?=\w)){{1,2000}}{b}" for a, b in _QUOTES.items())
    cell = re.compile(rf" *(?:({quoted})(?={end})|((?:{amount}|(?!{separator}).)*+))\s*?(?:{separator}|\Z)")
    position, line = 0, re.sub(rf"(?:{separator})\Z", "", line)
    while found := cell.match(line, position):
        yield (found[1][1:-1].replace(2 * found[1][-1], found[1][-1]), True) if found[1] else (found[2].strip(), False)
        if found.end() == position or (position := found.end()) == len(line):
            return


def _range(text: str) -> Iterator[str]:
    bounds = _RANGE.fullmatch(text)
    assert bounds
    first, last = int(bounds[1]), int(bounds[2])
    width = len(bounds[1]) if bounds[1].startswith("0") else 1
    numbers = range(first, last + 1) if first <= last else range(first, last - 1, -1)
    return (f"{number:0{width}}" for number in islice(numbers, current_limits().options + 1))


def _with_case_variants(spellings: Spellings) -> Spellings:
    taken = set(spellings)
    for label, texts in spellings.items():
        variants = (label.lower(), label[:1].upper() + label[1:], label.capitalize(), label.upper())
        for variant in variants if "{" not in label else ():
            if variant not in taken:
                taken.add(variant)
                texts.append(variant)
    return spellings
