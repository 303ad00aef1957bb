"""A pattern's text -> its language and diagnostics."""

from dataclasses import replace

from playground.constraints.expression import Expression, assertions
from playground.constraints.grammar.syntax import looks_like_a_grammar
from playground.constraints.language import Language, Source
from playground.constraints.regex.as_grammar import as_grammar
from playground.constraints.regex.lint import lint, wrapping
from playground.constraints.regex.parser import parse
from playground.constraints.regex.problems import Problem, apply_changes
from playground.constraints.regex.recursion import CALL
from playground.errors import ConstraintError, Diagnostic
from playground.limits import Limits, past_limit

_NOTHING = "No text matches this pattern, so the model could write nothing."
_MOST_PROBLEMS = 50
_MOST_FIXES = 8
_REPAIR_ROUNDS = 4


class RegexSource(Source):
    def check_size(self, limits: Limits) -> None:
        if (length := len(self.text)) > limits.regex_chars:
            message = past_limit(f"The pattern has {length:,} characters", "regex_chars", limits)
            raise self.error(message, (limits.regex_chars, length))

    def language(self, limits: Limits) -> Language:
        text, parsed = self.text, parse(self.text, limits)
        problems = parsed.problems + lint(text, parsed)
        diagnostics = _diagnostics(text, problems, limits)
        if looks_like_a_grammar(text):
            # The rest would only be remarks on a grammar's syntax, read as a pattern's.
            message = "This looks like a grammar. As a pattern, it asks the model to write the rules themselves."
            kept = [replace(d, fix=None, fix_label=None) for d in diagnostics if d.severity == "error"][:1]
            diagnostics = (*kept, Diagnostic("warning", message, (0, len(text.partition("\n")[0])), grammar=text))
        elif parsed.call_count and (grammar := as_grammar(text, limits)):
            diagnostics = tuple(replace(d, grammar=grammar) if _is_at_call(text, d) else d for d in diagnostics)
        if parsed.errors:
            raise ConstraintError(diagnostics)

        def if_empty() -> ConstraintError:
            if looks_like_a_grammar(text):
                return ConstraintError([Diagnostic("error", _NOTHING, (0, len(text))), *diagnostics])
            return ConstraintError(_diagnostics(text, _explain_no_match(text, parsed.expression, problems), limits))

        return Language(parsed.expression, diagnostics, if_empty)


def _is_at_call(source: str, diagnostic: Diagnostic) -> bool:
    return bool(diagnostic.span and CALL.fullmatch(source, *diagnostic.span))


def _explain_no_match(source: str, expression: Expression, problems: list[Problem]) -> list[Problem]:
    """Blame a misplaced `$` or `^` if there is one, and otherwise the whole pattern."""
    anchors = {node.span for node in assertions(expression)}
    blamed = [problem for problem in problems if problem.span in anchors and problem.severity == "warning"]
    errors = [replace(problem, severity="error", message=f"{_NOTHING} {problem.message}") for problem in blamed]
    if not errors:
        pasted = wrapping(source)
        errors = [Problem("error", _NOTHING, (0, len(source)), pasted.edit if pasted else None)]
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
