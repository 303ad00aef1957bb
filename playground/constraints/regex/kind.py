"""`Regex`, the kind of constraint that a pattern makes."""

import re

from playground.arguments import checked
from playground.constraints.constraint import Constraint, Violation
from playground.constraints.isolation import WorkerLost
from playground.constraints.regex.portability import regex_portability
from playground.constraints.regex.source import RegexSource
from playground.constraints.stock.matchers import Syntax
from playground.constraints.stock.search import Subject
from playground.errors import Diagnostic, PlaygroundError


class Regex(Constraint):
    """A pattern in the dialect of Python's `re`, matched against the whole output."""

    kind, noun = "regex", "pattern"

    @checked
    def __init__(self, pattern: str | re.Pattern[str], engine: str = "auto") -> None:
        if isinstance(pattern, re.Pattern):
            if not isinstance(pattern.pattern, str):
                raise PlaygroundError("pattern must be compiled from a string, not from bytes.")
            flags = "".join(letter for letter in "aimsx" if pattern.flags & getattr(re, letter.upper()))
            pattern = (f"(?{flags})" if flags else "") + pattern.pattern
        super().__init__(RegexSource(pattern), engine)

    def violation(self, text: str) -> Violation | None:
        return None if self._isolated(_fullmatch, self.source, text) else Violation("It doesn't match the pattern")

    def for_servers(self) -> tuple[Syntax, str]:
        return "regex", self.source

    def _subject(self) -> Subject:
        return _RegexSubject(*self.for_servers(), self._compiled.engine, tuple(self.samples(20)))

    def _stock_hints(self) -> list[Diagnostic]:
        try:
            return self._isolated(regex_portability, self.source, self.automaton) if self.automaton else []
        except WorkerLost as lost:
            return [Diagnostic("hint", f"Outlines as shipped {lost} on this pattern.", (0, len(self.source)))]


def _fullmatch(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text) is not None


class _RegexSubject(Subject):
    def fault(self, text: str) -> str | None:
        return None if _fullmatch(self.text, text) else ""
