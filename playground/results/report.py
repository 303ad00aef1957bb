"""A summary of a scored table and, given true labels, of how right the judge was."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from playground.plural import plural
from playground.results.display import Charted
from playground.results.estimate import Estimate
from playground.results.scores import LOW_COVERAGE

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Bin:
    """Rows whose winners have about the same probability: its mean, and how often they were right."""

    confidence: float
    accuracy: Estimate
    rows: int


@dataclass(frozen=True)
class Mistake:
    """`row` counts from 0, and `fields` is what the template took from it."""

    row: int
    fields: str
    label: str
    best: str
    prob: float


def _metric(name: str) -> Any:
    return property(lambda report: report.estimates.get(name), doc=f"The {name} with its interval, or None.")


@dataclass
class Report(Charted):
    """`values` are what to draw a histogram of, out of `values_possible`. `confusion[true][predicted]` counts rows."""

    rows: int
    errors: int
    low_coverage: int = 0
    per_char_differs: int = 0
    order_changes: Estimate | None = None
    values: list[Any] = field(default_factory=list)
    values_name: str = "best"
    labelled: int = 0
    unknown_labels: list[str] = field(default_factory=list)
    estimates: dict[str, Estimate | None] = field(default_factory=dict)
    f1: dict[str, float] = field(default_factory=dict)
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    reliability: tuple[Bin, ...] = ()
    mistakes: tuple[Mistake, ...] = ()
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    values_possible: list[str] = field(default_factory=list)

    accuracy = _metric("accuracy")
    accuracy_per_char = _metric("accuracy per character")
    balanced_accuracy = _metric("balanced accuracy")
    majority_baseline = _metric("majority baseline")
    log_loss = _metric("log loss")
    brier_score = _metric("Brier score")
    calibration_error = _metric("calibration error")

    def summary(self) -> list[str]:
        low = f"{self.low_coverage:,} with coverage below {LOW_COVERAGE:.0%}"
        lines = [f"{plural(self.rows, 'row')}: {self.errors:,} with an error, {low}.", *self.warnings]
        if self.per_char_differs:
            lines.append(
                f"In {plural(self.per_char_differs, 'row')} the winner per character is not "
                "`best`, which favours short ones."
            )
        if self.order_changes is not None:
            lines.append(
                f"The order of the options changed the winner in {self.order_changes.as_percent()} of the rows."
            )
        if unknown := self.unknown_labels:
            examples = ", ".join(map(repr, list(dict.fromkeys(unknown))[:5]))
            lines.append(f"Left out, as not among the options: {plural(len(unknown), 'true label')} ({examples}).")
        return lines

    def metric_lines(self) -> list[str]:
        undefined = "undefined, since one side never varies"
        lines = [f"{name}: {undefined if found is None else found}" for name, found in self.estimates.items()]
        return [f"Against {plural(self.labelled, 'true label')}:", *lines] if lines else []

    def to_frame(self) -> "pd.DataFrame":
        """A row for each metric."""
        import pandas as pd

        rows = [{"metric": name, **asdict(found)} for name, found in self.estimates.items() if found is not None]
        rows += [{"metric": f"F1 of {label}", "value": value} for label, value in self.f1.items()]
        return pd.DataFrame(rows, columns=["metric", "value", "low", "high"])

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if not name.startswith("values")}

    def __repr__(self) -> str:
        f1 = [f"F1: {', '.join(f'{label} {value:.3f}' for label, value in self.f1.items())}"] * bool(self.f1)
        return "\n".join([*self.summary(), *self.metric_lines(), *f1, *self.notes])
