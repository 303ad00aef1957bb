"""The entries of a JSON object, or of a set: which may come next, given those that have been written."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from playground.constraints.expression import EMPTY, NOTHING, Expression, choice, optional, repeat, sequence


class Written(NamedTuple):
    """`closed` has a bit for each member that can no longer come. `counted` leaves out the required ones."""

    closed: int = 0
    counted: int = 0


@dataclass(frozen=True, eq=False)
class Entries(Expression):
    """One or more entries, with a separator between them. Each of `members` comes at most once, and must if its bit in
    `required` is set. `other` may repeat. `least` and `most` bound the entries that are not required."""

    members: tuple[Expression, ...]
    other: Expression
    separator: Expression
    required: int = 0
    least: int = 0
    most: int | None = None
    in_order: bool = True

    @property
    def children(self) -> tuple[Expression, ...]:
        return (*self.members, self.other, self.separator)

    @property
    def highest_count(self) -> int:
        """Counting further would change nothing."""
        return max(self.least, self.most or 0)

    def mapped(self, change: Callable[[Expression], Expression]) -> Expression:
        """With its parts changed. A member that can no longer be written is left out."""
        changed = [(change(member), self.required >> number & 1) for number, member in enumerate(self.members)]
        kept = [(member, needed) for member, needed in changed if member is not NOTHING and (needed or self.most != 0)]
        other = NOTHING if self.most == 0 else change(self.other)
        required = sum(is_required << number for number, (_, is_required) in enumerate(kept))
        room = len(kept) - required.bit_count() if other is NOTHING else None
        most = None if room is not None and self.most is not None and self.most >= room else self.most
        fewest = max(self.least, 0 if required else 1)
        if required.bit_count() < self.required.bit_count() or any(n is not None and n < fewest for n in (room, most)):
            return NOTHING
        members, separator = tuple(member for member, _ in kept), change(self.separator)
        least = self.least if required or self.least > 1 else 0
        return Entries(members, other, separator, required, least, most, self.in_order or not members)

    def following(self, written: Written) -> Iterator[tuple[Expression, Written]]:
        has_room = self.most is None or written.counted < self.most
        counted = min(written.counted + 1, self.highest_count)
        for number, member in enumerate(self.members):
            if not written.closed & (bit := 1 << number):
                closed = 2 * bit - 1 if self.in_order else written.closed | bit
                if self.required & bit or has_room:
                    yield member, Written(closed, written.counted if self.required & bit else counted)
                if self.required & bit and self.in_order:
                    return
        if has_room and self.other is not NOTHING:
            yield self.other, Written(self._all if self.in_order else written.closed, counted)

    def may_end(self, written: Written) -> bool:
        return not self.required & ~written.closed and written.counted >= self.least

    @cached_property
    def _all(self) -> int:
        return (1 << len(self.members)) - 1

    def spelled_out(self) -> Expression:
        """The same texts, with no such node. Out of order, its size grows with the number of orders."""
        if self.in_order and not self.least and self.most is None:
            others = sequence(self.other, repeat(sequence(self.separator, self.other)))
            listed = [(member, bool(self.required >> number & 1)) for number, member in enumerate(self.members)]
            return self._some_of([*listed, (others, False)])

        @cache
        def rest(written: Written) -> Expression:
            more = sequence(self.separator, self.other)
            if written.closed == self._all:
                most = None if self.most is None else self.most - written.counted
                return repeat(more, max(0, self.least - written.counted), most)
            if self.in_order and self.most is None and written.counted >= self.least:
                later = [
                    (n, sequence(self.separator, m)) for n, m in enumerate(self.members) if not written.closed >> n & 1
                ]
                return sequence(
                    *(entry if self.required >> n & 1 else optional(entry) for n, entry in later), repeat(more)
                )
            moves = list(self.following(written))
            onward = [sequence(self.separator, entry, rest(after)) for entry, after in moves if after != written]
            loop = repeat(more) if len(onward) < len(moves) else EMPTY
            return sequence(loop, optional(choice(onward)) if self.may_end(written) else choice(onward))

        return choice(sequence(entry, rest(after)) for entry, after in self.following(Written()))

    def _some_of(self, members: list[tuple[Expression, bool]]) -> Expression:
        """One or more in order, the required among them. Halving keeps the size at n log n, not n squared."""
        if len(members) < 2:
            return members[0][0]
        split = 1 if members[0][1] else len(members) // 2
        left, right = members[:split], members[split:]
        later = [(sequence(self.separator, member), needed) for member, needed in right]
        with_left = sequence(self._some_of(left), *(member if needed else optional(member) for member, needed in later))
        return choice([with_left, NOTHING if any(needed for _, needed in left) else self._some_of(right)])
