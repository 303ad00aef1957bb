"""A rule as an automaton whose edges read a character or call another rule. States are made as a text reaches them.

Anchors and lookarounds are passed over. The engine has applied them already, and they decide no rule.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from playground.constraints import charsets
from playground.constraints.expression import Box, Call, Chars, Choice, Expression, Intersection, Repeat, Sequence
from playground.constraints.rules.entries import Entries, Written

Move = tuple[Expression, "Position"]


class TooManyReadings(Exception):
    """Following every way to read the text would take too long."""


class Positions:
    """Makes each position once, and counts the work done against an allowance."""

    def __init__(self, allowance: int) -> None:
        self.allowance = allowance
        self._made: dict[tuple[Any, ...], Position] = {}
        self.end = Position(self, None, None, None)

    def at(self, node: Expression, then: "Position", mark: Any = None) -> "Position":
        if (key := (node, then, mark)) not in self._made:
            self.spend(4)
            self._made[key] = Position(self, node, then, mark)
        return self._made[key]

    def spend(self, work: int = 1) -> None:
        self.allowance -= work
        if self.allowance < 0:
            raise TooManyReadings


class Position:
    """What is left of a rule: the rest of `node`, and `then`. `mark` says how far into the node the text is, and is
    None before it."""

    def __init__(self, positions: Positions, node: Expression | None, then: "Position | None", mark: Any) -> None:
        self.positions, self.node, self.then, self.mark = positions, node, then or self, mark
        self._steps: dict[str, list[Move]] = {}

    @cached_property
    def _ahead(self) -> list["Position"]:
        """The positions at a terminal, a call or the end that can be reached without a character."""
        found, seen, loops, pending = [], set(), set[tuple[Any, ...]](), [self]
        while pending:
            if (position := pending.pop()) not in seen:
                self.positions.spend()
                seen.add(position)
                if isinstance(position.node, Chars | Box | Intersection | Call | None):
                    found.append(position)
                pending += reversed(list(position._onward(loops)))
        return found

    def _onward(self, loops: set[tuple[Any, ...]]) -> Iterator["Position"]:
        at, node, then, mark = self.positions.at, self.node, self.then, self.mark
        match node:
            case Sequence(items) if (index := mark or 0) < len(items):
                yield at(items[index], at(node, then, index + 1) if index + 1 < len(items) else then)
            case Choice(branches):
                yield from (at(branch, then) for branch in branches)
            case Repeat(item, least, most):
                count = mark or 0
                # Back here with no character read, the item matches the empty text, and so makes up any count.
                came_round = (node, then, count - 1) in loops
                if not came_round and (most is None or count < most):
                    loops.add((node, then, count))
                    yield at(item, at(node, then, min(count + 1, most or least)))
                if came_round or count >= least:
                    yield then
            case Entries():
                for entry, written in node.following(mark or Written()):
                    start = at(entry, at(node, then, written))
                    yield at(node.separator, start) if mark else start
                if mark and node.may_end(mark):
                    yield then
            case Box() | Intersection():
                required = len(node.required) if isinstance(node, Intersection) else 1
                ends = [any(position.may_end for position in part) for part in self._parts]
                if all(ends[:required]) and not any(ends[required:]):
                    yield then
            case Chars() | Call() | None:
                pass
            case _:
                yield then

    @cached_property
    def _parts(self) -> tuple[frozenset["Position"], ...]:
        """In a box, where each of its parts has got to. How it got there doesn't matter, so that is one position."""
        parts = self.node.children if self.node else ()
        return self.mark or tuple(frozenset([self.positions.at(part, self.positions.end)]) for part in parts)

    @cached_property
    def may_end(self) -> bool:
        return self.positions.end in self._ahead

    @cached_property
    def calls(self) -> list[tuple[Call, "Position"]]:
        return [(ahead.node, ahead.then) for ahead in self._ahead if isinstance(ahead.node, Call)]

    @cached_property
    def may_go_on(self) -> bool:
        """Whether the rule can take more than white space that isn't drawn."""
        return any(ahead._takes_more for ahead in self._ahead)

    @property
    def _takes_more(self) -> bool:
        if isinstance(self.node, Box | Intersection):
            is_drawn = not isinstance(self.node, Box) or bool(self.node.label)
            return is_drawn and any(position.may_go_on for position in self._parts[0])
        return self.node is not None

    def after(self, character: str) -> list[Move]:
        """Each terminal that can read the character, and the position that it leaves."""
        if character not in self._steps:
            self.positions.spend(len(self._ahead))
            self._steps[character] = [move for ahead in self._ahead if (move := ahead._read(character))]
        return self._steps[character]

    def _read(self, character: str) -> Move | None:
        node = self.node
        if isinstance(node, Box | Intersection):
            self.positions.spend(sum(map(len, self._parts)))
            parts = tuple(frozenset(to for at in part for _, to in at.after(character)) for part in self._parts)
            required = len(node.required) if isinstance(node, Intersection) else 1
            return (node, self.positions.at(node, self.then, parts)) if all(parts[:required]) else None
        return (node, self.then) if isinstance(node, Chars) and charsets.contains(node.chars, character) else None
