"""Read a pattern in the syntax of Python's `re`, keeping positions and going on after a mistake.

`re` stops at its first error and keeps no spans, so the structure is read here. What each character class means, and
the last word on syntax, are still left to `re`.
"""

import re
from dataclasses import dataclass, field

from playground.constraints import charsets
from playground.constraints.expression import (
    ANY,
    EMPTY,
    Anchor,
    AnchorKind,
    Call,
    Chars,
    Expression,
    Look,
    choice,
    repeat,
    sequence,
)
from playground.constraints.regex import atoms, messages
from playground.constraints.regex.problems import Edit, Problem, escaping, replacing
from playground.constraints.regex.recursion import CALL, Recursion, recursion_problems
from playground.errors import Span
from playground.limits import Limits, past_limit

_COMMENT = re.compile(r"\(\?#(?:\\.|[^)\\])*\)", re.DOTALL)
_VERBOSE_FILLER = re.compile(r"[ \t\n\r\v\f]+|#(?:\\.|[^\n\\])*", re.DOTALL)
_QUANTIFIER = re.compile(r"(?:[*+?]|\{(?!\})([0-9]*)(,?)([0-9]*)\})([?+]?)")
_GLOBAL_FLAGS = re.compile(r"\(\?([aimsux]+)\)")
_OPENER = re.compile(r"\((?:\?(?:P?<(\w+)>|<?[=!]|>|\(\w+\)|([aimsux]*)(?:-([imsx]+))?:|.?))?", re.DOTALL)
_BACKREFERENCE = re.compile(r"\\(?![0-7]{3})[1-9][0-9]?|\(\?P=\w+\)|\\k<\w+>")
_ANCHOR = re.compile(r"[$^]|\\[AZzbB]")
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "u": re.UNICODE, "x": re.VERBOSE}
_ANCHORS: dict[str, AnchorKind] = {
    "^": "start",
    "$": "dollar",
    r"\A": "start",
    r"\Z": "end",
    r"\z": "end",
    r"\b": "boundary",
    r"\B": "no_boundary",
}
_LINE_ANCHORS: dict[str, AnchorKind] = {"^": "line_start", "$": "line_end"}
_MOST_REPEATS = 2**32 - 2


@dataclass(frozen=True)
class Parsed:
    """`expression` is the pattern's meaning only if `problems` holds no error."""

    expression: Expression
    problems: list[Problem]
    verbose: bool = False
    groups: dict[str, Expression] = field(default_factory=dict)  # by number and by name; "R" and "0" are the whole
    call_count: int = 0

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


class _TooDeep(Exception):
    pass


def parse(source: str, limits: Limits) -> Parsed:
    parser = _Parser(source, limits.regex_depth)
    try:
        parsed = parser.pattern()
    except (_TooDeep, RecursionError):
        message = past_limit("Groups are nested too deeply here", "regex_depth", limits)
        return Parsed(EMPTY, [Problem("error", message, (parser.position - 1, parser.position))])
    if not parsed.errors and (error := atoms.python_error(source)):
        span = (0, len(source)) if error.pos is None else (error.pos, min(error.pos + 1, len(source)))
        parsed.problems.append(Problem("error", f"Python's `re` can't read this: {error.msg}.", span))
    return parsed


def pattern_of(source: str) -> Expression:
    """The expression of a pattern that is part of this package."""
    return _Parser(source, Limits.regex_depth).pattern().expression


