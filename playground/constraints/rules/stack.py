"""Which rules are open after each token. llguidance shows no stack, so an Earley parser works it out from the text."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from playground.constraints.expression import Box, Call, Chars, Expression
from playground.constraints.rules.positions import Position, Positions, TooManyReadings
from playground.constraints.rules.rules import Rules, outside_boxes

_ALLOWANCE = 400_000
_ALLOWANCE_PER_CHARACTER = 2_000


class Frame(NamedTuple):
    """One open rule. Its boxes are numbered in reading order, and `visited` and `lit` have a bit for each: those that
    the text has passed, and those that the last token did. `box` is where the text stands, if anywhere yet."""

    rule: str
    box: int | None = None
    visited: int = 0
    lit: int = 0


class Stack(NamedTuple):
    """Outermost first. It is empty if the text has left the rules, or has too many readings to follow."""

    frames: tuple[Frame, ...] = ()
    is_one_of_several: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(frame.rule for frame in self.frames)


def boxes_of(body: Expression) -> dict[Expression, int]:
    """The number of each part of a rule that is drawn as a box."""
    nodes = outside_boxes(body)
    drawn = [node for node in nodes if isinstance(node, Chars | Call) or (isinstance(node, Box) and node.label)]
    return {node: number for number, node in enumerate(drawn)}


@dataclass(eq=False, slots=True)
class _Item:
    """A rule that began at `origin` and has reached `position` at `offset`: from `before`, by way of `box`. If that box
    is a call, `callee` is the rule that it ran."""

    rule: str | None
    position: Position
    origin: int
    offset: int
    before: "_Item | None" = None
    box: int | None = None
    callee: "_Item | None" = None
    visited: int = 0
    has_rival: bool = False  # another way to the same place was found


class _Caller(NamedTuple):
    item: _Item
    call: Call
    then: Position


@dataclass
class _Column:
    items: dict[tuple[str | None, Position, int], _Item] = field(default_factory=dict)
    callers: dict[str, list[_Caller]] = field(default_factory=lambda: defaultdict(list))
    scanned: list[_Item] = field(default_factory=list)


class _Context(NamedTuple):
    """A call that is open, and those round it."""

    item: _Item
    box: int | None
    then: Position
    outer: "_Context | None"


class StackReader:
    """Reads one text, a token at a time. `skips` are characters to pass over where the rules have no place for them."""

    def __init__(self, rules: Rules, skips: str = "") -> None:
        self.rules, self.skips, self.positions = rules, skips, Positions(_ALLOWANCE)
        self.gave_up = self._has_left = False
        self._boxes: dict[str | None, dict[Expression, int]] = {None: {}}
        self._columns: list[_Column] = []
        self._ends = [0]  # the offset after each token that could be read
        self._tokens = 0

    def read(self, text: str) -> None:
        self._tokens += 1
        try:
            if not self._columns:
                self._columns.append(_Column())
                self._close([self._add(_Item(None, self.positions.at(self.rules.whole, self.positions.end), 0, 0))])
            for character in text:
                self._has_left = self._has_left or not (self._scan(character) or character in self.skips)
        except (TooManyReadings, RecursionError):
            self.gave_up = self._has_left = True
            del self._columns[self._ends[-1] + 1 :]
        if not self._has_left:
            self._ends.append(len(self._columns) - 1)

    def latest(self) -> Stack:
        """The stack after the last token, in the first of the readings that are still open."""
        if self._has_left:
            return Stack()
        item, context, is_ambiguous = self._open_reading(self._ends[-1])
        return Stack(self._frames(item, context, self._ends[-2]), is_ambiguous)

    def stacks(self) -> list[Stack]:
        """The stack after each token, all in one reading: a complete one if there is any."""
        last, places = self._ends[-1], dict[int, tuple[_Item, _Context | None]]()
        complete = [i for i in self._columns[last].items.values() if i.rule is None and i.position.may_end]
        item, context, is_ambiguous = (complete[0], None, len(complete) > 1) if complete else self._open_reading(last)
        pending = [(item, context), *((open_.item, open_.outer) for open_ in _outwards(context))]
        for item, context in pending:
            while before := item.before:
                is_ambiguous |= item.has_rival
                if item.callee:
                    pending.append((item.callee, _Context(before, item.box, item.position, context)))
                else:
                    places[item.offset] = item, context
                item = before
        frames = [self._frames(*places.get(end, (item, None)), start) for start, end in pairwise(self._ends)]
        return [Stack(found, is_ambiguous) for found in frames] + [Stack()] * (self._tokens - len(frames))

    def _scan(self, character: str) -> bool:
        items, offset = self._columns[-1].items.values(), len(self._columns)
        self.positions.allowance += _ALLOWANCE_PER_CHARACTER
        moves = [(item, move) for item in items for move in item.position.after(character)]
        if moves:
            self._columns.append(column := _Column())
            column.scanned = list(filter(None, (self._moved(item, *move, offset) for item, move in moves)))
            self._close(list(column.scanned))
        return bool(moves)

    def _close(self, pending: list[_Item | None]) -> None:
        """Predict the rules that may start here, and return from those that may end here."""
        offset, column, empty = len(self._columns) - 1, self._columns[-1], dict[str, _Item]()
        for item in filter(None, pending):
            for call, then in item.position.calls:
                column.callers[call.rule].append(_Caller(item, call, then))
                if len(column.callers[call.rule]) == 1:
                    start = self.positions.at(self.rules.bodies[call.rule], self.positions.end)
                    pending.append(self._add(_Item(call.rule, start, offset, offset)))
                elif call.rule in empty:
                    pending.append(self._moved(item, call, then, offset, empty[call.rule]))
            is_new = item.rule is not None and (item.origin < offset or item.rule not in empty)
            if item.rule is not None and is_new and item.position.may_end:
                if item.origin == offset:
                    empty[item.rule] = item
                pending += [self._moved(*each, offset, item) for each in self._columns[item.origin].callers[item.rule]]

    def _moved(
        self, item: _Item, node: Expression, position: Position, offset: int, callee: _Item | None = None
    ) -> _Item | None:
        box = self._box(item.rule, node)
        visited = item.visited if box is None else item.visited | 1 << box
        return self._add(_Item(item.rule, position, item.origin, offset, item, box, callee, visited))

    def _add(self, item: _Item) -> _Item | None:
        self.positions.spend()
        known = self._columns[-1].items.setdefault((item.rule, item.position, item.origin), item)
        known.has_rival |= known is not item
        return item if known is item else None

    def _box(self, rule: str | None, node: Expression) -> int | None:
        if rule is not None and rule not in self._boxes:
            self._boxes[rule] = boxes_of(self.rules.bodies[rule])
        return self._boxes[rule].get(node)

    def _open_reading(self, offset: int) -> tuple[_Item, _Context | None, bool]:
        scanned = self._columns[offset].scanned
        innermost = item = scanned[0] if scanned else next(iter(self._columns[0].items.values()))
        callers, is_ambiguous = [], len(scanned) > 1 or item.has_rival
        while item.rule is not None:
            first, *others = self._columns[item.origin].callers[item.rule]
            callers.append(first)
            item, is_ambiguous = first.item, is_ambiguous or bool(others) or first.item.has_rival
        context = None
        for item, call, then in reversed(callers):
            context = _Context(item, self._box(item.rule, call), then, context)
        return innermost, context, is_ambiguous

    def _frames(self, item: _Item, context: _Context | None, since: int) -> tuple[Frame, ...]:
        """A rule is closed once it can take no more. The first rule stays open until the text ends."""
        frames: list[Frame] = []
        levels = [_Context(item, None, item.position, context), *_outwards(context)] if item.offset or context else []
        for at, call, then, outer in levels:
            if at.rule is not None and (frames or then.may_go_on or outer is None or outer.item.rule is None):
                visited = at.visited if call is None else at.visited | 1 << call
                lit = 0 if call is None or item.offset == since else 1 << call
                box = at.box if call is None else call
                frames.append(Frame(at.rule, box, visited, lit | _passed_since(at, since)))
        return tuple(reversed(frames)) or (Frame(self.rules.start),)


def _passed_since(item: _Item, offset: int) -> int:
    boxes = 0
    while item.before and item.offset > offset:
        boxes, item = boxes if item.box is None else boxes | 1 << item.box, item.before
    return boxes


def _outwards(context: _Context | None) -> Iterator[_Context]:
    while context:
        yield context
        context = context.outer
