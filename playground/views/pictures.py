"""Which picture a constraint gets: its state machine if that can be read, and else its rules."""

import html
from functools import cached_property
from typing import Any

from playground.constraints.charsets import visible
from playground.constraints.kinds import kind_of
from playground.constraints.rules.rules import Rules
from playground.constraints.rules.saved import rules_from_dict
from playground.constraints.rules.stack import Stack
from playground.results.trace import ConstraintRecord
from playground.views.diagram import Diagram
from playground.views.machine_svg import graphviz_problem, machine_svg
from playground.views.rule_svg import rule_svg, summary

_TITLE_HEIGHT = 26


class Pictures:
    def __init__(self, record: ConstraintRecord) -> None:
        self.kind, problem = kind_of(record.spec), record.automaton and graphviz_problem()
        self.note = f"{record.note} {problem}" if problem else record.note
        self.diagram = Diagram(record.automaton, self.kind.writes_json) if record.automaton and not problem else None
        has_small_machine = self.diagram is not None and self.diagram.is_drawn_whole
        rules = rules_from_dict(record.rules) if record.rules else None
        # One rule that calls none says no more than a small machine does.
        is_telling = rules and (not has_small_machine or rules.callees[rules.start])
        self.rules: Rules | None = rules if is_telling else None
        self.opens_on_rules = self.rules is not None and (self.kind.opens_on_rules or not has_small_machine)

    @cached_property
    def summaries(self) -> dict[str, str]:
        """In a schema each property is a rule, and most are only a type. Those are shown inside their object."""
        bodies = list(self.rules.bodies.items())[1:] if self.rules and self.kind.writes_json else []
        return {name: text for name, body in bodies if (text := summary(body))}

    def rules_data(self) -> list[dict[str, Any]] | None:
        if not self.rules:
            return None
        drawn = {name: rule_svg(self.rules, name, self.summaries) for name in self.rules.bodies}
        return [
            {"name": visible(name), "svg": svg, "height": height, "isSummarised": name in self.summaries}
            for name, (svg, _, height) in drawn.items()
        ]

    def svg(self) -> str:
        if self.diagram and not self.opens_on_rules:
            return machine_svg(self.diagram, *self.diagram.around(0, []))
        assert self.rules  # only a run from an old file has none
        parts, top, widest = [], 0, 0
        for name in (name for name in self.rules.bodies if name not in self.summaries):
            svg, width, height = rule_svg(self.rules, name, self.summaries)
            title = f'<text x="6" y="{top + 20}" font-weight="bold" fill="#223">{html.escape(visible(name))}</text>'
            parts.append(f'{title}<g transform="translate(0,{top + _TITLE_HEIGHT})">{svg}</g>')
            top, widest = top + _TITLE_HEIGHT + height, max(widest, width, 9 * len(name) + 12)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="Rules" viewBox="0 0 {widest} {top}" '
            f'width="{widest}" height="{top}" font-family="monospace" font-size="14">{"".join(parts)}</svg>'
        )


def stack_data(stack: Stack) -> dict[str, Any]:
    """The bits go as text, since a script would round a long number."""
    frames = [[visible(f.rule), f.box, f"{f.visited:x}", f"{f.lit:x}"] for f in stack.frames]
    return {"frames": frames, "depth": len(stack.names), "isOneOfSeveral": stack.is_one_of_several}
