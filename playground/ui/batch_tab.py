"""The Batch tab: one prompt template over every row of a file."""

import hashlib
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from playground.decoding.options import read_options
from playground.errors import PlaygroundError
from playground.tables.batch import Batch, meta_path, result_cells
from playground.tables.job import Job
from playground.tables.reading import read_table
from playground.tables.report import make_report
from playground.tables.scoring import LocalScorer
from playground.tables.table import Table
from playground.tables.template import Template, field_names, find_column
from playground.ui.choices_tab import OPTIONS_HELP
from playground.ui.components import QUEUED, blanks_filled, queue_place, scripted
from playground.ui.form import unescaped
from playground.ui.model_picker import Picker
from playground.ui.service import MODEL_QUEUE, Service, Visitor, message_for
from playground.ui.stopping import stoppable
from playground.views.charts import histogram_figure
from playground.views.text import for_script

_PREVIEW_ROWS, _SHOWN_ROWS, _LONGEST_CELL = 3, 20, 200
_JUDGE_SCHEMA = """{
  "type": "object",
  "properties": {
    "reason": {"type": "string", "maxLength": 80},
    "stars": {"type": "p_integer", "minimum": 1, "maximum": 5}
  }
}"""


@dataclass(frozen=True)
class _Request:
    model: str
    dtype: str
    path: str
    template: str
    prefix: str
    kind: str
    options: str
    case_variants: bool
    schema: str
    labels: str
    sheet: str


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
                fields = self._form()
                with gr.Row(elem_classes="actions"):
                    preview = gr.Button("Preview", elem_id="batch-preview", min_width=70)
                    score = gr.Button("Score", variant="primary", elem_id="batch-score", min_width=70)
                    stop = gr.Button("Stop", elem_id="batch-stop", min_width=70)
            with gr.Column(min_width=300, elem_classes="results"):
                place = queue_place("batch-queue")
                view = scripted("batch_view.js", "batch-view")
                files = gr.File(
                    label="Results, and the settings that made them",
                    file_count="multiple",
                    visible=False,
                    elem_id="batch-files",
                )
        visitor, begin = stoppable(stop)
        inputs, folder = [picker.name, picker.dtype, *fields], gr.State(_Folder(), delete_callback=_Folder.remove)
        preview.click(self.preview, inputs, view, show_progress_on=place, **MODEL_QUEUE, **QUEUED)
        # Batches wait in a queue of their own, so however many there are, they take one turn among the runs.
        begin([score.click]).then(
            self.score, [visitor, folder, *inputs], [view, files], show_progress_on=place, concurrency_limit=1, **QUEUED
        )

    def _form(self) -> list[Any]:
        template = "Rate this review from 1 (bad) to 5 (great).\nReview: {review}"
        fields: list[Any] = [
            gr.File(label="CSV, TSV, xlsx or JSON Lines", height=120, elem_id="batch-file"),
            gr.Textbox(
                template, label="Template", info="{column} stands for that column's cell.", lines=3, elem_id="template"
            ),
            gr.Textbox(
                "Rating: ", label="Start the answer with", max_lines=1, elem_classes="mono", elem_id="batch-prefix"
            ),
            gr.Radio(
                ["Options", "JSON schema"],
                value="Options",
                label="Answers",
                show_label=False,
                container=False,
                elem_id="batch-kind",
            ),
        ]
        with gr.Column(elem_classes="when-batch-options"):
            fields.append(
                gr.Textbox(
                    "1-5", label="Options", info=OPTIONS_HELP, max_lines=8, elem_classes="mono", elem_id="batch-options"
                )
            )
            fields.append(gr.Checkbox(label="Add case variants (yes, Yes, YES)"))
        with gr.Column(elem_classes="when-batch-schema"):
            fields.append(
                gr.Textbox(
                    _JUDGE_SCHEMA,
                    label="Schema with probability fields",
                    max_lines=10,
                    elem_classes="mono",
                    elem_id="batch-schema",
                )
            )
        with gr.Row():
            fields.append(
                gr.Textbox(
                    label="Column of true labels", placeholder="optional", max_lines=1, min_width=140, elem_id="labels"
                )
            )
            fields.append(gr.Textbox(label="Sheet", placeholder="if there are several", max_lines=1, min_width=140))
        return fields

    def _prepare(self, request: _Request) -> tuple[Table, Job, list[str] | None]:
        if not request.path:
            raise PlaygroundError("Choose a file first.")
        options = read_options(request.options, request.case_variants) if request.kind == "Options" else None
        job = Job.of(request.template, options, None if options else request.schema, prefix=unescaped(request.prefix))
        policy = self.service.policy
        table = read_table(request.path, field_names(job.template), request.sheet.strip() or None, policy.file_limit)
        used = Template.over(job.template, table.columns).columns
        policy.check("rows", len(table.rows), "public_rows")
        policy.check_options(options or {})
        policy.check_constraint(job.schema)
        longest = max(
            sum(len(row[column]) * job.template.count(f"{{{name}}}") for name, column in used.items())
            for row in table.rows
        )
        policy.check("characters of prompt", len(job.template) + len(job.prefix) + longest, "public_chars")
        column = find_column(request.labels.strip(), table.columns) if request.labels.strip() else None
        return table, job, None if column is None else [row[column] for row in table.rows]

    def preview(self, *values: Any) -> Iterator[str]:
        try:
            request = _Request(*blanks_filled(values))
            table, job, _ = self._prepare(request)
            for status in self.service.loading(request.model, request.dtype, Visitor()):
                yield for_script({"notice": status})
            yield for_script({"notice": "Scoring the first rows…"})
            scorer, template = (
                LocalScorer(self.service.model(request.model, request.dtype)),
                Template.over(job.template, table.columns),
            )
            timed = [
                (result, time.monotonic()) for result in scorer.results(job, template, table.rows[: _PREVIEW_ROWS + 1])
            ]
            # The first row also pays for the template's opening, so the clock starts after it.
            pace = (timed[-1][1] - timed[0][1]) / max(1, len(timed) - 1)
            summary = f"A preview. All {len(table.rows):,} rows will take about {_duration(pace * len(table.rows))}."
            yield for_script(
                {"lines": [summary], **_rows(table, job, [result_cells(job, result) for result, _ in timed])}
            )
        except Exception as error:
            yield for_script({"notice": message_for(error), "isError": True})

    def score(self, visitor: Visitor, folder: _Folder, *values: Any) -> Iterator[tuple[str, Any]]:
        try:
            request = _Request(*blanks_filled(values))
            table, job, labels = self._prepare(request)
            for status in self.service.loading(request.model, request.dtype, visitor):
                yield for_script({"notice": status}), gr.skip()
            model = self.service.model(request.model, request.dtype)
            out = folder.for_settings(table.digest(), job.to_dict(), asdict(model.info)) / "scores.csv"
            batch = Batch(table, job, out)
            yield from ((update, gr.update(visible=False)) for update in _progress(batch, LocalScorer(model), visitor))
            yield _outcome(batch, labels), gr.update(value=[str(out), str(meta_path(out))], visible=True)
        except Exception as error:
            yield for_script({"notice": message_for(error), "isError": True}), gr.skip()