class _Parser:
    def __init__(self, source: str, max_depth: int) -> None:
        self.source, self.max_depth = source, max_depth
        self.position = self.depth = self.flags = self.group_count = 0
        self.problems: list[Problem] = []
        self.groups: dict[str, Span] = {}
        self.bodies: dict[str, Expression] = {}
        self.calls: list[Recursion] = []
        self.unicode_atoms: list[tuple[Span, str]] = []
        self.loops: list[Span] = []

    def pattern(self) -> Parsed:
        while self.skip_filler() and (found := self.take(_GLOBAL_FLAGS)):
            self.set_flags(found[1], "")
        self.groups["R"] = self.groups["0"] = (self.position, len(self.source))
        expression = self.branches()
        self.problems += recursion_problems(self.source, self.calls, self.groups)
        if hint := atoms.digit_hint(self.unicode_atoms):
            self.problems.append(hint)
        if self.loops:
            self.problems.append(Problem("hint", messages.ENDLESS_LOOP, self.loops[0]))
        groups = self.bodies | {"R": expression, "0": expression}
        return Parsed(expression, self.problems, bool(self.flags & re.VERBOSE), groups, len(self.calls))

    def take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if found := token.match(self.source, self.position):
            self.position = found.end()
        return found

    def skip_filler(self) -> bool:
        """Pass over comments. True if any text is left."""
        while self.take(_COMMENT) or (self.flags & re.VERBOSE and self.take(_VERBOSE_FILLER)):
            pass
        return self.position < len(self.source)

    def error(self, message: str, span: Span, edit: Edit | None = None) -> Expression:
        """Record an error, and return a stand-in for the bad part so that reading can go on."""
        self.problems.append(Problem("error", message, span, edit))
        return ANY

    def stray(self, message: str, position: int) -> Expression:
        self.position = max(self.position, position + 1)
        return self.error(message, (position, position + 1), escaping(self.source, position))

    def set_flags(self, added: str, removed: str) -> None:
        if "a" in added or "u" in added:
            self.flags &= ~(re.ASCII | re.UNICODE)
        for letter in added:
            self.flags |= _FLAGS[letter]
        for letter in removed:
            self.flags &= ~_FLAGS[letter]

    def branches(self) -> Expression:
        branches = [self.branch()]
        while self.source.startswith("|", self.position):
            self.position += 1
            branches.append(self.branch())
        return choice(branches)

    def branch(self) -> Expression:
        items: list[Expression] = []
        while self.skip_filler() and self.source[self.position] not in ("|)" if self.depth else "|"):
            start = self.position
            if _QUANTIFIER.match(self.source, start):
                items.append(self.stray(messages.nothing_to_repeat(self.source[start]), start))
            elif anchor := self.take(_ANCHOR):
                items.append(self.anchor(anchor))
            else:
                items.append(self.repeated(self.item(), start))
        return sequence(*items)

    def repeated(self, item: Expression, start: int) -> Expression:
        if not (self.skip_filler() and (found := self.take(_QUANTIFIER))):
            return item
        low, comma, high, mode = found.groups()
        least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}.get(found[0][0], (0, None))
        if low is not None:
            if max(len(low), len(high)) > 100 or max(int(low or 0), int(high or 0)) > _MOST_REPEATS:
                return self.error(f"Python's `re` repeats at most {_MOST_REPEATS:,} times.", found.span())
            least, most = int(low or 0), int(high) if high else None if comma else int(low)
        if most is not None and least > most:
            edit = replacing(found.span(), f"{{{most},{least}}}{mode}", "Swap the counts")
            return self.error(f"The least count, {least}, is above the greatest, {most}.", found.span(), edit)
        if mode == "+":
            self.error(messages.POSSESSIVE, found.span(), replacing(found.span(), found[0][:-1], "Drop the last +"))
        if most is None and item.width[1] > 0:
            self.loops.append((start, found.end()))
        return repeat(item, least, most, is_lazy=mode == "?")

    def anchor(self, found: re.Match[str]) -> Expression:
        if found[0] == r"\z":
            edit = replacing(found.span(), r"\Z", r"Write \Z", translates=True)
            self.error(r"Python writes the end of the text as `\Z`.", found.span(), edit)
        kind = (_LINE_ANCHORS.get(found[0]) if self.flags & re.MULTILINE else None) or _ANCHORS[found[0]]
        word = charsets.matched_by(r"\w", self.flags & re.ASCII) if "boundary" in kind else ()
        return Anchor(kind, found.span(), word)

    def item(self) -> Expression:
        start, character = self.position, self.source[self.position]
        if found := self.take(_BACKREFERENCE):
            return self.error(messages.backreference(found[0]), found.span())
        if found := self.take(CALL):
            self.calls.append(Recursion(found.span(), found[1] or found[2]))
            return Call(found[1] or found[2])
        if found := self.take(_GLOBAL_FLAGS):
            edit = Edit("Move it to the start", (((0, 0), found[0]), (found.span(), "")))
            message = f"`{found[0]}` sets a flag for the whole pattern, so it must come first."
            return self.error(message, found.span(), edit)
        if found := self.take(_OPENER):
            return self.group(found)
        if found := self.take(atoms.CLASS) or self.take(atoms.ESCAPE):
            return self.chars(found[0], found.span())
        if character in messages.STRAY:
            return self.stray(messages.STRAY[character], start)
        self.position += 1
        return self.chars(character, (start, start + 1))

    def chars(self, atom: str, span: Span) -> Expression:
        try:
            chars = charsets.matched_by(atom, self.flags & (re.ASCII | re.IGNORECASE | re.DOTALL))
        except re.error as error:
            self.problems.append(atoms.bad_atom(atom, span, error))
            return ANY
        if atom.startswith("[") and (warning := atoms.class_warning(self.source, span)):
            self.problems.append(warning)
        if not self.flags & re.ASCII:
            self.unicode_atoms.append((span, atom))
        names_the_set = atom == "." or (len(atom) > 1 and not self.flags & re.IGNORECASE)
        return Chars(chars, atom if names_the_set else None)

    def group(self, opener: re.Match[str]) -> Expression:
        self.depth += 1
        if self.depth > self.max_depth:
            raise _TooDeep
        name, added, removed = opener.groups()
        captures = opener[0] == "(" or name is not None
        self.group_count += captures
        keys = [str(self.group_count), name] if captures else []
        outer_flags = self.flags
        self.set_flags(added or "", removed or "")
        body = self.branches()
        self.flags, self.depth = outer_flags, self.depth - 1
        if name in self.groups and name not in ("R", "0"):
            self.error(f"Two groups are named `{name}`.", opener.span(), replacing(opener.span(), "(", "Drop the name"))
        self.groups.update({key: (opener.end(), self.position) for key in keys if key and key != "R"})
        self.bodies.update({key: body for key in keys if key})
        if not self.source.startswith(")", self.position):
            if self.position == opener.end():  # with nothing after it, as in `:(`, it was meant as text
                return self.stray(messages.UNCLOSED_GROUP, opener.start())
            edit = replacing((self.position, self.position), ")", "Close the bracket")
            return self.error(messages.UNCLOSED_GROUP, (opener.start(), opener.start() + 1), edit)
        self.position += 1
        if opener[0] in ("(?=", "(?!", "(?<=", "(?<!"):
            span = (opener.start(), self.position)
            if "<" in opener[0] and body.width[0] != body.width[1]:
                return self.error("Python needs every match of a lookbehind to have the same length.", span)
            return Look(body, ahead="<" not in opener[0], positive="=" in opener[0], span=span)
        if added is None and opener[0] not in ("(", f"(?P<{name}>"):
            self.problems.append(messages.foreign_group(opener))
        return body
