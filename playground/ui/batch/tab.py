"""The Batch tab: one prompt template over every row of a file."""

import hashlib
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gradio as gr

from playground.server.service import MODEL_QUEUE, Service, Visitor, message_for
from playground.tables.batch import Batch, meta_path, result_cells
from playground.tables.job import Job
from playground.tables.report import make_report
from playground.tables.scoring import LocalScorer
from playground.tables.table import Table
from playground.tables.template import Template
from playground.ui.batch.form import BatchForm, batch_form
from playground.ui.components import INSTANT, QUEUED, blanks_filled, queue_place, scripted
from playground.ui.model_picker import Picker
from playground.ui.stopping import stoppable
from playground.views.charts import histogram_figure
from playground.views.text import for_script

_PREVIEW_ROWS = 6
_SHOWN_ROWS = 20
_LONGEST_CELL = 200


class _Folder:
    """One visitor's results. It is made when first needed, and removed with their session or with the server."""

    def __init__(self) -> None:
        self._temporary: tempfile.TemporaryDirectory[str] | None = None

    def for_settings(self, *settings: Any) -> Path:
        """The same settings get the same folder, which is how pressing Score again resumes."""
        self._temporary = self._temporary or tempfile.TemporaryDirectory(prefix="playground-")
        path = Path(self._temporary.name, hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16])
        path.mkdir(exist_ok=True)
        return path

    def remove(self) -> None:
        if self._temporary:
            self._temporary.cleanup()


class BatchTab:
    def __init__(self, service: Service, picker: Picker) -> None:
        self.service = service
        with gr.Row(elem_classes="halves"):
            with gr.Column(scale=0, min_width=340, elem_classes="inputs"):
                fields = batch_form()
                with gr.Row(elem_classes="actions"):
                    preview = gr.Button("Preview", elem_id="batch-preview", min_width=70)
                    score = gr.Button("Score", variant="primary", elem_id="batch-score", min_width=70)
                    stop = gr.Button("Stop", elem_id="batch-stop", min_width=70)
            with gr.Column(min_width=300, elem_classes="results"):
                place = queue_place("batch-queue")
                view = scripted("batch/view.js", "batch-view")
                label = "Results, and the settings that made them"
                files = gr.File(label=label, file_count="multiple", visible=False, elem_id="batch-files")
        visitor, begin = stoppable(stop)
        inputs, folder = [picker.name, picker.dtype, *fields], gr.State(_Folder(), delete_callback=_Folder.remove)
        preview.click(self.preview, inputs, view, show_progress_on=place, **MODEL_QUEUE, **QUEUED)
        preview.click(lambda: gr.update(visible=False), None, files, **INSTANT)
        # Batches wait in a queue of their own, so however many there are, they take one turn among the runs.
        begin([score.click]).then(
            self.score, [visitor, folder, *inputs], [view, files], show_progress_on=place, concurrency_limit=1, **QUEUED
        )

    def preview(self, picked: str, dtype: str, *values: Any) -> Iterator[str]:
        try:
            table, job, _ = BatchForm(*blanks_filled(values)).checked(self.service.policy)
            for status in self.service.loading(picked, dtype, Visitor()):
                yield for_script({"notice": status})
            yield for_script({"notice": "Scoring the first rows…"})
            yield _first_rows(table, job, LocalScorer(self.service.model(picked, dtype)))
        except Exception as error:
            yield for_script({"notice": message_for(error), "isError": True})

    def score(
        self, visitor: Visitor, folder: _Folder, picked: str, dtype: str, *values: Any
    ) -> Iterator[tuple[str, Any]]:
        try:
            table, job, labels = BatchForm(*blanks_filled(values)).checked(self.service.policy)
            for status in self.service.loading(picked, dtype, visitor):
                yield for_script({"notice": status}), gr.skip()
            model = self.service.model(picked, dtype)
            out = folder.for_settings(table.digest(), job.to_dict(), asdict(model.info)) / "scores.csv"
            batch = Batch(table, job, out)
            yield from ((update, gr.update(visible=False)) for update in _progress(batch, LocalScorer(model), visitor))
            yield _outcome(batch, labels), gr.update(value=[str(out), str(meta_path(out))], visible=True)
        except Exception as error:
            yield for_script({"notice": message_for(error), "isError": True}), gr.skip()


def _first_rows(table: Table, job: Job, scorer: LocalScorer) -> str:
    template = Template.over(job.template, table.columns)
    # The first row also pays for the template's opening, so the clock starts after it.
    results = list(scorer.results(job, template, table.rows[:1]))
    started = time.monotonic()
    results += scorer.results(job, template, table.rows[1:_PREVIEW_ROWS])
    pace = (time.monotonic() - started) / max(1, len(results) - 1)
    summary = f"A preview. All {len(table.rows):,} rows will take about {_duration(pace * len(table.rows))}."
    return for_script({"lines": [summary], **_rows(table, job, [result_cells(job, row) for row in results])})


def _progress(batch: Batch, scorer: LocalScorer, visitor: Visitor) -> Iterator[str]:
    started, last_update, total = time.monotonic(), 0.0, len(batch.table.rows)
    for _ in batch.run(scorer):
        if visitor.wants_stop:
            return
        if (now := time.monotonic()) - last_update > 0.5:
            done, last_update = len(batch.results), now
            left = _duration((now - started) / (done - batch.resumed) * (total - done))
            # A group's rows arrive together, so the first of them says little about the pace.
            estimate = f", about {left} to go" if done - batch.resumed > batch.job.rows_per_group else ""
            progress = {"progress": [done, total], "lines": [f"{done:,} of {total:,} rows{estimate}."]}
            yield for_script(progress | _rows(batch.table, batch.job, batch.results))


def _outcome(batch: Batch, labels: list[str] | None) -> str:
    report, done, total = make_report(batch.job, batch.results, labels), len(batch.results), len(batch.table.rows)
    stopped = [f"Stopped after {done:,} of {total:,} rows. Press Score to go on from there."] if done < total else []
    figure = histogram_figure(report.values, report.values_name) if report.values else None
    confusion = [[label, *counts.values()] for label, counts in report.confusion.items()]
    summary = {"progress": [done, total], "lines": stopped + report.lines(), "figure": figure, "confusion": confusion}
    return for_script(summary | _rows(batch.table, batch.job, batch.results))


def _rows(table: Table, job: Job, results: list[list[str]]) -> dict[str, Any]:
    first = zip(table.rows, results[:_SHOWN_ROWS], strict=False)
    rows = [[cell[:_LONGEST_CELL] for cell in own + added] for own, added in first]
    return {"header": table.columns + job.headings(table.columns), "rows": rows, "own": len(table.columns)}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
