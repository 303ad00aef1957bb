"""Do a job on a whole table from the library: here or on a cluster, in memory or into a file that resumes."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from playground.models.protocol import Model
from playground.progress import meter
from playground.tables.batch import Batch, result_cells
from playground.tables.cluster import ClusterScorer
from playground.tables.row_job import LocalScorer, RowJob, Scorer
from playground.tables.table import Row, Table


def run_job(
    model: Model,
    job: RowJob,
    table: Table,
    out: Path | None,
    scheduler: str | None,
    progress: bool | Callable[[int], None],
) -> list[Row]:
    """Each row's results, as the cells that a file holds."""
    batch, results = out and Batch(table, job, out), list[Row]()
    with ExitStack() as stack:
        scorer: Scorer = LocalScorer(model)
        if scheduler:
            scorer = stack.enter_context(closing(ClusterScorer(scheduler, model.info.name, model.info.dtype)))
        report = stack.enter_context(meter(len(table.rows), "row", progress))
        if batch:
            for _ in stack.enter_context(closing(batch.run(scorer))):
                report(len(batch.results))
            return batch.results
        for result in scorer.results(job, table.columns, table.rows):
            results.append(result_cells(job, result))
            report(len(results))
    return results
