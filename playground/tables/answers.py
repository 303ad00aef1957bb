"""Read the answer out of a run, and tell whether two answers are the same."""

import json
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import regex

from playground.constraints.constraint import Constraint
from playground.errors import PlaygroundError
from playground.results.trace import Trace
from playground.tables.template import loosely

MATCHING = (
    "Answers are matched without their case, or any space, quotes and punctuation around them. Numbers are matched by "
    "value, so 7, 7.0 and 7. are the same, and so are $1,000 and 1000."
)

_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(rf"([-+]?)[$€£]?((?:{_DIGITS})(?:e[-+]?\d\d?)?)")
_NUMBER_IN_PROSE = re.compile(rf"(?<![\w.])(?:(?<!\))[-−])?[$€£]?(?:{_DIGITS})")
_AROUND = " \t\r\n\"'`“”‘’«»*_()[],;:!?。"
_FEW_WORDS = 3
_FEW_CLASSES = 5
_SEARCH_SECONDS = 1


def canonical(answer: str) -> str:
    """Two answers are the same if this is."""
    folded = " ".join(unicodedata.normalize("NFKC", answer).replace("−", "-").casefold().split())
    text = folded.lstrip(_AROUND).rstrip(_AROUND + ".") or folded
    if len(text) < 100 and (number := _NUMBER.fullmatch(text)):
        plain = f"{Decimal(number[1] + number[2].replace(',', '')):zf}"
        return plain.rstrip("0").rstrip(".") if "." in plain else plain
    return text


def _is_meant(found: re.Match[str]) -> bool:
    """ "a", "I" and "no" are words of prose too: "a hard one", "no idea"."""
    return found[0] not in ("a", "i", "no") or not re.match(
        r"'| (?!is |because |since |as )\w", found.string[found.end() :]
    )


@dataclass(frozen=True)
class Reader:
    """`read` is a JSON pointer or a regex. With neither, the `labels` (in canonical form) say what to look for."""

    read: str | re.Pattern[str] | None
    constraint: Constraint | None
    labels: Collection[str] = ()
    labels_column: str = ""

    def __post_init__(self) -> None:
        if self.read is not None and not self._is_pointer:
            try:
                _ = self._pattern
            except (regex.error, RecursionError, OverflowError) as error:
                raise PlaygroundError(
                    f"read is neither a JSON pointer, such as /answer, nor a regex: {error}."
                ) from None

    @property
    def _is_pointer(self) -> bool:
        return isinstance(self.read, str) and self.read[:1] in ("", "/")

    @property
    def _is_json(self) -> bool:
        return bool(self.constraint and self.constraint.writes_json)

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        if isinstance(self.read, re.Pattern):
            flags = "".join(f.name[0].lower() for f in (re.IGNORECASE, re.MULTILINE) if f.name and self.read.flags & f)
            flags += "s" * bool(self.read.flags & re.DOTALL) + "x" * bool(self.read.flags & re.VERBOSE)
            return regex.compile(f"(?{flags})" * bool(flags) + self.read.pattern)
        return regex.compile(str(self.read))

    @cached_property
    def _wants_number(self) -> bool:
        return bool(self.labels) and all(map(_NUMBER.fullmatch, self.labels))

    def description(self) -> str:
        if self._is_pointer:
            return f"the JSON value at `{self.read}`" if self.read else "the whole JSON value"
        if self.read is not None:
            return f"the last match of `{self._pattern.pattern}`"
        if self._is_json:
            named = f" or `{self.labels_column}`" * (loosely(self.labels_column) not in ("", "answer"))
            return f"the JSON value, or in an object the property `answer`{named}, or else the last one"
        if self._wants_number:
            return "the last number"
        return "the one label that the text names" if self.labels else "the whole text"

    def answer(self, trace: Trace) -> str:
        """The answer, or nothing if none can be read. Thinking is never read, and the last round comes first."""
        texts = (round_.text for round_ in reversed(trace.rounds) if round_.kind == "answer")
        return next(filter(None, (self._from(text).strip() for text in texts)), "")

    def _from(self, text: str) -> str:
        if self._is_pointer or (self.read is None and self._is_json):
            return self._from_json(text)
        if self.read is not None:
            try:
                matches = list(self._pattern.finditer(text, timeout=_SEARCH_SECONDS))
            except TimeoutError:
                raise PlaygroundError(f"The regex that reads the answer took more than {_SEARCH_SECONDS} s.") from None
            return next((part for found in matches[-1:] for part in found.groups() or [found[0]] if part), "")
        return self._from_prose(text)

    def _from_prose(self, text: str) -> str:
        if not self.labels or (whole := canonical(text)) in self.labels:
            return text
        if self._wants_number:
            return "".join(_NUMBER_IN_PROSE.findall(text)[-1:])
        names = "|".join(map(re.escape, sorted(self.labels, key=len, reverse=True)))
        named = {found[0] for found in re.finditer(rf"(?<!\w)(?:{names})(?!\w)", whole) if _is_meant(found)}
        # Where the labels are a few classes, a text that names none is no answer. Otherwise it is a wrong one.
        is_whole = not named and len(whole.split()) <= _FEW_WORDS and len(self.labels) > _FEW_CLASSES
        return named.pop() if len(named) == 1 else text * bool(is_whole or (not named and self.constraint))

    def _from_json(self, text: str) -> str:
        """A model that was free may have put prose or a fence around it."""
        start = 0 if self._is_json else min((text.index(mark) for mark in "{[" if mark in text), default=0)
        try:
            value = json.JSONDecoder().raw_decode(text[start:].lstrip())[0]
            for part in str(self.read or "").split("/")[1:]:
                value = value[int(part) if isinstance(value, list) else part.replace("~1", "/").replace("~0", "~")]
        except (ValueError, LookupError, TypeError, RecursionError):
            return ""
        if self.read is None:
            value = self._likeliest(value)
        return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def _likeliest(self, value: Any) -> Any:
        while isinstance(value, dict) and value:
            keys = {loosely(key): key for key in value}
            named = (keys[name] for name in ("answer", loosely(self.labels_column)) if name and name in keys)
            value = value[next(named, list(value)[-1])]
        return self._from_prose(value) if isinstance(value, str) else value
