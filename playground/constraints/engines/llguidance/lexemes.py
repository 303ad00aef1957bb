"""Choose a grammar's lexemes so that a greedy lexer loses nothing.

llguidance's lexer reads on while any lexeme can, and never goes back. With `[a-z]+ "s"` it takes all of `cats` as the
first lexeme. One character to a lexeme is always right, but then every byte of every token costs a step of the parser.
So a part stays whole unless some text could, on one byte, both go on inside it and start a new lexeme. That is tested
on a finite machine that allows more than the grammar: a rule may return to any of its callers, and counts are loops.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, reduce
from graphlib import TopologicalSorter
from operator import or_
from typing import NamedTuple

from playground.constraints import charsets
from playground.constraints.engines.automaton.alphabet import Alphabet
from playground.constraints.expression import Box, Call, Chars, Choice, Expression, Repeat, Sequence
from playground.constraints.rules.rules import Rules, outside_boxes

_LARGEST_COPIED = 150  # nodes in a rule that is copied into its callers
_MOST_WORK = 300_000
# The characters that share a first byte in UTF-8.
_LEADS = [
    *((low, low + 0x3F) for low in range(0x80, 0x800, 0x40)),
    *((max(low, 0x800), low + 0xFFF) for low in range(0, 0x10000, 0x1000)),
    *((max(low, 0x10000), min(low + 0x3FFFF, 0x10FFFF)) for low in range(0, 0x110000, 0x40000)),
]


def with_lexemes(rules: Rules) -> Rules:
    """The same language, with a box round each lexeme that is longer than a character."""
    tree = _with_small_rules_copied(rules)
    whole = _Analysis(tree).whole_parts()

    def boxed(node: Expression) -> Expression:
        return Box(node, "lexeme") if node in whole else _with_children(node, list(map(boxed, node.children)))

    return Rules({name: boxed(body) for name, body in tree.bodies.items()})


def _with_small_rules_copied(rules: Rules) -> Rules:
    """Trees with no boxes and no shared nodes. The first rule is new, and holds the whole text."""
    sizes: dict[str, int] = {}
    for name in TopologicalSorter({name: rules.callees[name] for name in rules.finite}).static_order():
        nodes = [
            part
            for node in outside_boxes(rules.bodies[name])
            for part in (node.walk() if isinstance(node, Box) else [node])
        ]
        size = 1 + sum(sizes.get(node.rule, _LARGEST_COPIED) if isinstance(node, Call) else 1 for node in nodes)
        sizes |= {name: size} if size <= _LARGEST_COPIED else {}

    def copied(node: Expression) -> Expression:
        if isinstance(node, Call) and node.rule in sizes:
            return copied(rules.bodies[node.rule])
        return copied(node.body) if isinstance(node, Box) else _with_children(node, list(map(copied, node.children)))

    kept = {name: copied(body) for name, body in rules.bodies.items() if name not in sizes}
    return Rules({"": copied(rules.whole), **kept})


def _with_children(node: Expression, children: list[Expression]) -> Expression:
    if isinstance(node, Sequence | Choice):
        return type(node)(tuple(children))
    return replace(node, item=children[0]) if isinstance(node, Repeat) else replace(node)  # type: ignore[type-var]


class _Edges(NamedTuple):
    """The places where a part's text can start and end. A set of places is an integer with a bit for each."""

    may_be_empty: bool
    first: int
    last: int


