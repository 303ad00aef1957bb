"""Feed a sequence from a model. `Driver.feed` is the one place that does so, and `Stream` hands out the steps."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from playground.decoding.plan import Plan
from playground.decoding.prompt_lookup import looked_up
from playground.decoding.record import trace_of
from playground.decoding.sequence import Sequence
from playground.decoding.settings import Settings
from playground.decoding.stacks import StepStacks
from playground.errors import PlaygroundError
from playground.models.protocol import Batching, Context, Logits, Model, Request
from playground.results.trace import Step, Trace

_LONGEST_DRAFT = 64


@dataclass
class ForwardPass:
    """What one sequence asks of the model. If a batch has run it along with others, it has its `logits` already."""

    context: Context
    request: Request
    logits: Logits | None = None


class Driver:
    """Gets the logits that a sequence asks for, in as few forward passes as it can.

    Each pass also takes the sequence's draft, a guess at its next tokens. Every position is still masked and sampled.
    A right guess only means that the logits of the next position are there already.
    """

    def __init__(self, sequence: Sequence, context: Context) -> None:
        self.sequence = sequence
        self.context = context
        self.seconds = 0.0
        self._fed_tokens: list[int] = []  # those of the last pass, with its draft
        self._logits_after: dict[int, Logits] = {}  # by how many of those tokens they follow

    def feed(self, prepared: ForwardPass | None = None) -> bool:
        """Meet one request of the sequence. False once the run is over. `prepared` comes from `next_pass`."""
        started = time.perf_counter()
        request = self._next_request()
        if request:
            try:
                self.sequence.take(self.logits(request, prepared))
            except PlaygroundError as error:
                self.sequence.fail(error)
        self.seconds += time.perf_counter() - started
        return request is not None

    def next_pass(self) -> ForwardPass | None:
        """Feed the sequence as far as the last draft reaches, and say which pass it needs. None once it is over."""
        while request := self._next_request():
            if not self._has_logits_for(request):
                return self._pass_for(request, may_look_up=False)  # a batch has no room to spare
            self.feed()
        return None

    def logits(self, request: Request, prepared: ForwardPass | None = None) -> Logits:
        """The logits that were requested: from the last pass if its draft was right, or else from a new one."""
        if self._has_logits_for(request):
            return self._logits_after[len(request.tokens)][np.newaxis]
        forward = self._pass_for(request, may_look_up=True) if prepared is None else prepared
        rows = forward.request.logits(forward.context) if forward.logits is None else forward.logits
        if request.tree:
            return rows
        self._fed_tokens = forward.request.tokens
        self._logits_after = dict(enumerate(rows, start=len(request.tokens)))
        return rows[:1]

    def _next_request(self) -> Request | None:
        request = self.sequence.next_request()
        if request is None:
            self.context.share()  # a later run may start with the same tokens
        return request

    def _has_logits_for(self, request: Request) -> bool:
        if request.tree:
            return False
        length = len(request.tokens)
        return length in self._logits_after and self._fed_tokens[:length] == request.tokens

    def _pass_for(self, request: Request, may_look_up: bool) -> ForwardPass:
        if request.tree:  # options are scored on a fork, so that the run's own KV cache stays as it is
            return ForwardPass(self.context.fork(), request)
        draft: list[int] = []
        if self.context.can_rewind:  # a wrong guess has to be taken out of the cache again
            room = self.sequence.state.plan.model.context_length - len(request.tokens)
            draft = self.sequence.draft()
            if may_look_up and not draft:
                draft = self._spare_guess()
            draft = draft[: min(_LONGEST_DRAFT, room)]
        return ForwardPass(self.context, Request(request.tokens + draft, last=len(draft) + 1))

    def _spare_guess(self) -> list[int]:
        """A guess that is often wrong, and so is made only where the pass has room for it at next to no cost."""
        state = self.sequence.state
        model = state.plan.model
        if not state.steps or not isinstance(model, Batching):
            return []
        spare = model.spare_tokens()
        return looked_up(state.tokens, spare) if spare else []


class Stream(Iterator[Step]):
    """The steps of a run, computed as they are asked for. Stop whenever you like: `trace` holds the run so far."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._state = driver.sequence.state
        self._stacks = StepStacks(self._state.plan.constraints)
        self._shown = 0  # how many steps have been handed out

    @classmethod
    def start(cls, model: Model, settings: Settings, context: Context | None = None) -> "Stream":
        sequence = Sequence(Plan(model, settings))
        if context is None:
            context = model.context()
        return cls(Driver(sequence, context))

    def __next__(self) -> Step:
        state = self._state
        while self._shown >= len(state.steps) - state.round.held_back:
            if not self._driver.feed():
                raise StopIteration
        step = state.steps[self._shown]
        self._shown += 1
        return self._stacks.streamed(step)

    @property
    def trace(self) -> Trace:
        """Its `finish_reason` is "cancelled" until the stream has been read to the end."""
        return trace_of(self._state, self._shown, self._driver.seconds)

    def finish(self) -> Trace:
        """Run to the end."""
        while self._driver.feed():
            pass
        self._shown = len(self._state.steps)
        return self.trace
