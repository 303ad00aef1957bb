"""The verdict on an output that came from somewhere else."""

from dataclasses import dataclass
from typing import Literal

from playground.results.trace import ConstraintRecord

Verdict = Literal["valid", "cut_off", "looping", "wrapped", "invalid"]


@dataclass(frozen=True)
class ExplainedToken:
    """A token of the output. `allowed` and `path` stop, and `reason` is set, where the text leaves the constraint."""

    token_id: int
    text: str
    piece: str
    allowed: int | None
    path: tuple[int, ...] = ()
    reason: str | None = None


@dataclass(frozen=True, repr=False)
class Explanation:
    """`position` is an offset into `text`. For a schema, `keyword` is the rule broken and `pointer` the value."""

    verdict: Verdict
    message: str
    remedy: str
    text: str
    constraint: ConstraintRecord
    position: int | None = None
    keyword: str | None = None
    pointer: str | None = None
    tokens: tuple[ExplainedToken, ...] = ()

    @property
    def valid(self) -> bool:
        return self.verdict == "valid"

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()

    def __repr__(self) -> str:
        return f"<Explanation {self.verdict}: {self}>"

    def _repr_html_(self) -> str:
        from playground.views.pages import explanation_fragment

        return explanation_fragment(self)