class _Analysis:
    """Glushkov's machine has a place for each set of characters and each call. The step from one place to the next
    belongs to the sequence or loop that joins them, and is inside a lexeme if that node stays whole."""

    def __init__(self, rules: Rules) -> None:
        self.places: list[Expression] = []
        self.steps: list[list[tuple[Expression, int]]] = []
        self.parents: dict[Expression, Expression] = {}
        self.split: set[Expression] = set()
        self.nullable = rules.nullable
        self.edges = {name: self._add(body) for name, body in rules.bodies.items()}
        self.owner = {place: name for name, edges in self.edges.items() for place in _each(edges.last)}
        self.callers = defaultdict(list)
        for place, node in enumerate(self.places):
            if isinstance(node, Call):
                self.callers[node.rule].append(place)
                self._split(node)
        self.nodes = {node for body in rules.bodies.values() for node in body.walk()}
        self.work = 0

    def _add(self, node: Expression) -> _Edges:
        if isinstance(node, Chars | Call):
            self.places.append(node)
            self.steps.append([])
            bit = 1 << len(self.places) - 1
            return _Edges(isinstance(node, Call) and node.rule in self.nullable, bit, bit)
        self.parents.update(dict.fromkeys(node.children, node))
        is_choice = isinstance(node, Choice)
        may_be_empty, first, last = not is_choice, 0, 0
        for part in map(self._add, node.children):
            if is_choice:
                may_be_empty, first, last = may_be_empty or part.may_be_empty, first | part.first, last | part.last
            else:
                self._join(node, last, part.first)
                first, last = first | part.first * may_be_empty, part.last | last * part.may_be_empty
                may_be_empty = may_be_empty and part.may_be_empty
        if isinstance(node, Repeat) and node.most != 1:
            self._join(node, last, first)
        return _Edges(may_be_empty or (isinstance(node, Repeat) and not node.least), first, last)

    def _join(self, node: Expression, last: int, first: int) -> None:
        for place in _each(last):
            self.steps[place].append((node, first))

    def _split(self, node: Expression | None) -> None:
        while node is not None and node not in self.split:
            self.split.add(node)
            node = self.parents.get(node)

    def _entered(self, places: int) -> int:
        """The sets of characters that these places lead to, through the calls among them."""
        pending, found = places, 0
        while pending:
            found |= pending
            calls = [node for place in _each(pending) if isinstance(node := self.places[place], Call)]
            self.work += pending.bit_count()
            pending = _union(self.edges[call.rule].first for call in calls) & ~found
        return found

    def _after_return(self, rule: str) -> int:
        rules, found = [rule], 0
        for name in rules:
            for place in self.callers[name]:
                self.work += 1
                found |= _union(first for _, first in self.steps[place])
                if place in self.owner and self.owner[place] not in rules:
                    rules.append(self.owner[place])
        return self._entered(found)

    def _rivals(self) -> Iterator[frozenset[Expression | None]]:
        """The nodes whose steps some text takes together. None stands for a return from a rule."""
        sets = defaultdict[charsets.CharSet, int](int)
        for place, node in enumerate(self.places):
            if isinstance(node, Chars):
                sets[node.chars] |= 1 << place
        alphabet, reading = Alphabet.separating(sets), defaultdict[int, int](int)
        for chars, places in sets.items():
            for symbol in alphabet.classes_in(chars):
                reading[symbol] |= places
        by_lead = {_union(reading[symbol] for symbol in alphabet.classes_in((span,))) for span in _LEADS}
        by_class, entered, after_return = set(reading.values()), cache(self._entered), cache(self._after_return)
        states = list({entered(self.edges[""].first) & places for places in by_class})
        seen = set(states)
        for state in states:
            onward = defaultdict[Expression | None, int](int)
            for place in _each(state):
                for node, first in self.steps[place]:
                    onward[node] |= entered(first)
                onward[None] |= after_return(self.owner[place]) if place in self.owner else 0
            everything = _union(onward.values())
            for places in by_class | by_lead:
                if target := everything & places:
                    self.work += len(onward)
                    yield frozenset(node for node, ahead in onward.items() if ahead & places)
                    if places in by_class and target not in seen:
                        seen.add(target)
                        states.append(target)

    def whole_parts(self) -> set[Expression]:
        groups = set()
        for group in self._rivals():
            if self.work * (1 + len(self.places) // 1_000) > _MOST_WORK:  # a larger set of places is slower to handle
                return set()
            groups.add(group)
        while tainted := {group for group in groups if None in group or not self.split.isdisjoint(group)}:
            groups -= tainted
            for node in (node for group in tainted for node in group):
                self._split(node)
        return {node for node in self.nodes - self.split if node.children}


def _each(places: int) -> Iterator[int]:
    while places:
        yield (place := places.bit_length() - 1)
        places ^= 1 << place


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)
