"""Build the machine of an expression that may hold anchors and lookarounds, which Outlines lacks.

Every anchor is a lookaround in disguise: `^` is "no character behind". Each lookaround gets a machine of its own and
stands in the main one as an extra symbol. Running them all side by side then gives one machine with no such symbols.
"""

import re
from collections.abc import Iterator
from functools import cache

from playground.constraints import charsets
from playground.constraints.engines.automaton.alphabet import Alphabet
from playground.constraints.engines.automaton.determinise import determinise
from playground.constraints.engines.automaton.graph import Graph, explore, minimal
from playground.constraints.expression import (
    ANY,
    ANY_TEXT,
    EMPTY,
    NEWLINE,
    Anchor,
    Chars,
    Expression,
    Intersection,
    Look,
    Repeat,
    Sequence,
    assertions,
    choice,
    map_atoms,
    optional,
    sequence,
)
from playground.errors import ConstraintError, Diagnostic

_FAILED = -1
# One way to read the text so far: a state of the main machine, and the state of each lookahead still undecided.
_Reading = tuple[int, frozenset[tuple[int, int]]]
# All such ways, and the state of each lookbehind's machine.
_State = tuple[frozenset[_Reading], tuple[int, ...]]


def without_anchors(expression: Expression) -> Expression:
    """The same expression with every anchor and intersection written as lookarounds."""

    @cache
    def rewrite(atom: Expression) -> Expression:
        if isinstance(atom, Intersection):
            tests = [Look(without_anchors(part), True, part in atom.required) for part in atom.children[1:]]
            return sequence(*tests, without_anchors(atom.required[0]))
        if isinstance(atom, Look):
            return Look(without_anchors(atom.body), atom.ahead, atom.positive, atom.span)
        return _as_lookarounds(atom) if isinstance(atom, Anchor) else atom

    if not any(isinstance(node, Look | Anchor | Intersection) for node in expression.walk()):
        return expression
    _refuse_crossed_directions(expression, at_start=True)
    return map_atoms(expression, rewrite)


def _as_lookarounds(anchor: Anchor) -> Expression:
    def ahead(body: Expression, positive: bool) -> Expression:
        return Look(body, True, positive)

    def behind(body: Expression, positive: bool) -> Expression:
        return Look(body, False, positive)

    word, in_line = Chars(anchor.word), Chars(charsets.complement(NEWLINE.chars))
    match anchor.kind:
        case "start" | "line_start":
            return behind(ANY if anchor.kind == "start" else in_line, False)
        case "end" | "line_end":
            return ahead(ANY if anchor.kind == "end" else in_line, False)
        case "dollar":
            return ahead(sequence(optional(NEWLINE), ahead(ANY, False)), True)
        case "boundary":
            return choice(sequence(behind(word, side), ahead(word, not side)) for side in (True, False))
    # Whether `\B` matches an empty text depends on the version of Python.
    some_text = EMPTY if re.match(r"\B", "") else choice([behind(ANY, True), ahead(ANY, True)])
    return sequence(choice(sequence(behind(word, side), ahead(word, side)) for side in (True, False)), some_text)


def _refuse_crossed_directions(expression: Expression, at_start: bool) -> None:
    """A lookaround's machine sees one side of the text, so what it holds can't look at the other side."""
    if isinstance(expression, Look) and not (expression.ahead and at_start):
        for inner in assertions(expression.body):
            kinds = ("end", "dollar", "line_end") if expression.ahead else ("start", "line_start")
            if inner.ahead != expression.ahead if isinstance(inner, Look) else inner.kind not in kinds:
                message = (
                    "This looks one way from inside a lookaround that looks the other way. "
                    "That is supported only in a lookahead at the very start of the pattern."
                )
                raise ConstraintError([Diagnostic("error", message, inner.span)])
    elif isinstance(expression, Sequence):
        for item in expression.items:
            _refuse_crossed_directions(item, at_start)
            at_start = at_start and item.width[1] == 0
    else:
        loops = isinstance(expression, Repeat) and expression.most != 1
        for child in expression.children:
            _refuse_crossed_directions(child, at_start and not loops)


