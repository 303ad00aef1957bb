"""The left half of the Batch tab, and the work that it describes."""

from dataclasses import dataclass
from typing import Any

import gradio as gr

from playground.errors import PlaygroundError
from playground.scoring.options import read_options
from playground.server.policy import Policy
from playground.tables.job import Job
from playground.tables.reading import read_table
from playground.tables.table import Table
from playground.tables.template import Template, field_names, find_column
from playground.ui.components import OPTIONS_HELP
from playground.ui.generate.form import unescaped

_TEMPLATE = "Rate this review from 1 (bad) to 5 (great).\nReview: {review}"
_JUDGE_SCHEMA = """{
  "type": "object",
  "properties": {
    "reason": {"type": "string", "maxLength": 80},
    "stars": {"type": "p_integer", "minimum": 1, "maximum": 5}
  }
}"""


@dataclass(frozen=True)
class BatchForm:
    path: str
    template: str
    prefix: str
    kind: str
    options: str
    case_variants: bool
    schema: str
    labels: str
    sheet: str
    encoding: str

    def checked(self, policy: Policy) -> tuple[Table, Job, list[str] | None]:
        """The table, what to ask of each row, and the true labels if there are any."""
        if not self.path:
            raise PlaygroundError("Choose a file first.")
        options = read_options(self.options, self.case_variants) if self.kind == "Options" else None
        job = Job.of(self.template, options, None if options else self.schema, prefix=unescaped(self.prefix))
        sheet, encoding = self.sheet.strip() or None, self.encoding.strip()
        table = read_table(self.path, field_names(job.template), sheet, policy.file_limit, encoding)
        used = Template.over(job.template, table.columns).columns
        policy.check("rows", len(table.rows), "public_rows")
        policy.check_options(options or {})
        policy.check_constraint(job.schema)
        uses = [(column, job.template.count(f"{{{name}}}")) for name, column in used.items()]
        longest = max(sum(len(row[column]) * times for column, times in uses) for row in table.rows)
        policy.check("characters of prompt", len(job.template) + len(job.prefix) + longest, "public_chars")
        column = find_column(self.labels.strip(), table.columns) if self.labels.strip() else None
        return table, job, None if column is None else [row[column] for row in table.rows]


def batch_form() -> list[Any]:
    """One component for each field of `BatchForm`, in its order."""
    mono: dict[str, Any] = {"elem_classes": "mono"}
    half: dict[str, Any] = {"max_lines": 1, "min_width": 140}
    path = gr.File(label="CSV, TSV, xlsx or JSON Lines", height=150, elem_id="batch-file")
    info = "{column} stands for that column's cell."
    template = gr.Textbox(_TEMPLATE, label="Template", info=info, lines=3, elem_id="template")
    prefix = gr.Textbox("Rating: ", label="Start the answer with", max_lines=1, elem_id="batch-prefix", **mono)
    kinds = ["Options", "JSON schema"]
    kind = gr.Radio(kinds, value="Options", label="Answers", show_label=False, container=False, elem_id="batch-kind")
    with gr.Column(elem_classes="when-batch-options"):
        options = gr.Textbox("1-5", label="Options", info=OPTIONS_HELP, max_lines=8, elem_id="batch-options", **mono)
        case_variants = gr.Checkbox(label="Add case variants (yes, Yes, YES)")
    with gr.Column(elem_classes="when-batch-schema"):
        label = "Schema with probability fields"
        schema = gr.Textbox(_JUDGE_SCHEMA, label=label, lines=9, max_lines=12, elem_id="batch-schema", **mono)
    with gr.Row():
        labels = gr.Textbox(label="Column of true labels", placeholder="optional", elem_id="labels", **half)
        sheet = gr.Textbox(label="Sheet", placeholder="if there are several", **half)
        encoding = gr.Textbox(label="Encoding", placeholder="automatic, or such as cp1250", elem_id="encoding", **half)
    return [path, template, prefix, kind, options, case_variants, schema, labels, sheet, encoding]
