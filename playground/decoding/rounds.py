"""The decoding loop. Each function yields after every step, so that the caller can show it or stop."""

from collections.abc import Generator, Iterator

from playground.decoding.drafts import draft_tokens
from playground.decoding.json_values import ValueRules
from playground.decoding.menu import Cursor
from playground.decoding.run import Run
from playground.decoding.thinking import think
from playground.results.trace import FinishReason


def decode(run: Run) -> Iterator[None]:
    """Think first if asked to, then answer: once, and again after each injection of the continuation."""
    writer, settings = run.writer, run.settings
    if settings.thinking:
        yield from think(run, settings.thinking)
    tries = 0 if settings.thinking else settings.tries
    limit = len(writer.steps) + run.room.answer
    for attempt in range(tries + 1):
        cursor = run.cursor(settings.constraint_of(attempt))
        reason: FinishReason = "max_tokens"
        injection_fits = not attempt or len(writer.steps) + len(run.injection) <= limit
        if attempt:
            writer.round += 1
            run.fields = []
            yield from writer.inject(run.injection[: limit - len(writer.steps)], "continuation")
        had_room = len(writer.steps) < limit
        if injection_fits:
            reason = yield from _answer(run, cursor, attempt, limit, may_end=attempt == tries)
        run.close_round(cursor, reason == "complete", probe=had_room and not settings.thinking)
        if reason == "complete" and attempt < tries and len(writer.steps) >= limit:
            reason = "max_tokens"
        if reason != "complete":
            break
    run.finish_reason = reason
    writer.tape.context.share()


def _answer(run: Run, cursor: Cursor, attempt: int, limit: int, may_end: bool) -> Generator[None, None, FinishReason]:
    """One round under one constraint: mask, pick, advance, until the model picks an end token."""
    writer, vocabulary = run.writer, run.model.vocabulary
    values = ValueRules(writer, run.fields, run.notes)
    while (tokens_left := limit - len(writer.steps)) > 0:
        if not may_end and writer.only_end_is_left(cursor.guide):
            return "complete"
        budget = [run.finisher.narrowing(cursor.guide, attempt, tokens_left)] if run.finisher else []
        menu = writer.weigh(
            cursor, values.narrow(cursor, budget), lambda: values.owed or draft_tokens(cursor, vocabulary)
        )
        if not len(menu.distribution.ids):
            return "dead_end"
        token, cause = values.pick(menu)
        if token in vocabulary.end_ids and not may_end:
            return "complete"
        writer.commit(menu, token, cause)
        values.count(cursor)
        yield
        if token in vocabulary.end_ids:
            return "complete"
    return "complete" if writer.only_end_is_left(cursor.guide) else "max_tokens"
