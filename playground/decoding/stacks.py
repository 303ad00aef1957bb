"""Give steps their `stack`. It follows from the text alone, so the loop knows nothing of it."""

from collections.abc import Sequence
from dataclasses import replace

from playground.constraints.constraint import Constraint
from playground.constraints.rules.rounds import RunStacks
from playground.results.trace import Step

TOO_AMBIGUOUS = "The rules nest too deeply, or read this text in too many ways, so some steps have no stack."


class StepStacks:
    def __init__(self, constraints: Sequence[Constraint]) -> None:
        self.constraints = constraints
        self.run = RunStacks([constraint.calling_rules for constraint in constraints])

    def streamed(self, step: Step) -> Step:
        """With the stack of one of the readings that are open so far."""
        self.run.read(step.round, step.constraint, step.text)
        return self._with(step, self.run.latest().names)

    def settled(self, steps: Sequence[Step]) -> tuple[Step, ...]:
        """With the stacks of one reading of all the text."""
        for step in steps:
            self.run.read(step.round, step.constraint, step.text)
        return tuple(self._with(step, stack.names) for step, stack in zip(steps, self.run.stacks(), strict=True))

    def _with(self, step: Step, names: tuple[str, ...]) -> Step:
        if step.constraint is None or step.is_end:
            return step
        constraint = self.constraints[step.constraint]
        return replace(step, stack=names if constraint.calling_rules else constraint.rules)