def build_graph(expression: Expression, alphabet: Alphabet, max_states: int) -> Graph:
    """The minimal machine over the alphabet's classes, for an expression with no anchors."""
    looks: dict[Look, int] = {}
    classes_in = cache(alphabet.classes_in)

    def symbols_of(atom: Expression) -> frozenset[int]:
        if isinstance(atom, Look):
            return frozenset([len(alphabet) + looks.setdefault(atom, len(looks))])
        return classes_in(atom.chars) if isinstance(atom, Chars) else frozenset()

    main = determinise(expression, symbols_of, len(alphabet) + len(assertions(expression)), max_states)
    if not looks:
        return main
    tested = [sequence(look.body, ANY_TEXT) if look.ahead else sequence(ANY_TEXT, look.body) for look in looks]
    tests = [build_graph(body, alphabet, max_states) for body in tested]
    product = _Product(main, list(looks), tests, len(alphabet))
    return minimal(explore(product.start(), product.moves_from, product.accepts, max_states))


class _Product:
    """The main machine and the lookarounds' machines, run side by side."""

    def __init__(self, main: Graph, looks: list[Look], tests: list[Graph], class_count: int) -> None:
        self.main, self.looks, self.tests, self.class_count = main, looks, tests, class_count
        others = class_count - 1
        self.settled = [{s for s in test.accepting if list(test.moves[s].values()) == [s] * others} for test in tests]

    def start(self) -> _State:
        behind = tuple(_FAILED if look.ahead else 0 for look in self.looks)
        return self.pass_lookarounds({(0, frozenset())}, behind)

    def accepts(self, state: _State) -> bool:
        at_an_end = (undecided for position, undecided in state[0] if position in self.main.accepting)
        return any(all(self.holds(look, at) for look, at in undecided) for undecided in at_an_end)

    def holds(self, look: int, at: int) -> bool:
        return (at in self.tests[look].accepting) == self.looks[look].positive

    def step(self, look: int, at: int, symbol: int) -> int:
        return _FAILED if at == _FAILED else self.tests[look].moves[at].get(symbol, _FAILED)

    def moves_from(self, state: _State) -> Iterator[tuple[int, _State]]:
        readings, behind = state
        symbols = {s for position, _ in readings for s in self.main.moves[position] if s < self.class_count}
        for symbol in sorted(symbols):
            if moved := {after for reading in readings if (after := self.read(reading, symbol))}:
                stepped = tuple(self.step(look, at, symbol) for look, at in enumerate(behind))
                yield symbol, self.pass_lookarounds(moved, stepped)

    def read(self, reading: _Reading, symbol: int) -> _Reading | None:
        position, undecided = reading
        if symbol not in self.main.moves[position]:
            return None
        still_open = set()
        for look, before in undecided:
            at = self.step(look, before, symbol)
            if at != _FAILED and at not in self.settled[look]:
                still_open.add((look, at))
            elif not self.holds(look, at):
                return None
        return self.main.moves[position][symbol], frozenset(still_open)

    def pass_lookarounds(self, readings: set[_Reading], behind: tuple[int, ...]) -> _State:
        """Add the readings reached without a character: a lookbehind is decided now, a lookahead is put off."""
        pending = list(readings)
        while pending:
            position, undecided = pending.pop()
            for symbol, target in self.main.moves[position].items():
                look = symbol - self.class_count
                if look >= 0 and (self.looks[look].ahead or self.holds(look, behind[look])):
                    reading = (target, undecided | {(look, 0)} if self.looks[look].ahead else undecided)
                    if reading not in readings:
                        readings.add(reading)
                        pending.append(reading)
        return frozenset(readings), behind
