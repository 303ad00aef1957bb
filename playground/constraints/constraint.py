"""`Regex` and `JsonSchema`: a compiled constraint. It never changes, so any number of runs can share it."""

import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Protocol

import numpy as np

from playground.constraints import grammar
from playground.constraints.compiled import Engine
from playground.constraints.compiler import Source, compile_source, with_working_fixes
from playground.constraints.guide import Guide, Reading, Tokens
from playground.constraints.isolation import WorkerLost, isolated
from playground.constraints.machine.automaton import Automaton
from playground.constraints.machine.guide import MachineGuide, expected_in
from playground.constraints.machine.token_table import TokenTable
from playground.constraints.portability import regex_portability, schema_portability
from playground.constraints.schema.build import SchemaSource
from playground.constraints.schema.document import Document, Violation
from playground.errors import ConstraintError, Diagnostic, PlaygroundError, by_severity
from playground.limits import current_limits, past_limit

_CHECK_SECONDS = 2

token_table = lru_cache(maxsize=8)(TokenTable)


class _HasVocabulary(Protocol):
    @property
    def vocabulary(self) -> Tokens: ...


class Constraint(ABC):
    """`source` is the text that was compiled. `automaton` is None under llguidance."""

    kind: ClassVar[str]

    def __init__(self, source: Source, engine: str) -> None:
        self._source, self._limits, self._asked_for = source, current_limits(), engine
        self._compiled, self._refusal = compile_source(source, engine, self._limits)
        self.source = source if isinstance(source, str) else source.text
        self.automaton: Automaton | None = self._compiled.automaton
        self.fields = self._compiled.fields
        self.engine: Engine = "llguidance" if self.automaton is None else "outlines"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return constraint_from_dict, (self.to_dict(),)

    def _repr_html_(self) -> str:
        from playground.views.pages import constraint_fragment

        return constraint_fragment(self)

    def to_dict(self) -> dict[str, Any]:
        """What it takes to compile this constraint again."""
        return {"kind": self.kind, "source": self.source, "engine": self._asked_for}

    @property
    def engine_note(self) -> str:
        """Which engine runs, and why."""
        if self.automaton is not None:
            return f"Runs on Outlines, as a machine of {len(self.automaton):,} state{'s' * (len(self.automaton) > 1)}."
        return f"Runs on llguidance, with no machine to draw: {self._refusal or 'that engine was asked for'}."

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Warnings and hints. The first look also compiles the constraint with stock Outlines, to compare."""
        return by_severity((*self.quick_diagnostics, *self._portability()))

    @cached_property
    def quick_diagnostics(self) -> tuple[Diagnostic, ...]:
        """All but the comparison with stock Outlines, which can take seconds."""
        return by_severity(with_working_fixes(self._compiled.diagnostics, self._source, self._limits))

    @abstractmethod
    def _portability(self) -> list[Diagnostic]: ...

    @abstractmethod
    def violation(self, text: str) -> Violation | None:
        """The verdict of `re` or `jsonschema`, not of the engine. Raises WorkerLost if it backtracks for too long."""

    def matches(self, text: str) -> bool:
        """Whether decoding could write exactly this text."""
        reading = self.read(text)
        return reading.complete and reading.accepted == len(text)

    def read(self, text: str) -> Reading:
        """Walk the engine through the text. Here `accepted` counts characters."""
        if not isinstance(text, str):
            raise PlaygroundError(f"The text to check must be a string, not {type(text).__name__}.")
        if len(text) > self._limits.text_chars:
            raise PlaygroundError(past_limit(f"The text has {len(text):,} characters", "text_chars", self._limits))
        if self.automaton is not None:
            path = self.automaton.walk(text)
            return Reading(len(path) - 1, path[-1] in self.automaton.accepting, expected_in(self.automaton, path[-1]))
        data = text.encode(errors="surrogatepass")
        try:
            reading = isolated(grammar.read_text, self._compiled.grammar, data, limits=self._limits)
        except WorkerLost as lost:
            raise PlaygroundError(f"Checking the text {lost}.") from None
        return replace(reading, accepted=len(data[: reading.accepted].decode(errors="ignore")))

    def samples(self, count: int = 3, seed: int = 0) -> list[str]:
        """Up to `count` different texts that match, drawn at random with no model."""
        rng = random.Random(seed)
        if self.automaton is not None:
            drawn = [self.automaton.sample(rng) for _ in range(3 * count)]
        else:
            try:
                drawn = isolated(grammar.sample_texts, self._compiled.grammar, rng, count, limits=self._limits)
            except WorkerLost:
                drawn = []
        return list(dict.fromkeys(drawn))[:count]

    def guide(self, vocabulary: Tokens) -> Guide:
        """A fresh cursor for one sequence."""
        if self.automaton is None:
            return grammar.GrammarGuide.start(self._compiled.grammar, vocabulary)
        return MachineGuide(token_table(self.automaton, vocabulary))

    def allowed_tokens(self, model: _HasVocabulary, after: str = "") -> list[int]:
        """The sorted ids of the tokens that may follow `after`, with the end tokens if the text may end there."""
        reading = self.read(after)
        if reading.accepted < len(after):
            raise PlaygroundError(
                f"The constraint doesn't allow {after!r}: it needs {reading.expected} "
                f"at character {reading.accepted + 1}."
            )
        guide = self.guide(model.vocabulary)
        guide.skip(after.encode())
        return list(map(int, np.flatnonzero(guide.allowed())))


class Regex(Constraint):
    """A pattern in the dialect of Python's `re`, matched against the whole output."""

    kind = "regex"

    def __init__(self, pattern: str | re.Pattern[str], engine: str = "auto") -> None:
        if isinstance(pattern, re.Pattern) and isinstance(pattern.pattern, str):
            flags = "".join(letter for letter in "aimsx" if pattern.flags & getattr(re, letter.upper()))
            pattern = (f"(?{flags})" if flags else "") + pattern.pattern
        if not isinstance(pattern, str):
            raise PlaygroundError(f"A pattern must be a string, not {type(pattern).__name__}.")
        super().__init__(pattern, engine)

    def _portability(self) -> list[Diagnostic]:
        if self.automaton is None:
            return []
        try:
            return isolated(regex_portability, self.source, self.automaton, limits=self._limits, seconds=_CHECK_SECONDS)
        except WorkerLost as lost:
            return [Diagnostic("hint", f"Outlines as shipped {lost} on this pattern.", (0, len(self.source)))]

    def violation(self, text: str) -> Violation | None:
        matched = isolated(_fullmatch, self.source, text, limits=self._limits, seconds=_CHECK_SECONDS)
        return None if matched else Violation("It doesn't match the pattern")


