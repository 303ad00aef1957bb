"""The Batch tab: one prompt template over every row of a file."""

import html
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import gradio as gr

from playground.callers import Cancelled
from playground.server.service import Press
from playground.tables.batch import Batch, meta_path, result_cells
from playground.tables.job import Job
from playground.tables.report import make_report
from playground.tables.scoring import LocalScorer
from playground.tables.table import Table
from playground.tables.template import Template
from playground.ui.batch.folders import address_of, folder_for
from playground.ui.batch.form import BatchForm, add_controls
from playground.ui.fields import Fields, read_form, uploaded
from playground.ui.tab import Request, Tab, Update, Work
from playground.views.charts import histogram_figure
from playground.views.text import excerpt

_PREVIEW_ROWS = 6
_SHOWN_ROWS = 20
_LONGEST_CELL = 200


class BatchTab(Tab):
    name, view_id, defaults = "batch", "batch", BatchForm()

    def build_form(self, fields: Fields) -> None:
        add_controls(fields)
        with gr.Row(elem_classes="actions"):
            fields.button("preview", "Preview", "batch-preview", min_width=70)
            fields.button("score", "Score", "batch-score", variant="primary", min_width=70)
            fields.button("stop", "Stop", "batch-stop", min_width=70)

    def work(self, request: Request, press: Press) -> Work:
        form = read_form(BatchForm, request["form"])
        checked, name = form.checked(self.service.policy), uploaded(form.file).name
        scorer = LocalScorer((yield from self.loading(request["form"])))
        yield from self.in_turn(self.service.admission.tables, self._score(request, press, scorer, name, *checked))

    def _score(
        self,
        request: Request,
        press: Press,
        scorer: LocalScorer,
        name: str,
        table: Table,
        job: Job,
        labels: list[str] | None,
    ) -> Work:
        made = f"<bdi>{html.escape(name)}</bdi> with <code>{html.escape(excerpt(job.template, 70))}</code>"
        start = {"type": "start", "origin": f"{made} on {html.escape(scorer.info.label)}", "name": name}
        if request["action"] == "preview":
            yield {"status": "Scoring the first rows…"}
            yield {"messages": [start, {"type": "end", **_first_rows(table, job, scorer)}]}
            return
        folder = folder_for(request["secret"], table.digest(), job.to_dict(), asdict(scorer.info))
        batch = Batch(table, job, folder / "scores.csv")
        files = {"results": address_of(batch.out), "meta": address_of(meta_path(batch.out))}
        yield {"messages": [start | {"key": folder.name, "files": files}]}
        with suppress(Cancelled):
            yield from _progress(batch, scorer, press)
        yield {"messages": [{"type": "end", **_outcome(batch, labels)}]}


def _first_rows(table: Table, job: Job, scorer: LocalScorer) -> Update:
    template = Template.over(job.template, table.columns)
    # The first row also pays for the template's opening, so the clock starts after it.
    results = list(scorer.results(job, template, table.rows[:1]))
    started = time.monotonic()
    results += scorer.results(job, template, table.rows[1:_PREVIEW_ROWS])
    pace = (time.monotonic() - started) / max(1, len(results) - 1)
    summary = f"A preview. All {len(table.rows):,} rows will take about {_duration(pace * len(table.rows))}."
    return {"lines": [summary], **_rows(table, job, [result_cells(job, row) for row in results])}


def _progress(batch: Batch, scorer: LocalScorer, press: Press) -> Work:
    started, last_update, total = time.monotonic(), 0.0, len(batch.table.rows)
    for _ in batch.run(scorer):
        if press.wants_stop:
            return
        if (now := time.monotonic()) - last_update > 0.5:
            done, last_update = len(batch.results), now
            left = _duration((now - started) / (done - batch.resumed) * (total - done))
            # A group's rows arrive together, so the first of them says little about the pace.
            estimate = f", about {left} to go" if done - batch.resumed > batch.job.rows_per_group else ""
            progress = {"done": [done, total], "lines": [f"{done:,} of {total:,} rows{estimate}.", *_resumed(batch)]}
            yield {"progress": progress | _rows(batch.table, batch.job, batch.results)}


def _resumed(batch: Batch) -> list[str]:
    return [f"The first {batch.resumed:,} rows were scored earlier."] if batch.resumed else []


def _outcome(batch: Batch, labels: list[str] | None) -> Update:
    report, done, total = make_report(batch.job, batch.results, labels), len(batch.results), len(batch.table.rows)
    stopped = [f"Stopped after {done:,} of {total:,} rows. Press Score to go on from there."] if done < total else []
    figure = histogram_figure(report.values, report.values_name) if report.values else None
    confusion = [[label, *counts.values()] for label, counts in report.confusion.items()]
    summary = {"done": [done, total], "lines": stopped + _resumed(batch) + report.lines()}
    return summary | {"figure": figure, "confusion": confusion} | _rows(batch.table, batch.job, batch.results)


def _rows(table: Table, job: Job, results: list[list[str]]) -> dict[str, Any]:
    first = zip(table.rows, results[:_SHOWN_ROWS], strict=False)
    rows = [[cell[:_LONGEST_CELL] for cell in own + added] for own, added in first]
    return {"header": table.columns + job.headings(table.columns), "rows": rows, "own": len(table.columns)}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
