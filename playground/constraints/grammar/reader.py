"""What GBNF and Lark share: rules of alternatives, sequences and repeats. Reading goes on after a mistake."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import ClassVar

from playground.constraints.expression import ANY, Call, Expression, choice, repeat, sequence
from playground.constraints.regex.problems import Edit, Problem, replacing
from playground.constraints.rules.rules import Rules
from playground.errors import Span
from playground.limits import Limits, past_limit

_MOST_REPEATS = 1_000_000
_MOST_MISTAKES = 20
_MOST_STACKED = 3  # repeats of a repeat, as in `a+?`
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_REPEAT = re.compile(r"[*+?]|\{\s*([0-9]+)\s*(,?)\s*([0-9]*)\s*\}|~\s*([0-9]+)\s*(?:(\.\.)\s*([0-9]+))?")
_CURLY = {"“": '"', "”": '"'}


class Mistake(Exception):
    """The rest of this rule can't be read."""

    def __init__(self, message: str, span: Span, edit: Edit | None = None) -> None:
        self.problem = Problem("error", message, span, edit)


class Reader(ABC):
    start: ClassVar[str]  # the name of the rule that a text must match
    defines: ClassVar[str]  # what stands between a rule's name and its body
    counted: ClassVar[str]  # how to write "from {} to {} times"
    filler: ClassVar[re.Pattern[str]]
    unsupported: ClassVar[dict[re.Pattern[str], tuple[str, str]]]  # each construct's name, and some advice
    heading: ClassVar[re.Pattern[str]]  # what starts a statement, and so ends the one before

    def __init__(self, text: str, limits: Limits) -> None:
        self.text, self.limits, self.position, self.depth = text, limits, 0, 0
        self.problems: list[Problem] = []
        self.bodies: dict[str, Expression] = {}
        self.defined_at: dict[str, Span] = {}
        self.used_at: dict[str, list[Span]] = defaultdict(list)
        self.spared: set[str] = set()  # rules that are of use though no rule calls them
        self.spans: dict[Expression, Span] = {}  # of terminals and repeats

    def read(self) -> None:
        next_statement = re.compile(rf"\n[ \t]*(?={self.heading.pattern})|\Z")
        while self.peek() and len(self.errors) < _MOST_MISTAKES:
            start, self.depth = self.position, 0
            try:
                self.statement()
                if self.peek() and not self.is_at_heading():
                    raise self.unexpected()
            except Mistake as mistake:
                self.problems.append(mistake.problem)
                resume = next_statement.search(self.text, max(start, mistake.problem.span[0]))
                self.position = resume.end() if resume else len(self.text)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    def rules(self) -> Rules:
        """Call it once every name is known to be defined. It may add to the problems."""
        return Rules({self.start: self.bodies[self.start]} | self.bodies)

    @abstractmethod
    def statement(self) -> None: ...

    @abstractmethod
    def item(self) -> Expression: ...

    def remedy_for(self, undefined: str) -> tuple[str, Edit] | None:
        """What the syntax itself knows of a name that has no rule: a sentence, and a fix."""
        return None

    def remarks(self, rules: Rules) -> list[Problem]:
        """What the syntax itself has to say of a grammar with no error."""
        return []

    def peek(self) -> str:
        if filler := self.filler.match(self.text, self.position):
            self.position = filler.end()
        return self.text[self.position : self.position + 1]

    def take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        self.peek()
        if found := token.match(self.text, self.position):
            self.position = found.end()
        return found

    def is_at_heading(self) -> bool:
        return bool(self.peek() and self.heading.match(self.text, self.position))

    def define(self, name: str, span: Span) -> None:
        if name in self.bodies:
            raise Mistake(f"`{name}` is defined twice. Join the two with `|`, or rename one.", span)
        self.bodies[name], self.defined_at[name] = ANY, span  # a rule with a mistake in it is still defined

    def rule(self, name: str, span: Span) -> None:
        self.define(name, span)
        self.bodies[name] = self.alternatives()

    def call(self, found: re.Match[str]) -> Expression:
        self.used_at[found[0]].append(found.span())
        return Call(found[0])

    def alternatives(self) -> Expression:
        branches = [self.branch()]
        while self.peek() == "|":
            self.position += 1
            branches.append(self.branch())
        return choice(branches)

    def branch(self) -> Expression:
        items = []
        while self.peek() not in ("", "|", ")", "]") and not self.is_at_heading():
            start, item = self.position, self.item()
            for _ in range(_MOST_STACKED):
                if self.is_at_heading() or not (found := self.take(_REPEAT)):
                    break
                self.spans[item := repeat(item, *_counts(found))] = (start, found.end())
            items.append(item)
        return sequence(*items)

    def group(self, closer: str) -> Expression:
        opener = (self.position, self.position + 1)
        self.position, self.depth = self.position + 1, self.depth + 1
        if self.depth > self.limits.grammar_depth:
            raise Mistake(past_limit("Brackets are nested too deeply here", "grammar_depth", self.limits), opener)
        body = self.alternatives()
        if self.peek() != closer:
            line_end = opener[0] + len(self.text[opener[0] : self.position].rstrip())
            edit = replacing((line_end, line_end), closer, "Close the bracket")
            raise Mistake(f"This `{self.text[opener[0]]}` is never closed.", opener, edit)
        self.position, self.depth = self.position + 1, self.depth - 1
        return body

    def unclosed(self, what: str, closer: str) -> Mistake:
        """Where it should close is plain only if no other quote or bracket stands on the line."""
        line = self.text[self.position :].partition("\n")[0].rstrip()
        end = self.position + len(line)
        is_plain = not re.search(r"[\"|\[\]()]", line[1:]) and line[1:].strip()
        edit = replacing((end, end), closer, f"Add the closing {closer}") if is_plain else None
        return Mistake(f"This {what} is not closed on its line: it needs a `{closer}`.", (self.position, end), edit)

    def unexpected(self) -> Mistake:
        mark, span = self.peek(), (self.position, self.position + 1)
        if mark in _CURLY:
            changes = tuple(((i, i + 1), _CURLY[c]) for i, c in enumerate(self.text) if c in _CURLY)
            message = "This is a curly quote, as word processors insert. A grammar needs straight ones."
            return Mistake(message, span, Edit("Use straight quotes", changes))
        if mark in ")]":
            return Mistake(f"This `{mark}` closes no bracket.", span, replacing(span, "", "Remove it"))
        if mark in "*+?":
            return Mistake(f"`{mark}` repeats the part before it, and there is none here to repeat.", span)
        if mark == "{":
            return Mistake(f"A count is written `{self.counted.format(2, 5)}`, after the part that it repeats.", span)
        if mark == ";":
            ends = tuple((found.span(), "") for found in re.finditer(r"(?m);(?=\s*$)", self.text))
            return Mistake("A rule ends where the next begins, with no `;`.", span, Edit("Remove them", ends))
        return Mistake(f'`{mark}` means nothing here. Text to be written goes in quotes, as in `"yes"`.', span)

    def not_a_rule(self) -> Mistake:
        line = self.text[self.position :].partition("\n")[0].rstrip()
        message = f'A rule should start here, as in `{self.start}{self.defines} "yes" | "no"`.'
        return Mistake(message, (self.position, self.position + len(line)))

    def refuse_unsupported(self) -> None:
        for token, (construct, advice) in self.unsupported.items():
            if found := self.take(token):
                raise self.refused(construct, found, advice)

    def refused(self, construct: str, found: re.Match[str], advice: str = "") -> Mistake:
        return Mistake(
            f"`{found[0].strip()[:60]}` is {construct}, which is not supported. {advice}".strip(), found.span()
        )


def _counts(found: re.Match[str]) -> tuple[int, int | None]:
    if found[0] in _SIGNS:
        return _SIGNS[found[0]]
    low, is_range, high = found.groups()[:3] if found[1] else found.groups()[3:]
    if any(len(count) > 9 or int(count) > _MOST_REPEATS for count in (low, high) if count):
        raise Mistake(f"A count can be at most {_MOST_REPEATS:,}.", found.span())
    if high and not is_range:
        raise Mistake("A comma must stand between the least count and the greatest.", found.span())
    if high and int(low) > int(high):
        swapped = re.sub(r"([0-9]+)(\D+)([0-9]+)", r"\3\2\1", found[0])
        edit = replacing(found.span(), swapped, "Swap the counts")
        raise Mistake(f"The least count, {low}, is above the greatest, {high}.", found.span(), edit)
    return int(low), int(high) if high else None if is_range else int(low)
