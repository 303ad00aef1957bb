"""`generate` and `stream`: run a model under a constraint and record every step."""

import time
from collections.abc import Iterator
from typing import Any

from playground.constraints.constraint import as_constraint
from playground.decoding.rounds import decode
from playground.decoding.run import Run
from playground.decoding.settings import DEFAULT_MAX_TOKENS, Continuation, Settings, Thinking
from playground.models.protocol import Model
from playground.results.trace import Step, Trace


class Stream(Iterator[Step]):
    """The steps of a run, computed as they are asked for. Stop whenever you like: `trace` holds the run so far."""

    def __init__(self, run: Run) -> None:
        self._run, self._ticks = run, decode(run)
        self._shown, self._seconds = 0, 0.0

    def __next__(self) -> Step:
        writer, started = self._run.writer, time.perf_counter()
        try:
            while self._shown >= len(writer.steps) - writer.held_back:
                next(self._ticks)
        except StopIteration:
            if self._shown >= len(writer.steps):
                raise
        finally:
            self._seconds += time.perf_counter() - started
        self._shown += 1
        return writer.steps[self._shown - 1]

    @property
    def trace(self) -> Trace:
        """Its `finish_reason` is "cancelled" until the stream has been read to the end."""
        return self._run.trace(self._shown, self._seconds)

    def finish(self) -> Trace:
        """Run to the end."""
        for _ in self:
            pass
        return self.trace


def stream(
    model: Model,
    prompt: Any,
    constraint: Any = None,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temperature: float = 0,
    top_p: float = 1,
    seed: int | None = None,
    chat: bool | None = None,
    prefix: str = "",
    continuation: Continuation | None = None,
    thinking: Thinking | None = None,
    finish_in_budget: bool = False,
) -> Stream:
    """Like `generate`, one step at a time. Bad arguments are refused at once, before the first step."""
    sampling = (max_tokens, temperature, top_p, seed)
    settings = Settings(
        prompt, as_constraint(constraint), *sampling, chat, prefix, continuation, thinking, finish_in_budget
    )
    return Stream(Run(model, settings))


def generate(
    model: Model,
    prompt: Any,
    constraint: Any = None,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temperature: float = 0,
    top_p: float = 1,
    seed: int | None = None,
    chat: bool | None = None,
    prefix: str = "",
    continuation: Continuation | None = None,
    thinking: Thinking | None = None,
    finish_in_budget: bool = False,
) -> Trace:
    """Generate under a constraint, or freely under None.

    `prompt` is a string or a list of chat messages, and `chat=None` applies the model's template if it has one.
    `prefix` is text that the answer starts with, outside the constraint. `max_tokens` covers all rounds and their
    injections, but not the thinking. `finish_in_budget` masks tokens after which the text could not end in time.
    """
    sampling = (max_tokens, temperature, top_p, seed)
    return stream(model, prompt, constraint, *sampling, chat, prefix, continuation, thinking, finish_in_budget).finish()
