"""Feed many sequences from one model. They join the batch as there is room, and leave it as they end."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice

from playground.decoding.driver import Driver
from playground.decoding.plan import Plan
from playground.decoding.record import trace_of
from playground.decoding.sequence import Sequence
from playground.decoding.settings import Settings
from playground.errors import PlaygroundError
from playground.models.protocol import Batching, Context, Logits, Model, Request, shared_length
from playground.results.trace import Trace

# Beyond this a pass is no cheaper for each token.
_MOST_SEQUENCES = 32
# How many results may wait for an earlier one.
_MOST_AHEAD = 256


@dataclass
class _Run:
    """`needed` is what it asks of the next pass. It has a `result` once it is over."""

    driver: Driver
    needed: tuple[Context, Request] | None = None
    result: Trace | PlaygroundError | None = None

    def advance(self, logits: Logits | None = None) -> None:
        """Take these logits, or get its own, and go on as far as the draft reaches."""
        driver, started = self.driver, time.perf_counter()
        try:
            if self.needed:
                try:
                    context, asked = self.needed
                    driver.sequence.take(driver.received(asked, asked.logits(context) if logits is None else logits))
                except PlaygroundError as error:
                    driver.sequence.fail(error)
            driver.seconds += time.perf_counter() - started
            self.needed = None
            while (request := driver.next_request()) and not self.needed:
                if not (needed := driver.pass_for(request)):
                    driver.feed()
                self.needed = needed
            if not self.needed:
                self.result = trace_of(driver.sequence, seconds=driver.seconds)
        except PlaygroundError as error:
            self.result = error


def generate_all(
    model: Model, runs: Iterable[Settings | PlaygroundError], context: Context | None = None
) -> Iterator[Trace | PlaygroundError]:
    """Each run's trace or error, in order. An error given in place of settings is passed on.

    Every sequence starts from a fork of `context`. A trace's `seconds` are its own share of the passes.
    """
    plans = (_plan(model, settings) for settings in runs)
    first = list(islice(plans, most := _MOST_SEQUENCES if isinstance(model, Batching) else 1))
    room = model.batch_tokens if isinstance(model, Batching) else 0  # a longer sequence runs alone
    context = context or model.context()
    _read_opening(context, [plan.prompt_tokens for plan in first if isinstance(plan, Plan)])
    waiting = enumerate(chain(first, plans))
    following, running, results = next(waiting, None), dict[int, _Run](), dict[int, Trace | PlaygroundError]()
    due = 0
    while following or running:
        while following and len(running) < most and following[0] < due + _MOST_AHEAD:
            number, plan = following
            if isinstance(plan, PlaygroundError):
                results[number] = plan
            elif running and plan.length + sum(r.driver.sequence.plan.length for r in running.values()) > room:
                break
            else:
                running[number] = _Run(Driver(Sequence(plan), context.fork()))
                running[number].advance()
            following = next(waiting, None)
        _feed(model, [run for run in running.values() if not run.result])
        results |= {number: run.result for number, run in running.items() if run.result}
        running = {number: run for number, run in running.items() if not run.result}
        while due in results:
            yield results.pop(due)
            due += 1


def _plan(model: Model, settings: Settings | PlaygroundError) -> Plan | PlaygroundError:
    try:
        return settings if isinstance(settings, PlaygroundError) else Plan(model, settings)
    except PlaygroundError as error:
        return error


def _read_opening(context: Context, prompts: list[list[int]]) -> None:
    """What the prompts have in common is fed once."""
    if len(prompts) > 1 and (opening := reduce(lambda a, b: a[: shared_length(a, b)], prompts)):
        with contextlib.suppress(PlaygroundError):  # each sequence will meet it again
            context.logits(opening)


def _feed(model: Model, runs: list[_Run]) -> None:
    """If the shared pass fails, each run gets its own logits, so that only the one at fault fails."""
    answers: list[Logits | None] = [None] * len(runs)
    if isinstance(model, Batching):
        started = time.perf_counter()
        with contextlib.suppress(PlaygroundError):
            answers[:] = model.batch_logits([run.needed for run in runs if run.needed])
        share = (time.perf_counter() - started) / max(1, len(runs))
        for run in runs:
            run.driver.seconds += share
    for run, logits in zip(runs, answers, strict=True):
        run.advance(logits)
