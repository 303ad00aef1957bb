"""The decoding loop. Each function yields after every step, so that the caller can show it or stop."""

from collections.abc import Generator, Iterator

from playground.decoding.drafts import draft_tokens
from playground.decoding.json_fields import ValueRules, find_field
from playground.decoding.run import Run
from playground.decoding.thinking import think
from playground.decoding.writer import Cursor, Menu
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
        if attempt:
            writer.round += 1
            run.fields = []
            yield from writer.inject(run.injection[: limit - len(writer.steps)], "continuation")
        had_room = len(writer.steps) < limit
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
    rules = ValueRules(vocabulary, run.settings)
    option: list[int] = []  # what is left to write of a probability field's best option

    def weigh() -> Menu:
        budget = [run.finisher.narrowing(cursor.guide, attempt, limit - len(writer.steps))] if run.finisher else []
        narrowings = budget if option else rules.narrow(cursor, budget)
        return writer.weigh(
            cursor, narrowings, lambda: (option or draft_tokens(cursor, vocabulary))[: limit - len(writer.steps)]
        )

    while len(writer.steps) < limit:
        if not may_end and writer.only_end_is_left(cursor.guide):
            return "complete"
        menu = weigh()
        if not len(menu.distribution.ids):
            return "dead_end"
        if not (option and menu.distribution.mask[option[0]]):
            option.clear()
            token, cause = writer.pick(menu)
            if field := find_field(writer, cursor, token):
                run.fields.append(field)
                option += field.best_tokens if cause is None else []
        if option and menu.distribution.mask[option[0]]:
            token, cause = option.pop(0), "choice"
            rules.must_close = not option
        if token in vocabulary.end_ids and not may_end:
            return "complete"
        writer.commit(menu, token, cause)
        rules.count(cursor)
        yield
        if token in vocabulary.end_ids:
            return "complete"
    return "complete" if writer.only_end_is_left(cursor.guide) else "max_tokens"
