"""What compiling hands back from the worker process."""

from dataclasses import dataclass
from typing import Literal

from playground.constraints.expression import Expression
from playground.constraints.machine.automaton import Automaton
from playground.constraints.machine.graph import TooLarge
from playground.constraints.schema.document import Document
from playground.constraints.schema.fields import FieldMap
from playground.errors import Diagnostic, Span
from playground.limits import Limits

Engine = Literal["outlines", "llguidance"]


@dataclass(frozen=True)
class Compiled:
    """Has an automaton or a grammar. `document` and `fields` are for schemas."""

    diagnostics: tuple[Diagnostic, ...]
    automaton: Automaton | None = None
    grammar: str = ""
    document: Document | None = None
    fields: FieldMap | None = None


class Unsuitable(Exception):
    """One engine can't take this constraint, though the other may. `reason` is a clause, with no full stop."""

    def __init__(self, reason: str, span: Span | None = None, pointer: str | None = None) -> None:
        super().__init__(reason, span, pointer)
        self.reason, self.span, self.pointer = reason, span, pointer


def as_machine(expression: Expression, limits: Limits) -> Compiled | None:
    """None if no text matches."""
    try:
        automaton = Automaton.of(expression, limits.states)
    except TooLarge:
        raise Unsuitable(f"its state machine would pass the limit of {limits.states:,} states") from None
    return Compiled((), automaton) if automaton.accepting else None
