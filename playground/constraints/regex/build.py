"""Compile a pattern for one engine. This runs in the worker process."""

from dataclasses import replace

from playground.constraints import grammar
from playground.constraints.compiled import Compiled, Engine, Unsuitable, as_machine
from playground.constraints.expression import Expression, assertions
from playground.constraints.regex.edges import InnerAssertion, clauses
from playground.constraints.regex.lint import lint, wrapping
from playground.constraints.regex.parser import parse
from playground.constraints.regex.problems import Problem, apply_changes
from playground.errors import ConstraintError, Diagnostic
from playground.limits import Limits

_MOST_PROBLEMS = 50
_MOST_FIXES = 8
_REPAIR_ROUNDS = 4


def build_regex(source: str, engine: Engine, limits: Limits) -> Compiled:
    parsed = parse(source, limits)
    problems = parsed.problems + lint(source, parsed)
    if parsed.errors:
        raise ConstraintError(_diagnostics(source, problems, limits))
    compiled = as_machine(parsed.expression, limits) if engine == "outlines" else _for_llguidance(parsed.expression)
    if compiled is None:
        raise ConstraintError(_diagnostics(source, _explain_no_match(source, parsed.expression, problems), limits))
    return replace(compiled, diagnostics=_diagnostics(source, problems, limits))


def _for_llguidance(expression: Expression) -> Compiled | None:
    try:
        alternatives = clauses(expression)
    except InnerAssertion as error:
        raise Unsuitable("it follows anchors and lookaheads only at a pattern's edges", error.span) from None
    if not alternatives:
        return None
    text = grammar.regex_grammar(alternatives)
    if reason := grammar.grammar_error(text):
        raise Unsuitable(reason)
    return None if grammar.matches_nothing(text) else Compiled((), grammar=text)


def _explain_no_match(source: str, expression: Expression, problems: list[Problem]) -> list[Problem]:
    """Blame a misplaced `$` or `^` if there is one, and otherwise the whole pattern."""
    nothing = "No text matches this pattern, so the model could write nothing."
    anchors = {node.span for node in assertions(expression)}
    blamed = [problem for problem in problems if problem.span in anchors and problem.severity == "warning"]
    errors = [replace(problem, severity="error", message=f"{nothing} {problem.message}") for problem in blamed]
    if not errors:
        pasted = wrapping(source)
        errors = [Problem("error", nothing, (0, len(source)), pasted.edit if pasted else None)]
    return errors + [problem for problem in problems if problem not in blamed]


def _diagnostics(source: str, problems: list[Problem], limits: Limits) -> tuple[Diagnostic, ...]:
    diagnostics = []
    for index, problem in enumerate(sorted(problems, key=lambda p: p.severity != "error")[:_MOST_PROBLEMS]):
        diagnostic = Diagnostic(problem.severity, problem.message, problem.span)
        if problem.edit and index < _MOST_FIXES:
            fix = _repaired(apply_changes(source, problem.edit.changes), limits)
            diagnostic = replace(diagnostic, fix=fix, fix_label=problem.edit.label)
        diagnostics.append(diagnostic)
    return tuple(diagnostics)


def _repaired(source: str, limits: Limits) -> str | None:
    """A fix must compile, so it also cures the errors that its own edit leaves."""
    for _ in range(_REPAIR_ROUNDS):
        if len(source) > limits.regex_chars:
            break
        parsed = parse(source, limits)
        if not parsed.errors:
            anchors = {node.span for node in assertions(parsed.expression)}
            dead = [p.edit for p in lint(source, parsed) if p.edit and p.span in anchors]
            return apply_changes(source, [change for edit in dead for change in edit.changes])
        source = apply_changes(source, [change for p in parsed.errors if p.edit for change in p.edit.changes])
    return None