def _progress(batch: Batch, scorer: LocalScorer, visitor: Visitor) -> Iterator[str]:
    started, last_update, total = time.monotonic(), 0.0, len(batch.table.rows)
    for _ in batch.run(scorer):
        if visitor.wants_stop:
            return
        if (now := time.monotonic()) - last_update > 0.5:
            done, last_update = len(batch.results), now
            left = _duration((now - started) / (done - batch.resumed) * (total - done))
            yield for_script(
                {
                    "progress": [done, total],
                    "lines": [f"{done:,} of {total:,} rows, about {left} to go."],
                    **_rows(batch.table, batch.job, batch.results),
                }
            )


def _outcome(batch: Batch, labels: list[str] | None) -> str:
    report, done, total = make_report(batch.job, batch.results, labels), len(batch.results), len(batch.table.rows)
    stopped = [f"Stopped after {done:,} of {total:,} rows. Press Score to go on from there."] * (done < total)
    figure = histogram_figure(report.values, report.values_name) if report.values else None
    confusion = [[label, *counts.values()] for label, counts in report.confusion.items()]
    summary = {"progress": [done, total], "lines": stopped + report.lines(), "figure": figure, "confusion": confusion}
    return for_script(summary | _rows(batch.table, batch.job, batch.results))


def _rows(table: Table, job: Job, results: list[list[str]]) -> dict[str, Any]:
    rows = [
        [cell[:_LONGEST_CELL] for cell in own + added]
        for own, added in zip(table.rows, results[:_SHOWN_ROWS], strict=False)
    ]
    return {"header": table.columns + job.headings(table.columns), "rows": rows, "own": len(table.columns)}


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
