"""The subcommands that work through a table. Each returns the exit status."""

import contextlib
import json
import os
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from tqdm import tqdm

from playground.cli.commands import end_of, options_of
from playground.cli.sources import schema_text, text_or_file
from playground.errors import PlaygroundError
from playground.files import write_whole
from playground.models.loading import load
from playground.plural import plural
from playground.tables.batch import Batch
from playground.tables.cluster import ClusterScorer
from playground.tables.compare import summarise
from playground.tables.comparison_job import ComparisonJob
from playground.tables.exports import FORMATS, export
from playground.tables.job import Job
from playground.tables.labels import truth_of
from playground.tables.make_report import make_report
from playground.tables.reading import read_table
from playground.tables.row_job import LocalScorer, RowJob, Scorer
from playground.tables.table import Table
from playground.tables.template import find_column, typed_template, with_system
from playground.tables.variants import read_variants
from playground.views.terminal import confusion_lines, printable


def score(options: Namespace) -> int:
    read, schema = options.options and options_of(options.options), options.schema and schema_text(options)
    settings = {
        "chat": options.chat,
        "prefix": options.prefix,
        "end": end_of(options),
        "max_tokens": options.max_tokens,
    }
    settings |= {"letters": options.letters, "average_orders": options.average_orders}
    job = Job.of(_template(options), read and read.spellings, schema, **settings)
    job, truth = job.over(table := _table(options, job)), None
    if options.labels:
        column = find_column(options.labels, table.columns)
        truth = truth_of(job, table, [row[column] for row in table.rows], options.labels_as)
    batch = _run(options, table, job, *[str(read)] * bool(read))
    report = make_report(cast(Job, batch.job), table, batch.results, truth)
    if options.html:
        write_whole(options.html, report.to_html())
    return _finish(options, batch, report.to_dict(), [repr(report), *confusion_lines(report.confusion)])


def compare(options: Namespace) -> int:
    variants = read_variants(text_or_file(options.variants, options.encoding, "variants", r"\{"))
    for name, variant in variants.items():
        chat = options.chat if variant.chat is None else variant.chat
        variants[name] = replace(variant, chat=chat, prefix=variant.prefix or options.prefix)
    job = ComparisonJob(_template(options), variants, options.labels)
    job = job.over(table := _table(options, job))
    batch = _run(options, table, job)
    comparison = summarise(job, table, batch.results, lambda: load(options.model, dtype=options.dtype))
    if options.html:
        write_whole(options.html, comparison.to_html())
    differing = f"The variants disagree on {len(comparison.disagreeing):,} of {plural(len(table.rows), 'row')}."
    return _finish(options, batch, comparison.to_dict(), [repr(comparison), differing])


def _template(options: Namespace) -> Any:
    system = options.system and text_or_file(options.system, options.encoding)
    return with_system(typed_template(text_or_file(options.template, options.encoding)), system)


def _table(options: Namespace, job: RowJob) -> Table:
    return read_table(options.file, job.fields, options.sheet, encoding=options.encoding)


def _run(options: Namespace, table: Table, job: RowJob, *readings: str) -> Batch:
    """How the options and the table were read is said before any row is scored."""
    if os.path.exists(options.out) and os.path.samefile(options.file, options.out):
        raise PlaygroundError(f"{options.out} is the table to score. Give --out a file of its own.")
    out = Path(options.out)
    is_export = out.suffix.lower() in FORMATS
    if is_export and out.exists() and not Path(f"{out}.csv").exists():
        raise PlaygroundError(f"{out.name} exists, and is not a run that can be resumed. Choose another output file.")
    batch = Batch(table, job, Path(f"{out}.csv") if is_export else out)
    with contextlib.ExitStack() as stack:
        if options.scheduler:
            cluster = ClusterScorer(options.scheduler, options.model, options.dtype)
            scorer: Scorer = stack.enter_context(contextlib.closing(cluster))
        else:
            scorer = LocalScorer(load(options.model, dtype=options.dtype))
        for line in (*readings, *table.notes):
            print(printable(line), file=sys.stderr)
        bar = stack.enter_context(tqdm(total=len(table.rows), unit="row", disable=None))
        for _ in batch.run(scorer):
            bar.update(len(batch.results) - bar.n)
    if is_export:
        export(batch, out)
    return batch


def _finish(options: Namespace, batch: Batch, data: dict[str, object], lines: list[str]) -> int:
    notes = batch.notes()
    if options.json:
        print(json.dumps(data | {"out": options.out, "resumed": batch.resumed, "file_notes": notes}))
    else:
        resumed = [f"Resumed after {plural(batch.resumed, 'row')}."] * bool(batch.resumed)
        print(printable("\n".join([*resumed, *lines, *notes[len(batch.table.notes) :], f"Wrote {options.out}."])))
    return 0
