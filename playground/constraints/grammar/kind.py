"""`Grammar`, the kind of constraint that rules in GBNF or Lark make."""

import random

from playground.arguments import checked
from playground.constraints.constraint import Constraint, Violation
from playground.constraints.grammar.earley import parses
from playground.constraints.grammar.samples import derived
from playground.constraints.grammar.source import READERS, GrammarSource
from playground.constraints.grammar.syntax import syntax_of
from playground.constraints.isolation import isolated
from playground.constraints.rules.saved import rules_from_dict
from playground.errors import PlaygroundError


class Grammar(Constraint):
    """A context-free grammar. `syntax` is "gbnf", "lark", or "auto" to tell from the first rule."""

    kind = noun = "grammar"
    arguments = {"syntax": "auto"}  # noqa: RUF012
    opens_on_rules = True

    @checked
    def __init__(self, text: str, syntax: str = "auto", *, engine: str = "auto") -> None:
        if syntax not in ("auto", *READERS):
            raise PlaygroundError(f'syntax must be "auto", "gbnf" or "lark", not {syntax!r:.60}.')
        self.syntax = syntax
        super().__init__(GrammarSource(text, syntax_of(text) if syntax == "auto" else syntax), engine)

    def violation(self, text: str) -> Violation | None:
        is_valid = isolated(parses, self.saved_rules, text, limits=self._limits)
        return None if is_valid else Violation("It doesn't follow the grammar")

    def _drawn(self, rng: random.Random, count: int) -> list[str]:
        """A walk through llguidance's masks seldom finds the way out of a grammar."""
        if self.automaton:
            return super()._drawn(rng, count)
        return derived(self.calling_rules or rules_from_dict(self.saved_rules), rng, count)
