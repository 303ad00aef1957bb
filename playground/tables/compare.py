"""`compare`: what a constraint costs in accuracy. See docs/comparing.md."""

import os
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from playground.arguments import checked
from playground.errors import PlaygroundError
from playground.models.protocol import Model
from playground.plural import plural
from playground.results.comparison import Comparison, Pair, VariantResult
from playground.results.trace import Trace
from playground.tables import intervals
from playground.tables.answers import MATCHING, canonical
from playground.tables.comparison_job import ComparisonJob, digest
from playground.tables.frames import as_frame, as_table, with_results
from playground.tables.running import run_job
from playground.tables.table import Row, Table
from playground.tables.template import with_system
from playground.tables.variants import as_variants

if TYPE_CHECKING:
    import pandas as pd

Records = list[dict[str, Any]]


@checked
def compare(
    model: Model,
    frame: Any,
    template: Any,
    variants: Any,
    labels: Any = None,
    *,
    system: str | None = None,
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    progress: bool | Callable[[int], None] = True,
) -> Comparison:
    """Run the same rows under several variants, and set them side by side.

    `frame` may be a file, and `labels` names its column of true answers. `variants` maps each name to a constraint,
    None or a `Variant`. With `out`, the rows are written to that CSV file as they finish, and the same call resumes.
    `scheduler` is the address of a Dask cluster.
    """
    if not isinstance(labels, str | int | None):
        raise PlaygroundError(f"labels must name a column of the table, not be a {type(labels).__name__}.")
    job = ComparisonJob(with_system(template, system), as_variants(variants), None if labels is None else str(labels))
    table = as_table(frame, job.fields)
    if not table.rows:
        raise PlaygroundError("The frame has no rows to compare.")
    job = job.over(table)
    results = run_job(model, job, table, Path(out) if out else None, scheduler, progress)
    return summarise(job, table, results, lambda: model, None if isinstance(frame, str | os.PathLike) else frame)


def summarise(
    job: ComparisonJob,
    table: Table,
    results: list[Row],
    model: Callable[[], Model],
    frame: "pd.DataFrame | None" = None,
) -> Comparison:
    """From the cells of the rows that are done, so that a resumed run gives what an unbroken one does."""
    records = [
        {name: job.typed(name, cell) for name, cell in zip(job.columns, cells, strict=True)} for cells in results
    ]
    own = {name: [_of_variant(record, name) for record in records] for name in job.variants}
    answers = {name: [canonical(record["answer"]) for record in rows] for name, rows in own.items()}
    labelled = sum(record.get("correct") is not None for record in next(iter(own.values())))
    used = sorted({column for name in job.variants for column in job.template_of(name, table.columns).columns.values()})

    def cells(row: int) -> tuple[str, str, dict[str, tuple[str, int]]]:
        fields, label = " · ".join(table.rows[row][c] for c in used), job.label_of(table.columns, table.rows[row])
        return fields, label, {name: (rows[row]["answer"], digest(rows[row]["output"])) for name, rows in own.items()}

    def trace(row: int, name: str) -> Trace:
        return job.trace(model(), name, table.columns, table.rows[row], digest(own[name][row]["output"]))

    return Comparison(
        variants={name: _variant(job, name, rows, labelled) for name, rows in own.items()},
        pairs=tuple(_pair(names, own, answers, labelled) for names in combinations(own, 2)),
        rows=with_results((as_frame(table) if frame is None else _numbered(frame)).iloc[: len(records)], job, records),
        disagreeing=tuple(row for row, given in enumerate(zip(*answers.values(), strict=True)) if len(set(given)) > 1),
        labelled=labelled,
        notes=tuple(_notes(job, len(records), labelled)),
        _cells=cells,
        _trace=trace,
    )


def _numbered(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A row has one number, in `rows`, in the view and for `trace`. An index of another kind becomes a column."""
    is_plain = frame.index.to_list() == list(range(len(frame)))
    return frame.reset_index(drop=is_plain, allow_duplicates=True)


def _of_variant(record: dict[str, Any], name: str) -> dict[str, Any]:
    return {column.rpartition(".")[2]: cell for column, cell in record.items() if column.rpartition(".")[0] == name}


def _variant(job: ComparisonJob, name: str, rows: Records, labelled: int) -> VariantResult:
    ran = [row for row in rows if row["finish"]]
    return VariantResult(
        name=name,
        accuracy=intervals.share(sum(bool(row["correct"]) for row in rows), labelled) if labelled else None,
        valid=fmean(bool(row["valid"]) for row in rows),
        cut_off=fmean(row["finish"] == "max_tokens" for row in rows),
        unreadable=fmean(not row["answer"] and not row["error"] for row in rows),
        failed=fmean(bool(row["error"]) for row in rows),
        **{measure: fmean([row[measure] for row in ran] or [0]) for measure in ("tokens", "seconds", "mask_push")},
        read_as=job.reader(name).description(),
    )


def _pair(names: tuple[str, str], own: dict[str, Records], answers: dict[str, list[str]], labelled: int) -> Pair:
    """Two rows with no answer don't count as agreeing."""
    first, second = names
    same = sum(a == b != "" for a, b in zip(answers[first], answers[second], strict=True))
    right = [(bool(a.get("correct")), bool(b.get("correct"))) for a, b in zip(own[first], own[second], strict=True)]
    only = right.count((True, False)), right.count((False, True))
    difference = intervals.paired_difference(*only, labelled) if labelled else None
    return Pair(first, second, intervals.share(same, len(right)), difference, *only)


def _notes(job: ComparisonJob, rows: int, labelled: int) -> list[str]:
    several = " With several pairs, one may leave out zero by chance." * (len(job.variants) > 2 and bool(labelled))
    notes = [f"The ranges are 95% intervals, and differences are paired by row.{several}", MATCHING]
    if labelled and labelled < rows:
        notes.append(f"Accuracy is over the {plural(labelled, 'row')} with a label.")
    return notes + [f"The answer of `{name}` is {job.reader(name).description()}." for name in job.variants]
