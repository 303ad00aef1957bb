"""What to ask of each row, and the columns that the answers go in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from playground.arguments import check_text, whole_number
from playground.constraints.constraint import Constraint
from playground.constraints.schema.fields import option_label
from playground.constraints.schema.kind import JsonSchema
from playground.constraints.schema.subschemas import pointer_to
from playground.decoding.settings import DEFAULT_MAX_TOKENS
from playground.errors import PlaygroundError
from playground.results.scores import Scores, is_number
from playground.results.spreadsheet import as_text
from playground.scoring.choices import check_end
from playground.scoring.options import Spellings, as_spellings
from playground.tables.row_job import LocalScorer, Result, RowJob
from playground.tables.row_scores import score_group
from playground.tables.table import Row
from playground.tables.template import Template, field_names


@dataclass(frozen=True)
class Question:
    """One set of options. With several in a schema, `prefix` keeps their columns apart."""

    pointer: str
    prefix: str
    labels: tuple[str, ...]

    @property
    def is_numeric(self) -> bool:
        return all(map(is_number, self.labels))

    @property
    def columns(self) -> list[str]:
        names = [*(f"p_{label}" for label in self.labels), "best", *["expected_value"] * self.is_numeric, "coverage"]
        return [self.prefix + name for name in names]

    def could_have_written(self, record: Mapping[str, str]) -> bool:
        """Whether a row's cells, read back from a file, are all blank or else an option and numbers."""
        cells = {name: record[name] for name in self.columns}
        best = cells.pop(f"{self.prefix}best")
        if not best:
            return not any(cells.values())
        try:
            list(map(float, cells.values()))
        except ValueError:
            return False
        return as_text(best) in map(as_text, self.labels)

    def answer(self, scores: Scores) -> Result:
        cells: Result = {f"p_{option.choice}": option.prob for option in scores.options}
        cells |= {"best": scores.best, "expected_value": scores.expected_value, "coverage": scores.coverage}
        return {name: cells.get(name.removeprefix(self.prefix)) for name in self.columns}


@dataclass(frozen=True)
class Job(RowJob):
    template: str
    options: Spellings | None
    schema: Constraint | None
    chat: bool | None = None
    prefix: str = ""
    end: str | None = "boundary"
    max_tokens: int = DEFAULT_MAX_TOKENS

    @classmethod
    def of(cls, template: str, options: Any, schema: Any, **settings: Any) -> "Job":
        check_text("The template", template)
        if (options is None) == (schema is None):
            raise PlaygroundError("Give either options or a schema with probability fields, and not both.")
        if schema is not None and not isinstance(schema, Constraint):
            schema = JsonSchema(schema, strict=True)
        if schema is not None and not schema.fields:
            example = '{"type": "p_integer", "minimum": 1, "maximum": 5}'
            raise PlaygroundError(f"The schema has nothing to score. Add a field such as {example}.")
        job = cls(template, None if options is None else as_spellings(options), schema, **settings)
        check_text("prefix", job.prefix)
        check_end(job.end)
        whole_number("max_tokens", job.max_tokens, 1)
        return job

    @property
    def rows_per_group(self) -> int:
        return super().rows_per_group if self.schema else 8

    @cached_property
    def questions(self) -> list[Question]:
        if not self.schema or not self.schema.fields:
            return [Question("", "", tuple(self.options or ()))]
        fields = self.schema.fields.named()
        labels = {path: tuple(map(option_label, field.options)) for path, field in fields.items()}
        return [Question(pointer_to("", *p), f"{'.'.join(p)}." * (len(fields) > 1), labels[p]) for p in fields]

    @cached_property
    def columns(self) -> list[str]:
        """With a schema, `output` holds the whole document, and so the reasons and any fields inside arrays."""
        answers = [name for question in self.questions for name in question.columns]
        return [*(["output"] if self.schema else []), *answers, "error"]

    @property
    def fields(self) -> list[str]:
        return field_names(self.template)

    @property
    def writes_text(self) -> bool:
        return self.schema is not None

    def check(self, header: Row) -> None:
        Template.over(self.template, header)

    def results(self, scorer: LocalScorer, header: Row, group: list[Row]) -> Iterator[Result]:
        return score_group(self, scorer, header, group)

    def could_have_written(self, record: Mapping[str, str]) -> bool:
        return all(question.could_have_written(record) for question in self.questions)

    def to_dict(self) -> dict[str, Any]:
        options = self.options and [[label, spellings] for label, spellings in self.options.items()]
        settings = {name: getattr(self, name) for name in ("template", "chat", "prefix", "end", "max_tokens")}
        return settings | {"options": options, "schema": self.schema and self.schema.to_dict()}
