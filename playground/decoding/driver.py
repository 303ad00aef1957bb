"""Feed one sequence from a model. This is the only part of decoding that runs a forward pass."""

import time
from collections.abc import Iterator

from playground.decoding.plan import Plan
from playground.decoding.record import trace_of
from playground.decoding.sequence import Sequence
from playground.decoding.settings import Settings
from playground.decoding.stacks import StepStacks
from playground.errors import PlaygroundError
from playground.models.protocol import Context, Logits, Model, Request
from playground.results.trace import Step, Trace

_LONGEST_DRAFT = 64


class Driver:
    """A pass also takes the sequence's draft. Each position is still masked and sampled; a right guess only means
    that its logits are there already."""

    def __init__(self, sequence: Sequence, context: Context) -> None:
        self.sequence, self.context, self.seconds = sequence, context, 0.0
        self._fed: list[int] = []
        self._rows: dict[int, Logits] = {}  # by how many of the tokens fed they follow

    def feed(self) -> bool:
        """Meet one request. False once the run is over."""
        started = time.perf_counter()
        if request := self.sequence.next_request():
            try:
                self.sequence.take(self.logits(request))
            except PlaygroundError as error:
                self.sequence.fail(error)
        else:
            self.context.share()
        self.seconds += time.perf_counter() - started
        return bool(request)

    def logits(self, request: Request) -> Logits:
        if request.tree:
            return request.logits(self.context.fork())
        tokens, length = request.tokens, len(request.tokens)
        if length not in self._rows or self._fed[:length] != tokens:
            most = min(_LONGEST_DRAFT, self.sequence.plan.model.context_length - length)
            draft = self.sequence.draft()[:most] if self.context.can_rewind else []
            rows = self.context.logits(tokens + draft, len(draft) + 1)
            self._fed, self._rows = tokens + draft, dict(enumerate(rows, start=length))
        return self._rows[length][None]


class Stream(Iterator[Step]):
    """The steps of a run, computed as they are asked for. Stop whenever you like: `trace` holds the run so far."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._sequence, self._shown = driver, driver.sequence, 0
        self._stacks = StepStacks(driver.sequence.plan.constraints)

    @classmethod
    def start(cls, model: Model, settings: Settings, context: Context | None = None) -> "Stream":
        return cls(Driver(Sequence(Plan(model, settings)), context or model.context()))

    def __next__(self) -> Step:
        while self._shown >= len(self._sequence.steps) - self._sequence.round.held_back:
            if not self._driver.feed():
                raise StopIteration
        self._shown += 1
        return self._stacks.streamed(self._sequence.steps[self._shown - 1])

    @property
    def trace(self) -> Trace:
        """Its `finish_reason` is "cancelled" until the stream has been read to the end."""
        return trace_of(self._sequence, self._shown, self._driver.seconds)

    def finish(self) -> Trace:
        """Run to the end."""
        while self._driver.feed():
            pass
        self._shown = len(self._sequence.steps)
        return self.trace
