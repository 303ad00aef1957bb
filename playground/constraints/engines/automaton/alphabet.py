"""Group all characters into the few classes that a pattern can tell apart.

`\\d{3}-\\d{4}` has three: digits, the dash, and everything else. Building the automaton over classes, not bytes, is
what keeps `\\w{1,100}` at 101 states.
"""

import sys
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from playground.constraints import charsets
from playground.constraints.charsets import CharSet

UNUSED = 0
"""The class of characters that are in none of the pattern's sets. No transition is labelled with it."""


@dataclass(frozen=True)
class Alphabet:
    """The characters from `starts[i]` up to the next start belong to `classes[i]`."""

    starts: tuple[int, ...]
    classes: tuple[int, ...]

    @classmethod
    def separating(cls, sets: Iterable[CharSet]) -> "Alphabet":
        distinct = list(dict.fromkeys(sets))
        # Each set's bit flips where one of its ranges starts or ends, so equal bits mean equal membership.
        flips = {0: 0}
        for index, chars in enumerate(distinct):
            for point in (point for low, high in chars for point in (low, high + 1) if point <= sys.maxunicode):
                flips[point] = flips.get(point, 0) ^ (1 << index)
        numbers, membership, classes = {0: UNUSED}, 0, []
        for point in sorted(flips):
            membership ^= flips[point]
            classes.append(numbers.setdefault(membership, len(numbers)))
        return cls(tuple(sorted(flips)), tuple(classes))

    @cached_property
    def members(self) -> tuple[CharSet, ...]:
        """The characters of each class."""
        ranges: list[list[tuple[int, int]]] = [[] for _ in range(max(self.classes) + 1)]
        for start, end, number in zip(self.starts, (*self.starts[1:], sys.maxunicode + 1), self.classes, strict=True):
            ranges[number].append((start, end - 1))
        return tuple(charsets.from_ranges(parts) for parts in ranges)

    def __len__(self) -> int:
        return len(self.members)

    def class_of(self, point: int) -> int:
        return self.classes[bisect_right(self.starts, point) - 1]

    def classes_in(self, chars: CharSet) -> frozenset[int]:
        """The classes that share a character with the set."""
        spans = (slice(bisect_right(self.starts, low) - 1, bisect_right(self.starts, high)) for low, high in chars)
        return frozenset(number for span in spans for number in self.classes[span])
