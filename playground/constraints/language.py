"""What a kind hands to an engine: the set of texts that a constraint allows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from playground.constraints.expression import Expression
from playground.constraints.rules.rules import Rules
from playground.errors import ConstraintError, Diagnostic, Span
from playground.limits import Limits


class Unsuitable(Exception):
    """One engine can't deliver this language, though another may. `reason` is a clause, with no full stop."""

    def __init__(self, reason: str, span: Span | None = None, pointer: str | None = None) -> None:
        super().__init__(reason, span, pointer)
        self.reason, self.span, self.pointer = reason, span, pointer


@dataclass(frozen=True)
class NeedsStack:
    """Rules that can all end, and why no finite machine will do. `boxes_are_lexemes` promises that a greedy lexer can
    take each box whole and lose nothing, as it can JSON's tokens."""

    rules: Rules
    why: Unsuitable
    boxes_are_lexemes: bool = False


@dataclass(frozen=True)
class Language:
    """`if_empty` makes the error for when no text fits. `details` go back to the kind. `rules` are what is drawn, if
    that is more than one rule that holds the expression."""

    form: Expression | NeedsStack
    diagnostics: tuple[Diagnostic, ...]
    if_empty: Callable[[], ConstraintError]
    details: Any = None
    rules: Rules | None = None


@dataclass(frozen=True)
class Source(ABC):
    """A constraint's text. A kind's subclass adds its arguments, and these alone decide the language."""

    text: str

    @abstractmethod
    def check_size(self, limits: Limits) -> None: ...

    @abstractmethod
    def language(self, limits: Limits) -> Language:
        """Runs in the worker process, and is not told the engine. Raises ConstraintError."""

    def error(self, message: str, span: Span | None = None, pointer: str | None = None) -> ConstraintError:
        return ConstraintError([Diagnostic("error", message, span or (0, len(self.text)))])
