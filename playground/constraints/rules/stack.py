"""Which rules are open after each token. llguidance shows no stack, so an Earley parser works it out from the text."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, islice, pairwise
from typing import NamedTuple, Self

from playground.constraints.expression import Box, Call, Chars, Expression
from playground.constraints.rules.positions import Position, Positions, TooManyReadings
from playground.constraints.rules.rules import Rules, outside_boxes

_ALLOWANCE = 400_000
_ALLOWANCE_PER_CHARACTER = 300
_MOST_FRAMES = 64  # the innermost; a rule that recurses once a character can open thousands
_DEEPEST_STACK = 1_000


class Frame(NamedTuple):
    """One open rule. Its boxes are numbered in reading order, and `visited` and `lit` have a bit for each: those that
    the text has passed, and those that the last token did. `box` is where the text stands, if anywhere yet."""

    rule: str
    box: int | None = None
    visited: int = 0
    lit: int = 0


class Stack(NamedTuple):
    """Outermost first, with `frames` for the innermost. It is empty if the text has left the rules, or has too many
    readings to follow."""

    names: tuple[str, ...] = ()
    frames: tuple[Frame, ...] = ()
    is_one_of_several: bool = False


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
    rival_from: int | None = None  # if another way to the same place was found, where its last step began


class _Caller(NamedTuple):
    item: _Item
    call: Call
    then: Position


@dataclass
class _Column:
    items: dict[tuple[str | None, Position, int], _Item] = field(default_factory=dict)
    callers: dict[str, list[_Caller]] = field(default_factory=lambda: defaultdict(list))
    scanned: list[_Item] = field(default_factory=list)
    contexts: dict[str, "_Context"] = field(default_factory=dict)  # of each rule's first caller, once asked for


class _Context(NamedTuple):
    """A call that is open, and those round it. `names` are the rules that made them."""

    item: _Item
    box: int | None
    then: Position
    outer: "_Context | None"
    names: tuple[str, ...]
    has_rival: bool = False

    @classmethod
    def of(
        cls, item: _Item, box: int | None, then: Position, outer: "_Context | None", has_rival: bool = False
    ) -> Self:
        names = (*outer.names, item.rule or "") if outer else ()
        return cls(item, box, then, outer, names[: _DEEPEST_STACK + 1], has_rival or bool(outer and outer.has_rival))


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
        item, context = self._open_reading(end := self._ends[-1])
        has_rival = (
            len(self._columns[end].scanned) > 1 or item.rival_from is not None or bool(context and context.has_rival)
        )
        return self._stack(item, context, self._ends[-2], has_rival)

    def stacks(self) -> list[Stack]:
        """The stack after each token, all in one reading: a complete one if there is any."""
        last, places = self._ends[-1], dict[int, tuple[_Item, _Context | None]]()
        complete = [i for i in self._columns[last].items.values() if i.rule is None and i.position.may_end]
        item, context = (complete[0], None) if complete else self._open_reading(last)
        doubted = (
            {last}
            if not complete and (len(self._columns[last].scanned) > 1 or (context and context.has_rival))
            else set()
        )
        pending = [(item, context), *((open_.item, open_.outer) for open_ in _outwards(context))]
        for item, context in pending:
            while before := item.before:
                if item.rival_from is not None:
                    doubted.update(range(min(item.rival_from, before.offset) + 1, item.offset + 1))
                if item.callee:
                    pending.append((item.callee, _Context.of(before, item.box, item.position, context)))
                else:
                    places[item.offset] = item, context
                item = before
        found = [
            self._stack(*places.get(end, (item, None)), start, end in doubted) for start, end in pairwise(self._ends)
        ]
        return found + [Stack()] * (self._tokens - len(found))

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
        if known is not item and item.before:
            known.rival_from = item.before.offset
        return item if known is item else None

    def _box(self, rule: str | None, node: Expression) -> int | None:
        if rule is not None and rule not in self._boxes:
            self._boxes[rule] = boxes_of(self.rules.bodies[rule])
        return self._boxes[rule].get(node)

    def _open_reading(self, offset: int) -> tuple[_Item, _Context | None]:
        scanned = self._columns[offset].scanned
        innermost = item = scanned[0] if scanned else next(iter(self._columns[0].items.values()))
        unknown = []
        while item.rule is not None and item.rule not in (column := self._columns[item.origin]).contexts:
            unknown.append((column, item.rule))
            item = column.callers[item.rule][0].item
        context = None if item.rule is None else self._columns[item.origin].contexts[item.rule]
        for column, rule in reversed(unknown):
            (item, call, then), *others = column.callers[rule]
            context = column.contexts[rule] = _Context.of(item, self._box(item.rule, call), then, context, bool(others))
        return innermost, context

    def _stack(self, item: _Item, context: _Context | None, since: int, has_rival: bool) -> Stack:
        """A rule is closed once it can take no more. The first rule stays open until the text ends."""
        if context and len(context.names) >= _DEEPEST_STACK:
            self.gave_up = True
            return Stack()
        levels = _outwards(_Context.of(item, None, item.position, context) if context else None)
        levels = dropwhile(lambda level: len(level.names) > 1 and not level.then.may_go_on, levels)
        open_ = list(islice((level for level in levels if level.names), _MOST_FRAMES))
        if not open_:
            return Stack((self.rules.start,), (Frame(self.rules.start),), has_rival)
        frames = []
        for at, call, _, _, names, _ in reversed(open_):
            called = 0 if call is None else 1 << call
            lit = called * (item.offset > since) | _passed_since(at, since)
            frames.append(Frame(names[-1], at.box if call is None else call, at.visited | called, lit))
        return Stack(open_[0].names, tuple(frames), has_rival)


def _passed_since(item: _Item, offset: int) -> int:
    boxes = 0
    while item.before and item.offset > offset:
        boxes, item = boxes if item.box is None else boxes | 1 << item.box, item.before
    return boxes


def _outwards(context: _Context | None) -> Iterator[_Context]:
    while context:
        yield context
        context = context.outer
