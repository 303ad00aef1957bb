"""Think freely, then hand over to the answer. An attempt to stop is replaced, masked or allowed, as the tries stand."""

from collections.abc import Generator, Iterator

import numpy as np

from playground.decoding.menu import Cursor, Narrowing
from playground.decoding.run import Run
from playground.decoding.settings import Thinking
from playground.models.vocabulary import Vocabulary


def think(run: Run, thinking: Thinking) -> Iterator[None]:
    writer, limit = run.writer, run.room.thinking
    marker = (thinking.end or "").encode()
    for attempt in range(run.settings.tries + 1):
        if attempt:
            writer.round += 1
            yield from writer.inject(run.injection[: limit - len(writer.steps)], "continuation")
        cursor = run.cursor(None)
        stopped = yield from _think_once(run, cursor, thinking, is_last=attempt == run.settings.tries)
        wrote_marker = bool(marker) and marker in cursor.written
        text = cursor.written.partition(marker)[0] if wrote_marker else cursor.written
        run.close_round(cursor, stopped, text.decode(errors="ignore"))
        if not stopped or len(writer.steps) >= limit:
            break
    if not stopped and limit:
        run.notes.append(f"The thinking was cut off at its limit of {limit:,} tokens.")
    writer.round += 1
    run.round_kind = "answer"
    closing = [] if wrote_marker or set(run.marker) <= set(run.model.vocabulary.end_ids) else run.marker
    yield from writer.inject(closing + run.answer_prefix, "answer_prefix")


def _think_once(run: Run, cursor: Cursor, thinking: Thinking, is_last: bool) -> Generator[None, None, bool]:
    """Write until the model tries to stop, or return False if the limit came first."""
    writer, vocabulary, marker = run.writer, run.model.vocabulary, (thinking.end or "").encode()
    stops = [*vocabulary.end_ids, *([] if run.special_marker is None else [run.special_marker])]
    whole_markers = vocabulary.containing(marker) if marker and thinking.min_tokens else []
    while len(writer.steps) < run.room.thinking:
        too_soon = is_last and len(writer.steps) < thinking.min_tokens
        masked = stops + whole_markers + _completing(marker, cursor.written, vocabulary) if too_soon else []
        narrowings = [_without(masked, vocabulary, thinking.min_tokens)] if masked else []
        menu = writer.weigh(cursor, narrowings, list, extra=run.special_marker)
        token, cause = writer.pick(menu)
        if token in stops:
            writer.held_back = 0
            return True
        writer.commit(menu, token, cause)
        if marker and marker in cursor.written:
            if not is_last:
                yield from _take_back_marker(run, cursor, marker)
            writer.held_back = 0
            return True
        writer.held_back = 0 if is_last else _steps_covering(run, _overlap(cursor.written, marker))
        yield
    writer.held_back = 0
    return False


def _take_back_marker(run: Run, cursor: Cursor, marker: bytes) -> Iterator[None]:
    """Remove the tokens that spelled the marker. Text before it in the first of them is written again."""
    writer, start = run.writer, cursor.written.index(marker)
    removed = b""
    while len(cursor.written) - len(removed) > start:
        removed = writer.take_back() + removed
    kept = removed[: start - (len(cursor.written) - len(removed))]
    cursor.written, writer.held_back = cursor.written[:start], 0
    yield from writer.inject(run.model.vocabulary.spell(kept), "respelled")


def _overlap(written: bytes, marker: bytes) -> int:
    """How many of the last bytes could be the start of the marker."""
    return next((n for n in range(len(marker) - 1, 0, -1) if written.endswith(marker[:n])), 0)


def _steps_covering(run: Run, byte_count: int) -> int:
    count = 0
    while byte_count > 0:
        count += 1
        byte_count -= len(run.model.vocabulary.tokens[run.writer.steps[-count].token_id])
    return count


def _completing(marker: bytes, written: bytes, vocabulary: Vocabulary) -> list[int]:
    """The tokens that would finish a marker that the text has begun."""
    begun = [split for split in range(1, len(marker)) if written.endswith(marker[:split])]
    return [token for split in begun for token in vocabulary.starting_with(marker[split:])]


def _without(tokens: list[int], vocabulary: Vocabulary, min_tokens: int) -> Narrowing:
    mask = np.ones(len(vocabulary), dtype=bool)
    mask[tokens] = False
    return Narrowing(mask, f"the thinking may not end before {min_tokens:,} tokens")
