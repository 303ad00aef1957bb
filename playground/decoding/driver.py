"""Feed one sequence from a model. Only this and batching.py run a forward pass."""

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
        if request := self.next_request():
            try:
                self.sequence.take(self.logits(request))
            except PlaygroundError as error:
                self.sequence.fail(error)
        self.seconds += time.perf_counter() - started
        return bool(request)

    def next_request(self) -> Request | None:
        if not (request := self.sequence.next_request()):
            self.context.share()
        return request

    def logits(self, request: Request) -> Logits:
        if needed := self.pass_for(request):
            return self.received(needed[1], needed[1].logits(needed[0]))
        return self._rows[len(request.tokens)][None]

    def pass_for(self, request: Request) -> tuple[Context, Request] | None:
        """What to ask of the model, or None if the last draft has these logits already."""
        if request.tree:
            return self.context.fork(), request
        tokens, length = request.tokens, len(request.tokens)
        if length in self._rows and self._fed[:length] == tokens:
            return None
        most = min(_LONGEST_DRAFT, self.sequence.plan.model.context_length - length)
        draft = self.sequence.draft()[:most] if self.context.can_rewind else []
        return self.context, Request(tokens + draft, last=len(draft) + 1)

    def received(self, asked: Request, rows: Logits) -> Logits:
        """Keep the draft's logits, and return those that the sequence requested."""
        if asked.tree:
            return rows
        self._fed, self._rows = asked.tokens, dict(enumerate(rows, start=len(asked.tokens) - asked.last + 1))
        return rows[:1]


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
