"""A schema's text and arguments -> its language and diagnostics."""

from dataclasses import dataclass, replace
from typing import Any

from playground.constraints.engines.automaton.automaton import surely_too_large
from playground.constraints.engines.automaton.engine import too_many_states
from playground.constraints.engines.llguidance import schema_grammar
from playground.constraints.expression import Expression
from playground.constraints.language import Language, Lark, Source, Unsuitable
from playground.constraints.regex.problems import apply_changes
from playground.constraints.schema.fields import FieldMap, expand_fields
from playground.constraints.schema.metaschema import check_metaschema, unwrap
from playground.constraints.schema.normal_form import NormalForm
from playground.constraints.schema.patterns import translate_patterns
from playground.constraints.schema.problems import Problem
from playground.constraints.schema.range_gaps import range_gaps
from playground.constraints.schema.reader import Parsed, read_json
from playground.constraints.schema.relax import relax
from playground.constraints.schema.strict import make_strict, require_fields
from playground.constraints.schema.subschemas import Node, children
from playground.constraints.schema.translate import to_expression
from playground.errors import ConstraintError, Diagnostic, Span
from playground.limits import Limits, past_limit


@dataclass(frozen=True)
class SchemaSource(Source):
    strict: bool = False
    score_enums: bool = False

    def error(self, message: str, span: Span | None = None, pointer: str | None = None) -> ConstraintError:
        return ConstraintError([Diagnostic("error", message, span, pointer or "")])

    def check_size(self, limits: Limits) -> None:
        if (size := len(self.text.encode())) > limits.schema_bytes:
            raise self.error(past_limit(f"The schema has {size:,} bytes", "schema_bytes", limits))

    def language(self, limits: Limits) -> Language:
        parsed = read_json(self.text, limits)
        schema, inside = unwrap(parsed.value)
        report = _Report(self.text, parsed, inside)
        report.add(_too_deep(schema, limits))
        fields, field_problems = expand_fields(schema, limits)
        document, problems = check_metaschema(schema)
        report.add(field_problems + problems + translate_patterns(schema, limits))
        normal = NormalForm(document, fields, self.score_enums, limits)
        report.add(normal.problems)
        report.add(relax(normal.schema))
        require_fields(normal.schema, normal.fields)
        if self.strict:
            make_strict(normal.schema)

        def if_empty(remark: str) -> ConstraintError:
            cause = [replace(problem, severity="error") for problem in normal.contradictions]
            filled = " with every property filled" if self.strict else ""
            return report.failure(cause or [Problem("error", f"No JSON value meets this schema{filled}{remark}.", "")])

        form = _form(normal.schema, isinstance(schema, dict) and "$schema" in schema, limits)
        if isinstance(form, Lark):
            report.add(list(range_gaps(normal.schema)))
            if not _can_end(normal.schema):
                raise if_empty("")
        field_map = FieldMap(normal.schema, tuple(normal.fields)) if normal.fields else None
        return Language(form, report.diagnostics(*normal.contradictions), if_empty, (document, field_map))


def _form(schema: Node, names_draft: bool, limits: Limits) -> Expression | Lark:
    """Decide the language. Only the grammar follows the standard in admitting properties that an object doesn't list.

    Schemas written for a model seldom name a draft, and mean their list of properties to be complete. Size is judged
    without building a machine, since that could run out of time, and a lower limit on states doesn't count.
    """
    most_states = max(limits.states, Limits.states)
    try:
        expression = to_expression(schema, to_the_letter=names_draft)
    except Unsuitable as why:
        return Lark(schema_grammar(schema), why)
    if surely_too_large(expression, most_states):
        return Lark(schema_grammar(schema), too_many_states(most_states))
    return expression


def _can_end(schema: Node) -> bool:
    """False if every document must contain another for ever, which llguidance doesn't notice."""
    finite: set[str] = set()

    def ends(node: Node) -> bool:
        needed = {
            "object": [node.get("properties", {}).get(name, {}) for name in node.get("required", ())],
            "array": [*node.get("prefixItems", ()), node.get("items", {})][: node.get("minItems", 0)],
        }
        return (
            ("$ref" not in node or node["$ref"].split("/")[-1] in finite)
            and all(map(ends, node.get("allOf", ())))
            and ("anyOf" not in node or any(map(ends, node["anyOf"])))
            and any(all(map(ends, needed.get(name, ()))) for name in node.get("type", ["null"]))
        )

    while fresh := {name for name, node in schema["$defs"].items() if name not in finite and ends(node)}:
        finite |= fresh
    return ends(schema)


def _too_deep(schema: Any, limits: Limits) -> list[Problem]:
    level = [("", schema)] if isinstance(schema, dict) else []
    for _ in range(limits.schema_depth):
        level = [child for pointer, node in level for child in children(node, pointer)]
    message = past_limit("The schema has too many levels", "schema_depth", limits)
    return [Problem("error", message, pointer) for pointer, _ in level[:1]]


class _Report:
    """Collects problems, places them in the text, and stops at the end of a stage that found an error."""

    def __init__(self, text: str, parsed: Parsed, inside: str) -> None:
        self.text, self.parsed, self.inside = text, parsed, inside
        self.problems: list[Problem] = []

    def add(self, problems: list[Problem]) -> None:
        if any(problem.severity == "error" for problem in problems):
            raise self.failure(problems)
        self.problems += problems

    def failure(self, problems: list[Problem]) -> ConstraintError:
        self.problems += problems
        return ConstraintError(self.diagnostics())

    def diagnostics(self, *more: Problem) -> tuple[Diagnostic, ...]:
        return (*self.parsed.diagnostics, *map(self.placed, dict.fromkeys([*self.problems, *more])))

    def placed(self, problem: Problem) -> Diagnostic:
        diagnostic = Diagnostic(problem.severity, problem.message, self.span(problem), self.inside + problem.pointer)
        if problem.replacement is None:
            return diagnostic
        # A fix must compile, so it cures the other errors too.
        cured = [problem, *(other for other in self.problems if other.severity == "error")]
        fix = apply_changes(self.text, [(self.span(f), f.replacement) for f in cured if f.replacement is not None])
        return replace(diagnostic, fix=fix, fix_label=problem.label)

    def span(self, problem: Problem) -> tuple[int, int]:
        pointer = self.inside + problem.pointer
        while pointer not in self.parsed.values:
            pointer = pointer.rpartition("/")[0]
        return (self.parsed.keys if problem.at_key and pointer in self.parsed.keys else self.parsed.values)[pointer]