def _fullmatch(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text) is not None


class JsonSchema(Constraint):
    """A JSON Schema, given as a dict, a boolean, text or a Pydantic class.

    `strict` writes every listed property and no other. `score_enums` scores each enum and boolean as if it were a
    probability field.
    """

    kind = "schema"

    def __init__(self, schema: Any, strict: bool = False, engine: str = "auto", *, score_enums: bool = False) -> None:
        self.strict, self.score_enums, self._typed = bool(strict), bool(score_enums), isinstance(schema, str)
        try:
            super().__init__(SchemaSource(_schema_text(schema), self.strict, self.score_enums), engine)
        except ConstraintError as error:
            raise ConstraintError(self._with_spans_if_typed(error.diagnostics)) from None

    @cached_property
    def quick_diagnostics(self) -> tuple[Diagnostic, ...]:
        return self._with_spans_if_typed(super().quick_diagnostics)

    def _with_spans_if_typed(self, diagnostics: tuple[Diagnostic, ...]) -> tuple[Diagnostic, ...]:
        return diagnostics if self._typed else tuple(replace(d, span=None) for d in diagnostics)

    @property
    def schema(self) -> Any:
        """The schema in standard form: wrappers are off, and probability fields are plain enums."""
        return self._compiled.document and self._compiled.document.schema

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"strict": self.strict, "score_enums": self.score_enums}

    def _portability(self) -> list[Diagnostic]:
        try:
            return isolated(schema_portability, self.schema, limits=self._limits, seconds=_CHECK_SECONDS)
        except WorkerLost as lost:
            return [Diagnostic("hint", f"Outlines as shipped {lost} on this schema.", pointer="")]

    def violation(self, text: str) -> Violation | None:
        return self._check(Document.violation, text)

    def violation_so_far(self, text: str) -> Violation | None:
        """The same for a document that was cut off: only its finished values are judged."""
        return self._check(Document.violation_so_far, text)

    def _check(self, check: Callable[[Document, str], Violation | None], text: str) -> Violation | None:
        document = self._compiled.document
        return isolated(check, document, text, limits=self._limits, seconds=_CHECK_SECONDS) if document else None


def _schema_text(schema: Any) -> str:
    if isinstance(schema, str):
        return schema
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        schema = schema.model_json_schema()
    try:
        return json.dumps(schema, ensure_ascii=False, allow_nan=False)
    except RecursionError:
        message = past_limit("The schema has too many levels", "schema_depth")
    except (TypeError, ValueError) as error:
        message = f"A schema must be JSON data, JSON text or a Pydantic class: {error}."
    raise ConstraintError([Diagnostic("error", message, pointer="")])


def constraint_from_dict(data: dict[str, Any]) -> Constraint:
    if data["kind"] == "regex":
        return Regex(data["source"], data["engine"])
    return JsonSchema(data["source"], data["strict"], data["engine"], score_enums=data["score_enums"])


def as_constraint(value: Any) -> Constraint | None:
    """Take a constraint as it is, and convert a compiled pattern, a schema, or a type or term that Outlines accepts."""
    if value is None or isinstance(value, Constraint):
        return value
    if isinstance(value, re.Pattern):
        return Regex(value)
    if isinstance(value, dict) or (isinstance(value, type) and hasattr(value, "model_json_schema")):
        return JsonSchema(value)
    if value is dict:
        return JsonSchema({"type": "object"})
    if isinstance(value, str):
        raise PlaygroundError("A string could be either kind of constraint. Wrap it in Regex(...) or JsonSchema(...).")
    from outlines.types import dsl

    try:
        term = dsl.python_types_to_terms(value)
        if isinstance(term, dsl.JsonSchema):
            return JsonSchema(term.schema)
        return Regex(term.pattern if isinstance(term, dsl.Regex) else dsl.to_regex(term))
    except (TypeError, RecursionError):
        raise PlaygroundError(f"{value!r} can't be a constraint. Use a Regex, a JsonSchema or a Python type.") from None
