"""What each subcommand of `playground` does. Each returns the exit status."""

import contextlib
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from playground.cli.sources import compiled, constraint_of, schema_text, source_of, text_or_file
from playground.decoding.driver import Stream
from playground.decoding.settings import Continuation, Settings
from playground.errors import ConstraintError, PlaygroundError
from playground.files import write_whole
from playground.models.loading import load
from playground.results.findings import findings
from playground.results.saving import scores_to_dict, trace_to_dict
from playground.scoring import choices as choosing
from playground.scoring.options import Spellings, as_spellings, read_options
from playground.tables.batch import Batch
from playground.tables.cluster import ClusterScorer
from playground.tables.job import Job
from playground.tables.reading import read_table
from playground.tables.report import make_report
from playground.tables.scoring import LocalScorer, Scorer
from playground.tables.template import field_names, find_column
from playground.views.feedback import check_data, error_data, mismatch
from playground.views.terminal import confusion_lines, diagnostic_text, printable, scores_text

Command = Callable[[Namespace], int]


def serve(options: Namespace) -> int:
    from playground.ui import page

    page.serve(options.model, options.host, options.port, options.public, wait=True, allow_ask=options.allow_ask)
    return 0


def generate(options: Namespace) -> int:
    continuation = Continuation(options.continuation, options.tries) if options.tries else None
    flags = ("max_tokens", "temperature", "top_p", "seed", "chat", "prefix", "finish_in_budget")
    given = {name: getattr(options, name) for name in flags}
    settings = Settings(options.prompt, constraint_of(options), continuation=continuation, **given)
    steps = Stream.start(load(options.model, dtype=options.dtype), settings)
    for step in steps:
        print("" if options.json else printable(step.text), end="", flush=True)
    trace = steps.trace
    print(json.dumps(trace_to_dict(trace)) if options.json else "")
    for finding in findings(trace):
        print(finding.message, file=sys.stderr)
    if options.out and options.out.lower().endswith(".html"):
        write_whole(options.out, trace.to_html())
    elif options.out:
        trace.save(options.out)
    return 0 if trace.valid or settings.constraint is None else 3


def choices(options: Namespace) -> int:
    spellings = _spellings(options.options)
    model = load(options.model, dtype=options.dtype)
    scores = choosing.choices(model, options.prompt, spellings, options.chat, options.prefix, _end(options))
    print(json.dumps(scores_to_dict(scores)) if options.json else scores_text(scores))
    return 0


def check(options: Namespace) -> int:
    if [options.pattern, options.regex, options.schema, options.grammar].count(None) != 3:
        raise PlaygroundError("Give one thing to check: a pattern, --schema or --grammar.")
    options.regex = options.regex if options.pattern is None else options.pattern
    source = source_of(options)
    try:
        constraint = compiled(source, options)
    except ConstraintError as error:
        if options.json:
            raise
        print("\n".join(diagnostic_text(source, diagnostic) for diagnostic in error.diagnostics))
        return 1
    data = check_data(constraint, options.text)
    lines = [*(diagnostic_text(source, diagnostic) for diagnostic in constraint.diagnostics), constraint.engine_note]
    if data["samples"]:
        lines.append(f"Some matches: {', '.join(map(repr, data['samples']))}")
    if data["matches"]:
        lines.append("The text matches.")
    elif options.text is not None:
        lines.append(f"The text doesn't match. {mismatch(constraint, constraint.read(options.text), options.text)}")
    print(json.dumps(data) if options.json else "\n".join(lines))
    return int(data["matches"] is False)


def score(options: Namespace) -> int:
    spellings, schema = options.options and _spellings(options.options), options.schema and schema_text(options)
    settings = {"chat": options.chat, "prefix": options.prefix, "end": _end(options), "max_tokens": options.max_tokens}
    job = Job.of(text_or_file(options.template, options.encoding), spellings, schema, **settings)
    table = read_table(options.file, field_names(job.template), options.sheet, encoding=options.encoding)
    column = find_column(options.labels, table.columns) if options.labels else None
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
    report = make_report(job, batch.results, None if column is None else [row[column] for row in table.rows])
    if options.json:
        data = {name: value for name, value in asdict(report).items() if not name.startswith("values")}
        print(json.dumps(data | {"out": options.out, "resumed": batch.resumed}))
        return 0
    if batch.resumed:
        print(f"Resumed after {batch.resumed:,} rows.")
    print(*report.lines(), *confusion_lines(report.confusion), f"Wrote {options.out}.", sep="\n")
    return 0


def print_error(error: PlaygroundError, as_json: bool) -> None:
    print(f"playground: {printable(str(error))}", file=sys.stderr)
    if as_json:
        print(json.dumps(error_data(error)))


def _spellings(given: list[str]) -> Spellings:
    return read_options(given[0]) if len(given) == 1 else as_spellings(given)


def _end(options: Namespace) -> Any:
    return None if options.end == "none" else options.end
