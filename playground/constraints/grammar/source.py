"""A grammar's text -> its language and diagnostics."""

import re
from dataclasses import dataclass, replace

from playground.constraints.engines.automaton.automaton import surely_too_large
from playground.constraints.engines.automaton.engine import too_many_states
from playground.constraints.expression import Expression
from playground.constraints.grammar import checks
from playground.constraints.grammar.gbnf import GbnfReader
from playground.constraints.grammar.lark_reader import LarkReader
from playground.constraints.grammar.loops import with_loops
from playground.constraints.grammar.reader import Reader
from playground.constraints.grammar.syntax import unfenced
from playground.constraints.language import Language, NeedsStack, Source, Unsuitable
from playground.constraints.regex.problems import Problem, apply_changes
from playground.constraints.rules.rules import NotFinite, Rules
from playground.errors import ConstraintError, Diagnostic
from playground.limits import Limits, past_limit

READERS: dict[str, type[Reader]] = {"gbnf": GbnfReader, "lark": LarkReader}
_MOST_PROBLEMS = 50
_LARGEST_IGNORED = 4  # sets of characters: white space, but no comments
_PYTHON_STRING = re.compile(r"""\s*(?:\w+\s*=\s*)?[rR]?("{3}|'{3})(.*)\1\s*""", re.DOTALL)


@dataclass(frozen=True)
class GrammarSource(Source):
    syntax: str

    def check_size(self, limits: Limits) -> None:
        if (length := len(self.text)) > limits.grammar_chars:
            message = past_limit(f"The grammar has {length:,} characters", "grammar_chars", limits)
            raise self.error(message, (limits.grammar_chars, length))

    def language(self, limits: Limits) -> Language:
        if found := _PYTHON_STRING.fullmatch(self.text):
            message = "The quotes of a Python string were pasted with the grammar."
            span, fix = found.span(1), found[2].strip("\r\n")
            raise ConstraintError([Diagnostic("error", message, span, fix=fix, fix_label="Strip the wrapping")])
        reader = READERS[self.syntax](unfenced(self.text), limits)
        reader.read()
        if (count := len(reader.bodies)) > limits.grammar_rules:
            raise self.error(past_limit(f"The grammar has {count:,} rules", "grammar_rules", limits))
        self._stop_at_errors(reader, *checks.missing_rules(reader))
        written = reader.rules()
        self._stop_at_errors(reader, *checks.endless_rules(reader, written))
        rules = written.pruned()
        remarks = [*checks.unused_rules(reader, written), *checks.endless_space(reader, rules), *reader.remarks(rules)]
        diagnostics = self._diagnostics(remarks)
        return Language(
            _form(rules, reader, limits), diagnostics, lambda: self.error("No text fits this grammar."), None, rules
        )

    def opening_with(self, mark: str, limits: Limits) -> str:
        """The same grammar, with a new start rule that first writes the mark."""
        (reader := READERS[self.syntax](unfenced(self.text), limits)).read()
        spans = [reader.defined_at[reader.start], *reader.used_at[reader.start]]
        renamed = apply_changes(reader.text, [(span, mark) for span in spans])
        return f'{renamed.rstrip()}\n{reader.start}{reader.defines} "{mark}" {mark}\n'

    def _stop_at_errors(self, reader: Reader, *problems: Problem) -> None:
        if errors := [*reader.problems, *problems]:
            raise ConstraintError(self._diagnostics(errors))

    def _diagnostics(self, problems: list[Problem]) -> tuple[Diagnostic, ...]:
        """A fix must compile, so it cures the other errors too."""
        cures = [change for p in problems if p.edit and p.severity == "error" for change in p.edit.changes]
        diagnostics = []
        for problem in problems[:_MOST_PROBLEMS]:
            diagnostic = Diagnostic(problem.severity, problem.message, problem.span)
            if edit := problem.edit:
                fix = apply_changes(self.text, [*edit.changes, *cures])
                diagnostic = replace(diagnostic, fix=fix, fix_label=edit.label)
            diagnostics.append(diagnostic)
        return tuple(diagnostics)


def _form(rules: Rules, reader: Reader, limits: Limits) -> Expression | NeedsStack:
    rules = with_loops(rules)
    try:
        expression = rules.inlined()
    except NotFinite as why:
        return NeedsStack(rules, Unsuitable(why.reason, reader.defined_at[why.rule]))
    if surely_too_large(expression, limits.states):
        return NeedsStack(rules, too_many_states(limits.states))
    if rules.before.size > _LARGEST_IGNORED:
        return NeedsStack(rules, Unsuitable("each terminal would need its own copy of the states for `%ignore`"))
    return expression
