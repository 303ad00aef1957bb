"""Score a group of rows: their options in shared passes, or their documents in one batch."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from playground.constraints.constraint import Constraint
from playground.decoding.batching import generate_all
from playground.decoding.settings import Settings
from playground.errors import PlaygroundError
from playground.models.prompt import render_prompt
from playground.models.protocol import Context, Model
from playground.results.trace import Trace
from playground.scoring.batching import own_tokens, score_batch
from playground.scoring.choices import option_scorer
from playground.scoring.scorer import OptionScorer
from playground.tables.row_job import LocalScorer, Result, failed
from playground.tables.table import Row
from playground.tables.template import Template

if TYPE_CHECKING:
    from playground.tables.job import Job

# Beyond this a larger tree is hardly cheaper per token.
_TOKENS_PER_PASS = 256


def score_group(job: "Job", scorer: LocalScorer, header: Row, group: list[Row]) -> Iterator[Result]:
    model, template = scorer.model, Template.over(job.template, header)
    opening, context = scorer.opening(template, job.chat)
    if job.schema:
        runs = (_settings(job, job.schema, model, template, row) for row in group)
        yield from (_document(job, trace) for trace in generate_all(model, runs, context))
    else:
        for packed in _packed(opening, (_lay_out(job, model, template, row) for row in group)):
            yield from _score_options(job, opening, context, packed)


def _lay_out(job: "Job", model: Model, template: Template, row: Row) -> OptionScorer | Result:
    try:
        prompt = render_prompt(model.tokenizer, template.fill(row), job.chat, job.prefix)
        return option_scorer(model, prompt, job.options or {}, job.end)
    except PlaygroundError as error:
        return failed(error)


def _settings(job: "Job", schema: Constraint, model: Model, template: Template, row: Row) -> Settings | PlaygroundError:
    # A judge that rambles must still reach its score.
    in_budget = schema.distances(model.vocabulary) is not None
    try:
        prompt = template.fill(row)
        return Settings(prompt, schema, job.max_tokens, chat=job.chat, prefix=job.prefix, finish_in_budget=in_budget)
    except PlaygroundError as error:
        return error


def _document(job: "Job", trace: Trace | PlaygroundError) -> Result:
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


def _score_options(job: "Job", opening: list[int], context: Context, rows: list[OptionScorer | Result]) -> list[Result]:
    scorers = [row for row in rows if isinstance(row, OptionScorer)]
    try:
        scores = iter(score_batch(context.fork(), opening, scorers) if scorers else [])
    except PlaygroundError as error:
        if len(rows) == 1:
            return [{"error": str(error)}]
        # Only the row at fault should fail.
        return [result for row in rows for result in _score_options(job, opening, context, [row])]
    return [job.questions[0].answer(next(scores)) if isinstance(row, OptionScorer) else row for row in rows]
