"""The subcommands that work through a table. Each returns the exit status."""

import contextlib
import json
import os
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

from tqdm import tqdm

from playground.cli.commands import end_of, spellings_of
from playground.cli.sources import schema_text, text_or_file
from playground.errors import PlaygroundError
from playground.files import write_whole
from playground.models.loading import load
from playground.tables.batch import Batch
from playground.tables.cluster import ClusterScorer
from playground.tables.compare import summarise
from playground.tables.comparison_job import ComparisonJob
from playground.tables.job import Job
from playground.tables.reading import read_table
from playground.tables.report import make_report
from playground.tables.row_job import LocalScorer, RowJob, Scorer
from playground.tables.table import Table
from playground.tables.template import find_column
from playground.tables.variants import read_variants
from playground.views.terminal import confusion_lines, printable


def score(options: Namespace) -> int:
    spellings, schema = options.options and spellings_of(options.options), options.schema and schema_text(options)
    settings = {
        "chat": options.chat,
        "prefix": options.prefix,
        "end": end_of(options),
        "max_tokens": options.max_tokens,
    }
    job = Job.of(text_or_file(options.template, options.encoding), spellings, schema, **settings)
    table = _table(options, job)
    column = find_column(options.labels, table.columns) if options.labels else None
    batch = _run(options, table, job)
    report = make_report(job, batch.results, None if column is None else [row[column] for row in table.rows])
    data = {name: value for name, value in asdict(report).items() if not name.startswith("values")}
    return _finish(options, batch, data, [*report.lines(), *confusion_lines(report.confusion)])


def compare(options: Namespace) -> int:
    variants = read_variants(text_or_file(options.variants, options.encoding, "variants", r"\{"))
    for name, variant in variants.items():
        chat = options.chat if variant.chat is None else variant.chat
        variants[name] = replace(variant, chat=chat, prefix=variant.prefix or options.prefix)
    job = ComparisonJob(text_or_file(options.template, options.encoding), variants, options.labels)
    job = job.over(table := _table(options, job))
    batch = _run(options, table, job)
    comparison = summarise(job, table, batch.results, lambda: load(options.model, dtype=options.dtype))
    if options.html:
        write_whole(options.html, comparison.to_html())
    differing = f"The variants disagree on {len(comparison.disagreeing):,} of {len(table.rows):,} rows."
    return _finish(options, batch, comparison.to_dict(), [repr(comparison), differing])


def _table(options: Namespace, job: RowJob) -> Table:
    return read_table(options.file, job.fields, options.sheet, encoding=options.encoding)


def _run(options: Namespace, table: Table, job: RowJob) -> Batch:
    if os.path.exists(options.out) and os.path.samefile(options.file, options.out):
        raise PlaygroundError(f"{options.out} is the table to score. Give --out a file of its own.")
    batch = Batch(table, job, Path(options.out))
    with contextlib.ExitStack() as stack:
        if options.scheduler:
            cluster = ClusterScorer(options.scheduler, options.model, options.dtype)
            scorer: Scorer = stack.enter_context(contextlib.closing(cluster))
        else:
            scorer = LocalScorer(load(options.model, dtype=options.dtype))
        bar = stack.enter_context(tqdm(total=len(table.rows), unit="row", disable=None))
        for _ in batch.run(scorer):
            bar.update(len(batch.results) - bar.n)
    return batch


def _finish(options: Namespace, batch: Batch, data: dict[str, object], lines: list[str]) -> int:
    if options.json:
        print(json.dumps(data | {"out": options.out, "resumed": batch.resumed}))
    else:
        resumed = [f"Resumed after {batch.resumed:,} rows."] * bool(batch.resumed)
        print(printable("\n".join([*resumed, *lines, f"Wrote {options.out}."])))
    return 0
