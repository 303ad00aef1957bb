"""Documents on which engines go wrong: valid ones, with one value at a time moved to or past a bound or keyword."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any

from playground.constraints.schema.document import Document
from playground.constraints.schema.numbers import BOUNDS
from playground.constraints.schema.subschemas import with_referenced
from playground.constraints.stock.search import Accepts, Subject, near

_OF_EACH_TYPE: list[Any] = [None, True, False, 0, 1, -1, 1.5, "", "a", 'é\n"', [], [0], {}]
_BY_FORMAT = {
    "date": ["2023-02-29", "2024-02-29", "2023-04-31", "2023-13-01"],
    "date-time": ["2023-02-29T00:00:00Z", "2023-01-01T00:00:00", "2023-01-01T00:00:00.5+01:00"],
    "time": ["24:00:00Z", "12:00:00", "12:00:00+01:00"],
    "email": ["a@b.co", "A.b+c@d.org"],
    "ipv4": ["256.0.0.1", "01.0.0.1"],
    "uuid": ["ABCDEF01-2345-6789-ABCD-EF0123456789"],
}
_RARE_ESCAPE = re.compile(r"\\u00[01]")
# What Python's `re`, which is the judge here, reads otherwise than the JavaScript of the standard.
_DIALECT = re.compile(r'[^\x00-\x7f]|\\n"|\\r')
_LONGEST = 1_100
_MOST_BASES = 8
_MOST_SHRINKS = 400


@dataclass(frozen=True)
class SchemaSubject(Subject):
    document: Document

    @cached_property
    def _keywords(self) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for _, node in with_referenced(self.document.schema):
            for keyword, value in node.items():
                found.setdefault(keyword, []).append(value)
        return found

    def fault(self, text: str) -> str | None:
        first = next(iter(self.document.violations(text)), None)
        if first is None or "too large a number" in first.message:
            return None
        return f"`{first.keyword}`" if first.keyword else "JSON's syntax"

    @cached_property
    def _bases(self) -> list[Any]:
        """The samples, with the same keys and with values as plain as they can be."""
        is_valid, bases = self.document.validator().is_valid, dict[str, Any]()
        for text in self.samples:
            base = _shrunk(json.loads(text), lambda value: _is_finite(value) and is_valid(value), keeps_shape=True)
            bases |= {_compact(base): base} if _is_finite(base) else {}
        by_shape = {str([path for path, _ in _parts(base)]) + type(base).__name__: base for base in bases.values()}
        return sorted(by_shape.values(), key=lambda base: -len(_compact(base)))[:_MOST_BASES]

    def probes(self) -> Iterator[str]:
        yield from map(_compact, self._bases)
        changed = [self._changed(base, path, value) for base in self._bases for path, value in _parts(base)]
        yield from (text for texts in zip_longest(*changed) for text in texts if text and not _RARE_ESCAPE.search(text))

    def is_in_doubt(self, text: str) -> bool:
        return "pattern" in self._keywords and any(found not in self.text for found in _DIALECT.findall(text))

    def _changed(self, base: Any, path: tuple[Any, ...], value: Any) -> Iterator[str]:
        return (_compact(_replaced(base, path, other)) for other in self._others(value))

    def _others(self, value: Any) -> Iterator[Any]:
        def given(*keywords: str) -> list[Any]:
            return [found for keyword in keywords for found in self._keywords.get(keyword, ())]

        def sizes(*keywords: str) -> list[int]:
            limits = dict.fromkeys(int(n) for n in given(*keywords) if type(n) in (int, float) and n < _LONGEST)
            return [size for limit in limits for size in (limit + 1, limit - 1, limit) if size >= 0]

        if isinstance(value, str):
            yield from ((value + (value[-1:] or "a") * size)[:size] for size in sizes("minLength", "maxLength"))
            yield from (text for name in dict.fromkeys(map(str, given("format"))) for text in _BY_FORMAT.get(name, ()))
        elif isinstance(value, list):
            yield from (
                (value + (value[-1:] or [0]) * size)[:size] for size in [len(value) + 1, *sizes("minItems", "maxItems")]
            )
            yield from (value[:-1], value[1:], [*value, None])
        elif isinstance(value, dict):
            yield from ({key: item for key, item in value.items() if key != gone} for gone in value)
            yield from (value | {key: next(iter(value.values()), 0)} for key in ("zz", "Z 1"))
        elif type(value) in (int, float):
            for bound in dict.fromkeys(n for n in given(*BOUNDS, "multipleOf") if type(n) in (int, float)):
                yield from (round(bound + step, 9) for step in (0, 1, -1, 0.5, -0.5, 0.05, -0.05, bound))
        yield from _OF_EACH_TYPE
        yield from (
            *given("const"),
            *(item for items in given("enum") if isinstance(items, list) for item in items[:50]),
        )
        yield from islice(near(value), 150) if isinstance(value, str) else ()

    def spellings(self, text: str) -> list[str]:
        value = json.loads(text)
        orders = [value, _reordered(value, reversed), _reordered(value, sorted)]
        return list(dict.fromkeys(s for each in orders for s in (_compact(each), json.dumps(each, ensure_ascii=False))))

    def shortened(self, text: str, still_differs: Accepts) -> str:
        try:
            value = json.loads(text)
        except ValueError:
            return text
        write = _compact if _compact(value) == text else lambda value: json.dumps(value, ensure_ascii=False)
        shrunk = _shrunk(
            value,
            lambda value: still_differs(write(value)) and bool(self.fault(write(value))) == bool(self.fault(text)),
        )
        return write(shrunk) if still_differs(write(shrunk)) else text

    def policies(self, accepted: Accepts) -> tuple[str, ...]:
        bases = (base for base in self._bases if isinstance(base, dict | list) and base)
        if (base := next((b for b in bases if any(map(accepted, self.spellings(_compact(b))[:2]))), None)) is None:
            return ()
        spaced = json.dumps(base, ensure_ascii=False)
        found = ["At most a space stands between two parts."]
        if accepted(spaced[0] + " " * 300 + spaced[1:]):
            found = ["White space has no bound, so a model can loop on it."]
        elif accepted(json.dumps(base, ensure_ascii=False, indent=2)):
            found = ["Indentation is allowed."]
        if isinstance(base, dict) and len(base) > 1:
            is_free = accepted(json.dumps(dict(reversed(base.items())), ensure_ascii=False))
            found.append("Keys may come in any order." if is_free else "Keys must come in the schema's order.")
        if isinstance(base, dict) and not self.fault(extra := json.dumps(base | {"zz": 0}, ensure_ascii=False)):
            found.append("Unlisted keys are allowed." if accepted(extra) else "Unlisted keys are shut out.")
        return tuple(found)


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _is_finite(value: Any) -> bool:
    return all(math.isfinite(part) for _, part in _parts(value) if isinstance(part, float))


def _parts(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    yield path, value
    for key, item in (
        value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    ):
        yield from _parts(item, (*path, key))


def _replaced(value: Any, path: tuple[Any, ...], other: Any) -> Any:
    if not path:
        return other
    changed = value.copy()
    changed[path[0]] = _replaced(value[path[0]], path[1:], other)
    return changed


def _reordered(value: Any, order: Any) -> Any:
    if isinstance(value, dict):
        return {key: _reordered(value[key], order) for key in order(value)}
    return [_reordered(item, order) for item in value] if isinstance(value, list) else value


def _shrunk(value: Any, holds: Any, keeps_shape: bool = False) -> Any:
    """As plain a value as single changes reach, of which the test still holds. Numbers too large to read go first."""

    def plainer(part: Any) -> list[Any]:
        if isinstance(part, dict):
            return [] if keeps_shape else [{key: item for key, item in part.items() if key != gone} for gone in part]
        if isinstance(part, list):
            return [part[:size] for size in (0, 1, 2) if keeps_shape <= size < len(part)]
        if isinstance(part, str):
            return [text for text in ("a", part[: len(part) // 2]) if 0 < len(text) < len(part)]
        return [1] if type(part) in (int, float) and len(str(part)) > 2 else []

    for path, part in list(_parts(value)):
        value = _replaced(value, path, 1) if isinstance(part, float) and not math.isfinite(part) else value
    tried: set[tuple[Any, str]] = set()
    while len(tried) < _MOST_SHRINKS:
        changes = ((path, other) for path, part in _parts(value) for other in plainer(part))
        if (change := next((c for c in changes if (c[0], repr(c[1])) not in tried), None)) is None:
            break
        tried.add((change[0], repr(change[1])))
        value = smaller if holds(smaller := _replaced(value, *change)) else value
    return value
