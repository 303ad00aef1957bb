"""Apply one prompt template to each row of a table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Protocol

from playground.decoding.choices import score_spellings
from playground.decoding.generate import Stream
from playground.decoding.prompt import Prompt, check_model, render_prompt
from playground.decoding.run import Run
from playground.decoding.settings import DEFAULT_MAX_TOKENS, Settings
from playground.errors import PlaygroundError
from playground.models.protocol import Context, Model, ModelInfo
from playground.tables.job import Job, Result
from playground.tables.template import BadRow, Template

if TYPE_CHECKING:
    import pandas as pd

_FIELD = "\ue000"


class Scorer(Protocol):
    """Scores rows here, or on a cluster."""

    @property
    def info(self) -> ModelInfo: ...

    def results(self, job: Job, template: Template, rows: Iterable[Sequence[str]]) -> Iterator[Result]:
        """One result per row, in order."""


class LocalScorer:
    def __init__(self, model: Model) -> None:
        check_model(model)
        self.model, self.info = model, model.info

    def results(self, job: Job, template: Template, rows: Iterable[Sequence[str]]) -> Iterator[Result]:
        """Each row starts from a fork of the shared opening, so its numbers don't depend on the rows before it."""
        rendered = render_prompt(self.model.tokenizer, template.opening + _FIELD, job.chat)
        opening = self.model.context(private=True)
        opening.logits(Prompt(rendered.text.partition(_FIELD)[0], rendered.start).tokens(self.model))
        for row in rows:
            try:
                yield self._score(job, template.fill(row), opening.fork())
            except PlaygroundError as error:
                yield {"error": str(error)}

    def _score(self, job: Job, text: str, context: Context) -> Result:
        if job.schema is None:
            prompt = render_prompt(self.model.tokenizer, text, job.chat, job.prefix)
            return job.questions[0].answer(score_spellings(self.model, context, prompt, job.options or {}, job.end))
        # A judge that rambles must still reach its score.
        in_budget = job.schema.automaton is not None
        settings = Settings(
            text, job.schema, job.max_tokens, chat=job.chat, prefix=job.prefix, finish_in_budget=in_budget
        )
        trace = Stream(Run(self.model, settings, context=context)).finish()
        if trace.finish_reason != "complete":
            raise BadRow(
                f"The document was cut off after {len(trace.steps)} tokens. Raise max_tokens, or bound its strings."
            )
        result: Result = {
            "output": json.dumps(trace.value, ensure_ascii=False),
            "error": "" if trace.valid else " ".join(trace.notes),
        }
        for question in job.questions:
            result |= question.answer(trace.choices[question.pointer]) if question.pointer in trace.choices else {}
        return result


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
) -> "pd.DataFrame":
    """A copy of the frame with each option's probability, the best, the expected value, coverage and any error.

    `template` is text with `{column}` fields. A schema with probability fields can stand in for the options. The
    result's `attrs["playground"]` records the model and the settings.
    """
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise PlaygroundError(f"The table must be a pandas DataFrame, not {type(frame).__name__}.")
    job = Job.of(template, options, schema, chat=chat, prefix=prefix, end=end, max_tokens=max_tokens)
    rows = (
        ["" if cell is None or pd.isna(cell) is True else str(cell) for cell in row]
        for row in frame.itertuples(index=False)
    )
    results = LocalScorer(model).results(job, Template.over(template, list(frame.columns)), rows)
    added = pd.DataFrame([{"error": ""} | result for result in results], columns=job.columns)
    scored = frame.copy()
    for heading, name in zip(job.headings(list(frame.columns)), job.columns, strict=True):
        scored[heading] = added[name].to_numpy()
    scored.attrs["playground"] = {"model": asdict(model.info), **job.to_dict()}
    return scored
