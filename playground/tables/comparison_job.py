"""Run each row under each variant, and note its answer and how the run went."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from playground.decoding.batching import generate_all
from playground.decoding.driver import Stream
from playground.decoding.settings import Settings
from playground.errors import PlaygroundError
from playground.models.protocol import Model
from playground.results.trace import Trace
from playground.tables.answers import Reader, canonical
from playground.tables.row_job import LocalScorer, Result, RowJob, failed
from playground.tables.table import Row, Table
from playground.tables.template import Template, field_names, find_column
from playground.tables.variants import Variant

MEASURES = ("answer", "correct", "output", "finish", "valid", "tokens", "seconds", "mask_push", "error")
_TYPES: dict[str, Callable[[str], Any]] = {"tokens": int, "seconds": float, "mask_push": float}
_TYPES |= dict.fromkeys(("correct", "valid"), lambda cell: cell == "True")


@dataclass(frozen=True)
class ComparisonJob(RowJob):
    """`labels` names the column of true answers, and `known_labels` holds them all in canonical form."""

    template: Any
    variants: dict[str, Variant]
    labels: str | None = None
    known_labels: frozenset[str] = frozenset()

    def over(self, table: Table) -> "ComparisonJob":
        for name in self.variants:
            self.template_of(name, table.columns)
        known = frozenset(canonical(label) for row in table.rows if (label := self.label_of(table.columns, row)))
        if self.labels is not None and table.rows and not known:
            raise PlaygroundError(f"The column of labels, {self.labels!r}, is empty.")
        return replace(self, known_labels=known)

    @cached_property
    def columns(self) -> list[str]:
        measures = [name for name in MEASURES if name != "correct" or self.labels is not None]
        return [f"{name}.{measure}" for name in self.variants for measure in measures]

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(field for name in self.variants for field in field_names(self._source(name))))

    def _source(self, name: str) -> Any:
        return self.template if self.variants[name].template is None else self.variants[name].template

    def template_of(self, name: str, header: Row) -> Template:
        return Template.over(self._source(name), header)

    def label_of(self, header: Row, row: Row) -> str:
        return "" if self.labels is None else row[find_column(self.labels, header)].strip()

    def reader(self, name: str) -> Reader:
        return Reader(self.variants[name].read, self.variants[name].constraint, self.known_labels, self.labels or "")

    def settings(self, name: str, template: Template, row: Row) -> Settings:
        """Each prompt has a seed of its own. With one for all, every row would make the same lucky or unlucky draws."""
        settings = self.variants[name].settings(prompt := template.fill(row))
        seed = zlib.crc32(json.dumps([settings.seed, prompt]).encode()) if settings.temperature else None
        return replace(settings, seed=seed)

    def results(self, scorer: LocalScorer, header: Row, group: list[Row]) -> list[Result]:
        results: list[Result] = [{} for _ in group]
        for name, variant in self.variants.items():
            template, reader = self.template_of(name, header), self.reader(name)
            traces = generate_all(
                scorer.model, self._runs(name, template, group), scorer.opening(template, variant.chat)[1]
            )
            for result, row, trace in zip(results, group, traces, strict=True):
                measured, label = _measured(trace, reader), self.label_of(header, row)
                if label:
                    measured["correct"] = canonical(measured.get("answer", "")) == canonical(label)
                result |= {f"{name}.{measure}": value for measure, value in measured.items()}
        return results

    def _runs(self, name: str, template: Template, group: list[Row]) -> Iterator[Settings | PlaygroundError]:
        for row in group:
            try:
                yield self.settings(name, template, row)
            except PlaygroundError as error:
                yield error

    def trace(self, model: Model, name: str, header: Row, row: Row, recorded: int) -> Trace:
        """The row's run, made again. Keeping every trace would take a megabyte for every few rows.

        `recorded` is the digest of the text that was counted.
        """
        trace = Stream.start(model, self.settings(name, self.template_of(name, header), row)).finish()
        note = "This run was made again, and rounding has led to another text than the one that was counted."
        return trace if digest(trace.text) == recorded else replace(trace, notes=(*trace.notes, note))

    def could_have_written(self, record: Mapping[str, str]) -> bool:
        forms = {"correct": "True|False", "valid": "True|False", "tokens": r"\d+"}
        forms |= dict.fromkeys(("seconds", "mask_push"), r"\d+(\.\d+)?(e-\d+)?")
        return all(re.fullmatch(f"({forms.get(n.rpartition('.')[2], '(?s:.*)')})?", cell) for n, cell in record.items())

    def typed(self, column: str, cell: str) -> Any:
        convert = _TYPES.get(column.rpartition(".")[2])
        return cell if convert is None else convert(cell) if cell else None

    def to_dict(self) -> dict[str, Any]:
        variants = [
            [name, self._source(name), _plain(variant.read), variant.settings("").to_dict()]
            for name, variant in self.variants.items()
        ]
        return {"variants": json.loads(json.dumps(variants)), "labels": self.labels}


def _plain(read: str | re.Pattern[str] | None) -> Any:
    return [read.pattern, read.flags] if isinstance(read, re.Pattern) else read


def digest(text: str) -> int:
    return zlib.crc32(text.lstrip("'").encode())  # a file's guard against formulas can add or cost an apostrophe


def _measured(trace: Trace | PlaygroundError, reader: Reader) -> Result:
    if isinstance(trace, PlaygroundError):
        return failed(trace)
    own = [step for step in trace.steps if step.kind != "injected" or step.cause == "choice"]
    answering = [1 - step.allowed_mass for step in own if trace.rounds[step.round].kind == "answer"]
    result = {"output": trace.text, "finish": trace.finish_reason, "valid": trace.valid, "tokens": len(trace.steps)}
    result |= {"seconds": trace.seconds, "mask_push": max(0.0, fmean(answering or [0]))}
    try:
        return result | {"answer": reader.answer(trace)}
    except PlaygroundError as error:
        return result | failed(error)
