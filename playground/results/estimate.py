"""A figure that was measured on a sample."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, eq=False)
class Estimate(float):
    """A number, which is its `value`, with its 95% interval."""

    value: float
    low: float
    high: float

    def __new__(cls, value: float, *_: float, **__: float) -> Self:
        return super().__new__(cls, value)

    def __str__(self) -> str:
        return f"{self.value:z.3f} ({'95% interval ' * (self.low < self.high)}{self.interval})"

    @property
    def interval(self) -> str:
        """A bootstrap gives no width if the rows are too few or all alike, and that is no certainty."""
        return (
            f"{self.low:z.3f} to {self.high:z.3f}" if self.low < self.high else "the rows are too alike for an interval"
        )

    def as_percent(self) -> str:
        return f"{self.value:.0%} ({self.low:.0%} to {self.high:.0%})"

    def as_points(self) -> str:
        """For a difference between two shares."""
        return f"{100 * self.value:+z.1f} points ({100 * self.low:+.1f} to {100 * self.high:+.1f})"
