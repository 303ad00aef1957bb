"""What a Lark terminal matches, and where `%ignore` lets other text in."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from playground.constraints import charsets
from playground.constraints.engines.automaton.graph import TooLarge
from playground.constraints.engines.automaton.to_expression import without_assertions
from playground.constraints.expression import (
    EMPTY,
    Anchor,
    Box,
    Call,
    Chars,
    Choice,
    Expression,
    Look,
    Repeat,
    Sequence,
    assertions,
    choice,
    map_atoms,
    repeat,
    sequence,
)
from playground.constraints.regex.problems import Problem
from playground.constraints.rules.rules import Rules, calls_in
from playground.errors import Span

if TYPE_CHECKING:
    from playground.constraints.grammar.reader import Reader


def is_terminal(name: str) -> bool:
    return name.lstrip("_")[:1].isupper()


class Terminals:
    def __init__(self, reader: "Reader") -> None:
        self.reader = reader
        self.ignored: list[tuple[Expression, Span]] = []
        self._inlined = cache(lambda name: self.inlined(reader.bodies[name]))

    def inlined(self, body: Expression) -> Expression:
        """A terminal with those that it is made of written out."""

        def atom(node: Expression) -> Expression:
            return self._inlined(node.rule) if isinstance(node, Call) else node.body if isinstance(node, Box) else node

        return map_atoms(body, atom)

    def applied_to(self, written: Rules) -> Rules:
        reader = self.reader
        reader.problems += self._misplaced(written)
        if reader.errors:
            return written
        ignored = [self._exact(body, span) or self.inlined(body) for body, span in self.ignored]
        gap = Box(repeat(choice(ignored)), "") if ignored else EMPTY

        def spaced(node: Expression) -> Expression:
            if isinstance(node, Call):
                return sequence(node, gap) if is_terminal(node.rule) else node
            exact = self._exact(node, reader.spans[node]) if node in reader.spans else None
            return sequence(Box(exact, node.label) if exact and isinstance(node, Box) else node, gap)

        bodies = {name: body if is_terminal(name) else map_atoms(body, spaced) for name, body in written.bodies.items()}
        used = {callee for name, callees in written.callees.items() if not is_terminal(name) for callee in callees}
        for name in filter(is_terminal, used):
            if exact := self._exact(written.bodies[name], reader.defined_at[name]):
                # Inside another terminal it would end elsewhere, but that one has been written out whole.
                bodies[name] = Box(exact, name)
        ignored_names = [name for body, _ in self.ignored for name in calls_in(body)]
        reader.spared |= set(written.reached_from([written.start, *ignored_names]))
        return Rules(bodies, before=gap)

    def _misplaced(self, rules: Rules) -> Iterator[Problem]:
        for name in filter(is_terminal, rules.bodies):
            rule = next((callee for callee in rules.callees[name] if not is_terminal(callee)), None)
            if rule or rules.is_recursive(name):
                what = f"use the rule `{rule}`" if rule else "be recursive"
                message = f"Capitals make `{name}` a terminal, and a terminal can't {what}. Name it in lower case."
                yield Problem("error", message, self.reader.defined_at[name])
        for body, span in self.ignored:
            if not all(map(is_terminal, calls_in(body))):
                yield Problem("error", "`%ignore` takes a terminal, and not a rule.", span)

    def _exact(self, body: Expression, span: Span) -> Expression | None:
        """What a terminal with a lazy repeat or a lookaround matches, written without them. None if it has neither."""
        whole = self.inlined(body)
        if not _has_lazy(whole) and not assertions(whole):
            return None
        # A lazy repeat in one alternative doesn't cut the others short.
        if isinstance(whole, Choice):
            return choice(self._exact(branch, span) or branch for branch in whole.branches)
        if _looks_outside(whole, 0, 0):
            problem = "This terminal has an anchor or a lookaround that looks outside it, which is not supported."
        elif _has_lazy(whole) and (_ends_greedily(whole) or _is_lazy_in_part(whole)):
            problem = (
                "This terminal has a lazy repeat, and ends in a greedy one or has it in only one alternative. "
                "That is not supported."
            )
        else:
            try:
                return without_assertions(whole, shortest=_has_lazy(whole))
            except TooLarge:
                problem = "This terminal is too large to follow with a lazy repeat or a lookaround in it."
        self.reader.problems.append(Problem("error", problem, span))
        return None

    def ignored_space(self) -> Iterator[Problem]:
        for body, span in self.ignored:
            sets = [node.chars for node in self.inlined(body).walk() if isinstance(node, Chars)]
            if not any(charsets.without(chars, charsets.matched_by(r"\s")) for chars in sets):
                message = (
                    "`%ignore` allows any amount of white space between terminals, and a model may write it until the "
                    'token limit. Put `" "?` where a space may stand.'
                )
                yield Problem("warning", message, span)
                return


def _looks_outside(node: Expression, before: float, after: float) -> bool:
    """`before` and `after` are the fewest characters of the terminal on each side of the node."""
    match node:
        case Anchor():
            return not (before and after)
        case Look():
            return node.body.width[1] > (after if node.ahead else before) or bool(assertions(node.body))
        case Sequence(items):
            after += node.width[0]
            for item in items:
                after -= item.width[0]
                if _looks_outside(item, before, after):
                    return True
                before += item.width[0]
            return False
    return any(_looks_outside(child, before, after) for child in node.children)


def _has_lazy(node: Expression) -> bool:
    return any(isinstance(part, Repeat) and part.is_lazy for part in node.walk())


def _is_lazy_in_part(node: Expression) -> bool:
    choices = (part for part in node.walk() if isinstance(part, Choice))
    return any(len(set(map(_has_lazy, part.branches))) > 1 for part in choices)


def _ends_greedily(node: Expression) -> bool:
    if isinstance(node, Repeat):
        return (node.least != node.most and not node.is_lazy) or _ends_greedily(node.item)
    return any(map(_ends_greedily, node.children if isinstance(node, Choice) else node.children[-1:]))
