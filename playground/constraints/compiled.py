"""What compiling hands back from the worker process."""

from dataclasses import dataclass
from typing import Literal

from playground.constraints.machine.automaton import Automaton
from playground.constraints.schema.document import Document
from playground.constraints.schema.fields import FieldMap
from playground.errors import Diagnostic, Span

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
