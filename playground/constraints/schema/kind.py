"""`JsonSchema`, the kind of constraint that a schema makes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from playground.arguments import checked
from playground.constraints.constraint import Constraint, Violation
from playground.constraints.cursor import Blocked, Cursor
from playground.constraints.guide import Reading, Tokens
from playground.constraints.isolation import WorkerLost
from playground.constraints.requests.secrets import without_secrets
from playground.constraints.rules.entries import Order
from playground.constraints.schema import layout
from playground.constraints.schema.cursor import JsonCursor, LaterKeys, later_keys_in
from playground.constraints.schema.differences import SchemaSubject
from playground.constraints.schema.document import Document, parse_json
from playground.constraints.schema.narrowings import narrowing_notes, repeated_key_notes
from playground.constraints.schema.source import SchemaSource
from playground.constraints.schema.stock_hints import schema_hints
from playground.constraints.schema.style import WHITESPACE, Style
from playground.constraints.stock.matchers import Syntax
from playground.constraints.stock.search import Subject
from playground.errors import ConstraintError, Diagnostic, PlaygroundError, Span
from playground.limits import past_limit

ORDERS: dict[bool | None, Order] = {None: "required", False: "fixed", True: "any"}
_ORDERS_IN_WORDS = {None: ", the required ones in order,", False: ", in order,", True: ""}
# What a saved schema means when it leaves an argument out.
_IMPLIED_WHEN_SAVED = {"whitespace": "space", "any_order": False, "extra_keys": None}


class JsonSchema(Constraint):
    """A JSON Schema, given as a dict, a boolean, JSON text, a Pydantic class or the text of one, which is never run.

    `strict` writes every listed property and no other. `score_enums` scores each enum and boolean as if it were a
    probability field. `whitespace` is "none", "space", "indent" or "any". `any_order` lets all keys come in any
    order, or holds all to the order listed; by default the required ones keep it, and the optional ones come anywhere.
    `extra_keys` says whether keys that an object doesn't list are written where its schema permits them; by default
    they are not, if the schema is a plain one.
    """

    kind = "schema"
    noun = "schema"
    cursor_type = JsonCursor
    writes_json = True
    document: Document

    @checked
    def __init__(
        self,
        schema: Any,
        strict: bool = False,
        engine: str = "auto",
        *,
        score_enums: bool = False,
        whitespace: str = "space",
        any_order: bool | None = None,
        extra_keys: bool | None = None,
    ) -> None:
        check_whitespace(whitespace)
        self.strict = bool(strict)
        self.score_enums = bool(score_enums)
        self.whitespace = whitespace
        self.any_order = None if any_order is None else bool(any_order)
        self.extra_keys = None if extra_keys is None else bool(extra_keys)
        self._was_given_as_text = isinstance(schema, str)
        self.subset_note = self._subset_in_words()
        text = without_secrets(_schema_text(schema))
        style = Style(whitespace, ORDERS[self.any_order])
        source = SchemaSource(text, self.strict, self.score_enums, style, self.extra_keys)
        try:
            super().__init__(source, engine)
        except ConstraintError as error:
            raise ConstraintError(self._with_usable_spans(error.diagnostics)) from None
        self.document, self._as_written, self.fields = self._compiled.details
        self.schema = self.document.schema
        """The schema in standard form: wrappers are off, and probability fields are plain enums."""

    def _subset_in_words(self) -> str:
        """How decoding is narrower than the schema. It completes "The schema accepts it, but ..."."""
        if self.extra_keys and self.any_order and self.whitespace == "any":
            return "decoding spells numbers and escapes in fewer ways"
        keys = "keys" if self.extra_keys else "the listed keys"
        order = _ORDERS_IN_WORDS[self.any_order]
        return f"decoding writes {keys}{order} with {WHITESPACE[self.whitespace][0]}"

    def to_dict(self) -> dict[str, Any]:
        saved = super().to_dict()
        for name, implied in _IMPLIED_WHEN_SAVED.items():
            if saved[name] == implied:
                del saved[name]
        return saved

    @classmethod
    def saved_arguments(cls, data: dict[str, Any]) -> dict[str, Any]:
        return super().saved_arguments(_IMPLIED_WHEN_SAVED | data)

    @cached_property
    def quick_diagnostics(self) -> tuple[Diagnostic, ...]:
        return self._with_usable_spans(super().quick_diagnostics)

    def _with_usable_spans(self, diagnostics: tuple[Diagnostic, ...]) -> tuple[Diagnostic, ...]:
        """A schema that was given as data has no text of the user's for a span to point into."""
        if self._was_given_as_text:
            return diagnostics
        return tuple(replace(diagnostic, span=None) for diagnostic in diagnostics)

    def violations(self, text: str) -> list[Violation]:
        return self._isolated(self.document.violations, text)

    # ---- For decoding ----

    def cursor(self, vocabulary: Tokens, drops_space: bool = False) -> Cursor:
        cursor = cast(JsonCursor, super().cursor(vocabulary, drops_space))
        return replace(cursor, later_keys=self._later_keys)

    @cached_property
    def _later_keys(self) -> LaterKeys:
        return later_keys_in(self.schema)

    def instruction(self) -> str:
        return f"Answer with JSON that follows this schema:\n{json.dumps(self._as_written, ensure_ascii=False)}"

    def value_of(self, text: str) -> Any:
        try:
            return parse_json(text)
        except (OverflowError, RecursionError) as error:  # a number too large, or nesting too deep
            raise ValueError(error) from None

    def narrowing_notes(self, text: str, blocked: tuple[Blocked, ...]) -> list[str]:
        notes = repeated_key_notes(text)
        if blocked:
            with suppress(WorkerLost):  # with no verdict, nothing is claimed
                notes += self._isolated(narrowing_notes, self.document, blocked, self._key_rule())
        return notes

    def _key_rule(self) -> str:
        """Which keys are written, and the arguments that change it."""
        rules = []
        if self.strict:
            rules.append("every listed property is filled (`strict`)")
        if not self.extra_keys:
            rules.append("only listed keys are written (`extra_keys`)")
        if self.any_order is None:
            rules.append("required keys keep their order (`any_order`)")
        elif not self.any_order:
            rules.append("keys keep their order (`any_order`)")
        return " and ".join(rules) if rules else "decoding doesn't write it"

    def with_machine(self) -> tuple[Constraint, str] | None:
        if self.automaton is not None or self.any_order is not None:
            return None
        in_order = JsonSchema.from_dict(self.to_dict() | {"any_order": False})
        if in_order.automaton is None:
            return None
        return in_order, "Finishing in budget takes a state machine, so all keys come as listed (`any_order=False`)."

    # ---- For judging a text that was written elsewhere ----

    def read_syntax(self, text: str) -> Reading:
        any_json = JsonSchema(True)
        return layout.read_any_layout(text, any_json.read)

    def violations_so_far(self, text: str) -> list[Violation]:
        return self._isolated(self.document.violations_so_far, text)

    def offset_of(self, violation: Violation, text: str) -> int | None:
        return layout.value_offsets(text).get(violation.where)

    def spans_in(self, prose: str) -> Iterator[Span]:
        return layout.outermost_values(prose)

    # ---- For other servers ----

    def for_servers(self) -> tuple[Syntax, str]:
        return "json_schema", json.dumps(self._as_written, ensure_ascii=False)

    def control(self, mark: str) -> str:
        schema = {
            "type": "object",
            "properties": {mark: {"type": "boolean"}},
            "required": [mark],
            "additionalProperties": False,
        }
        return json.dumps(schema)

    def _subject(self) -> Subject:
        """This constraint's options play no part, since a server gets only the schema."""
        compact = JsonSchema(self._as_written, whitespace="none", any_order=False, extra_keys=False)
        samples = compact.samples(8)
        with suppress(ConstraintError):  # there may be no valid value that has every property
            samples = JsonSchema(self._as_written, strict=True, any_order=False).samples(6) + samples
        syntax, text = self.for_servers()
        return SchemaSubject(syntax, text, tuple(samples), self.document)

    def _stock_hints(self) -> list[Diagnostic]:
        try:
            return self._isolated(schema_hints, self.schema)
        except WorkerLost as lost:
            return [Diagnostic("hint", f"Outlines as shipped {lost} on this schema.", pointer="")]


def check_whitespace(whitespace: str) -> None:
    if whitespace not in WHITESPACE:
        raise PlaygroundError(f'whitespace must be "none", "space", "indent" or "any", not {whitespace!r:.60}.')


def _schema_text(schema: Any) -> str:
    if isinstance(schema, str):
        return schema
    try:
        if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
            schema = schema.model_json_schema()
        return json.dumps(schema, ensure_ascii=False, allow_nan=False)
    except RecursionError:
        message = past_limit("The schema has too many levels", "schema_depth")
    except (TypeError, ValueError, AttributeError, RuntimeError) as error:
        message = f"A schema must be JSON data, JSON text or a Pydantic class: {error}."
    raise ConstraintError([Diagnostic("error", message, pointer="")])
