"""Apply one prompt template to each row of a table."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from playground.arguments import checked
from playground.decoding.settings import DEFAULT_MAX_TOKENS
from playground.models.protocol import Model
from playground.progress import meter
from playground.tables.frames import as_table, with_results
from playground.tables.job import Job
from playground.tables.row_job import LocalScorer

if TYPE_CHECKING:
    import pandas as pd


@checked
def score_table(
    model: Model,
    frame: "pd.DataFrame",
    template: str,
    options: Any = None,
    *,
    schema: Any = None,
    chat: bool | None = None,
    prefix: str = "",
    end: str | None = "boundary",
    max_tokens: int = DEFAULT_MAX_TOKENS,
    progress: bool | Callable[[int], None] = True,
) -> "pd.DataFrame":
    """A copy of the frame with each option's probability, the best, the expected value, coverage and any error.

    `template` is text with `{column}` fields. A schema with probability fields can stand in for the options. The
    result's `attrs["playground"]` records the model and the settings. `progress` is as for `generate_many`.
    """
    job = Job.of(template, options, schema, chat=chat, prefix=prefix, end=end, max_tokens=max_tokens)
    table, results = as_table(frame), list[dict[str, Any]]()
    job.check(table.columns)
    with meter(len(frame), "row", progress) as report:
        for result in LocalScorer(model).results(job, table.columns, table.rows):
            results.append({"error": ""} | result)
            report(len(results))
    scored = with_results(frame, job, results)
    scored.attrs["playground"] = {"model": asdict(model.info), **job.to_dict()}
    return scored
