"""Apply one prompt template to each row of a table."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol

from playground.arguments import checked
from playground.constraints.constraint import Constraint
from playground.decoding.batching import generate_all
from playground.decoding.settings import DEFAULT_MAX_TOKENS, Settings
from playground.errors import PlaygroundError
from playground.models.prompt import Prompt, render_prompt
from playground.models.protocol import Context, Model, ModelInfo
from playground.progress import counting
from playground.results.trace import Trace
from playground.scoring.batching import own_tokens, score_batch
from playground.scoring.choices import option_scorer
from playground.scoring.scorer import OptionScorer
from playground.tables.job import Job, Result
from playground.tables.template import Template

if TYPE_CHECKING:
    import pandas as pd

_FIELD = "\ue000"
# Beyond this a larger tree is hardly cheaper per token.
_TOKENS_PER_PASS = 256


class Scorer(Protocol):
    """Scores rows here, or on a cluster."""

    @property
    def info(self) -> ModelInfo: ...

    def results(self, job: Job, template: Template, rows: Iterable[Sequence[str]]) -> Iterator[Result]:
        """One result per row, in order. A row's rounding depends on its group (`job.rows_per_group`) and no more."""


class LocalScorer:
    def __init__(self, model: Model) -> None:
        self.model, self.info = model, model.info
        self._read_opening = lru_cache(maxsize=1)(partial(_read_opening, model))

    def results(self, job: Job, template: Template, rows: Iterable[Sequence[str]]) -> Iterator[Result]:
        rendered = render_prompt(self.model.tokenizer, template.opening + _FIELD, job.chat)
        opening, context = self._read_opening(Prompt(rendered.text.partition(_FIELD)[0], rendered.start))
        remaining = iter(rows)
        while group := list(islice(remaining, job.rows_per_group)):
            if job.schema:
                runs = (self._settings(job, job.schema, template, row) for row in group)
                yield from (_document(job, trace) for trace in generate_all(self.model, runs, context.fork()))
            else:
                for packed in _packed(opening, (self._lay_out(job, template, row) for row in group)):
                    yield from _score_options(job, opening, context, packed)

    def _lay_out(self, job: Job, template: Template, row: Sequence[str]) -> OptionScorer | Result:
        try:
            prompt = render_prompt(self.model.tokenizer, template.fill(row), job.chat, job.prefix)
            return option_scorer(self.model, prompt, job.options or {}, job.end)
        except PlaygroundError as error:
            return {"error": str(error)}

    def _settings(
        self, job: Job, schema: Constraint, template: Template, row: Sequence[str]
    ) -> Settings | PlaygroundError:
        # A judge that rambles must still reach its score.
        in_budget = schema.distances(self.model.vocabulary) is not None
        try:
            text = template.fill(row)
            return Settings(text, schema, job.max_tokens, chat=job.chat, prefix=job.prefix, finish_in_budget=in_budget)
        except PlaygroundError as error:
            return error


def _document(job: Job, trace: Trace | PlaygroundError) -> Result:
    if isinstance(trace, PlaygroundError):
        return {"error": str(trace)}
    if trace.finish_reason != "complete":
        length = len(trace.steps)
        return {"error": f"The document was cut off after {length} tokens. Raise max_tokens, or bound its strings."}
    error = "" if trace.valid else " ".join(trace.notes)
    result: Result = {"output": json.dumps(trace.value, ensure_ascii=False), "error": error}
    for question in job.questions:
        result |= question.answer(trace.choices[question.pointer]) if question.pointer in trace.choices else {}
    return result


def _read_opening(model: Model, prompt: Prompt) -> tuple[list[int], Context]:
    tokens, context = prompt.tokens(model), model.context(private=True)
    context.logits(tokens)
    return tokens, context


def _packed(opening: list[int], rows: Iterable[OptionScorer | Result]) -> Iterator[list[OptionScorer | Result]]:
    """The rows in order, as many at a time as fit in a pass. A row that has its result already takes no room."""
    packed: list[OptionScorer | Result] = []
    total = 0
    for row in rows:
        size = own_tokens(opening, row) if isinstance(row, OptionScorer) else 0
        if total and total + size > _TOKENS_PER_PASS:
            yield packed
            packed, total = [], 0
        packed.append(row)
        total += size
    yield packed


def _score_options(job: Job, opening: list[int], context: Context, rows: list[OptionScorer | Result]) -> list[Result]:
    scorers = [row for row in rows if isinstance(row, OptionScorer)]
    try:
        scores = iter(score_batch(context.fork(), opening, scorers) if scorers else [])
    except PlaygroundError as error:
        if len(rows) == 1:
            return [{"error": str(error)}]
        # Only the row at fault should fail.
        return [result for row in rows for result in _score_options(job, opening, context, [row])]
    return [job.questions[0].answer(next(scores)) if isinstance(row, OptionScorer) else row for row in rows]


@checked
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
    progress: bool | Callable[[int], None] = True,
) -> "pd.DataFrame":
    """A copy of the frame with each option's probability, the best, the expected value, coverage and any error.

    `template` is text with `{column}` fields. A schema with probability fields can stand in for the options. The
    result's `attrs["playground"]` records the model and the settings. `progress` is as for `generate_many`.
    """
    import pandas as pd

    job = Job.of(template, options, schema, chat=chat, prefix=prefix, end=end, max_tokens=max_tokens)
    rows = (["" if c is None or pd.isna(c) is True else str(c) for c in row] for row in frame.itertuples(index=False))
    results = LocalScorer(model).results(job, Template.over(template, list(frame.columns)), rows)
    results = counting(results, len(frame), "row", progress)
    added = pd.DataFrame([{"error": ""} | result for result in results], columns=job.columns)
    scored = frame.copy()
    for heading, name in zip(job.headings(list(frame.columns)), job.columns, strict=True):
        scored[heading] = added[name].to_numpy()
    scored.attrs["playground"] = {"model": asdict(model.info), **job.to_dict()}
    return scored
