"""The verdict on an output that came from somewhere else."""

from dataclasses import dataclass
from typing import Literal

from playground.results.display import Shown
from playground.results.trace import ConstraintRecord

Verdict = Literal["valid", "cut_off", "looping", "wrapped", "invalid"]
Cause = Literal[
    "token_limit",
    "loop",
    "not_enforced",
    "applied_too_early",
    "unparsed_reasoning",
    "unparsed_tool_call",
    "stray_token",
]


@dataclass(frozen=True)
class Problem:
    """`position` is an offset into the output. For a schema, `keyword` is the rule broken and `pointer` the value."""

    message: str
    keyword: str | None = None
    pointer: str | None = None
    position: int | None = None


@dataclass(frozen=True)
class ExplainedToken:
    """A token of the output. `allowed` and `path` stop, and `reason` is set, where the text leaves the constraint.

    `prob` and `rivals`, which pairs the top tokens with their probabilities, are a server's own figures.
    """

    token_id: int
    text: str
    piece: str
    allowed: int | None
    path: tuple[int, ...] = ()
    reason: str | None = None
    prob: float | None = None
    rivals: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    """`position`, `keyword` and `pointer` are those of the problem that decides the verdict.

    `cause` is None for a valid output, and where the evidence settles on none. `alternatives` are the causes that it
    leaves open, each with the way to tell. `is_applied` is what a control showed of a live server's use of the
    constraint, and `logprobs` whether its figures were taken "before" or "after" its mask.
    """

    verdict: Verdict
    message: str
    remedy: str
    text: str
    constraint: ConstraintRecord
    position: int | None = None
    keyword: str | None = None
    pointer: str | None = None
    tokens: tuple[ExplainedToken, ...] = ()
    cause: Cause | None = None
    problems: tuple[Problem, ...] = ()
    alternatives: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    is_applied: bool | None = None
    logprobs: Literal["before", "after"] | None = None

    @property
    def valid(self) -> bool:
        return self.verdict == "valid"

    def __str__(self) -> str:
        return " ".join(filter(None, [self.message, self.remedy, *self.alternatives, *self.notes]))

    def __repr__(self) -> str:
        return f"<Explanation {self.verdict}: {self}>"
