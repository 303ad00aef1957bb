"""The Debug tab's form as plain values, and the request that it describes."""

from dataclasses import dataclass, replace
from typing import Any

from playground.constraints.grammar.kind import Grammar
from playground.constraints.regex.kind import Regex
from playground.diagnosis.request import Request, read_request
from playground.errors import ConstraintError
from playground.ui.fields import FieldError, read_form

SOURCE_FIELDS = {"Request or schema": "request", "Regex": "pattern", "Grammar": "grammar"}
KINDS = tuple(SOURCE_FIELDS)
PASTE_MODE = "Paste an output"  # a mode of the Generate tab, which links may still name


@dataclass(frozen=True)
class DebugForm:
    kind: str = KINDS[0]
    request: str = ""
    pattern: str = ""
    grammar: str = ""
    reply: str = ""
    split_reply: bool = False
    url: str = ""
    server_model: str = ""
    prompt: str = ""

    @classmethod
    def of(cls, given: dict[str, Any]) -> "DebugForm":
        form = read_form(cls, given)
        return form if form.kind in KINDS else replace(form, kind=KINDS[0])

    @property
    def source_field(self) -> str:
        return SOURCE_FIELDS[self.kind]

    def read(self) -> Request:
        """What is wrong with the constraint is in the request's diagnostics."""
        source: str = getattr(self, self.source_field)
        if not source.strip():
            raise FieldError(self.source_field, "Paste what the server was asked to enforce.")
        try:
            if self.kind == KINDS[0]:
                return read_request(source)
            constraint = Regex(source) if self.kind == "Regex" else Grammar(source)
        except ConstraintError as error:
            return Request(None, None, error.diagnostics, source)
        return Request.holding(constraint)
