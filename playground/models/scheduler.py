"""Decide whose tokens go in the next forward pass.

Passes take turns, since two at once on a small machine take ten times as long as one. The order is weighted fair
queueing: each request has a tag, which grows with the work done for it, and the lowest tag leads the next pass. A
client's requests split one share, so with four of them each tag grows four times as fast. Requests that are nearly due
join the leader's pass if their model can batch.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from playground.callers import POLL_SECONDS, Caller, check_cancelled, current_caller

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in tokens. Reading the weights costs a pass as much as this many.
_PASS_TOKENS = 8
# A request goes first for this much work, so that a short one is done before it has to take turns. In a crowd it
# is less, or a stream of newcomers would starve the rest.
_HEAD_START = 128
# After that, this is all that it can save up by waiting.
_MOST_SAVED = 32
# After a pass, its callers sample and come back. Starting the next without them would put them behind a whole chunk.
_RETURN_SECONDS = 0.025


class Cost(NamedTuple):
    """What a pass of one model costs. On a shared server a pass is short, so that nobody waits long for the next."""

    parameters: int
    is_on_cpu: bool = True
    attention_tokens: float = 4_000  # attending to this many costs a token as much as the weights do

    @property
    def chunk(self) -> int:
        """The most work in one pass."""
        if not self.is_on_cpu:
            return 1_024
        return 32 if current_caller() else 192

    def of(self, tokens: int, seen: int) -> float:
        """The work of feeding this many tokens after `seen` others."""
        return tokens * (1 + (seen + tokens / 2) / self.attention_tokens)

    def fitting(self, work: float, seen: int) -> int:
        """About how many tokens after `seen` others cost this much."""
        return max(1, round(work / self.of(1, seen)))


@dataclass(eq=False)
class _Turn:
    """One request's wait for a pass. `result` is wrapped in a tuple, since a result may itself be None."""

    caller: Caller
    run: Callable[[list[Any]], list[Any]]
    item: Any
    work: float
    cost: Cost
    chunk: int
    is_running: bool = False
    is_alone: bool = False  # after a shared pass has failed
    result: tuple[Any] | None = None


class Scheduler:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._turns: list[_Turn] = []
        self._tags = WeakKeyDictionary[Caller, float]()
        self._work_done = WeakKeyDictionary[Caller, float]()
        self._expected = WeakKeyDictionary[Caller, float]()  # by when each is due back
        self._clock = 0.0  # the tag that everyone would have under perfect sharing
        self._own = threading.local()
        self._thread: ThreadPoolExecutor | None = None

    def keep_to_one_thread(self) -> None:
        """For a server, whose requests come on many threads.

        Each thread that runs a pass keeps a team of OpenMP threads. Once the teams outnumber the cores, GNU OpenMP
        lets them sleep between products, and waking them slows every pass.
        """
        self._thread = self._thread or ThreadPoolExecutor(1, "forward-passes")

    def run(self, one_pass: Callable[[], Result], work: float, cost: Cost) -> Result:
        """Wait for a turn, and run a pass that nothing can join."""
        return self.run_batched(lambda _: [one_pass()], None, work, cost)

    def run_batched(self, run: Callable[[list[Item]], list[Result]], item: Item, work: float, cost: Cost) -> Result:
        """`run([item])[0]`, perhaps with the items of others who wait with the same `run`, which may be repeated."""
        caller = self._caller()
        turn = _Turn(caller, run, item, work, cost, cost.chunk)
        with self._changed:
            others = {waiting.caller.client for waiting in self._turns}
            head_start_left = max(0, _HEAD_START - self._work_done.setdefault(caller, 0))
            lead = _MOST_SAVED + head_start_left / max(1, len(others))
            lowest_tag = self._clock - lead * cost.parameters
            self._tags[caller] = max(self._tags.get(caller, lowest_tag), lowest_tag)
            self._expected.pop(caller, None)
            self._turns.append(turn)
            self._changed.notify_all()
        try:
            while batch := self._wait(turn):
                self._lead(batch)
        finally:
            with self._changed:
                self._turns.remove(turn)
                self._changed.notify_all()
        return cast(tuple[Result], turn.result)[0]

    def has_others(self) -> bool:
        """Whether another request is waiting for a pass, or is due back for one."""
        caller = self._caller()
        with self._changed:
            return bool(self._turns) or any(other is not caller for other in self._still_expected())

    def _caller(self) -> Caller:
        """Outside a server, each thread counts as a client of its own."""
        if caller := current_caller():
            return caller
        if not hasattr(self._own, "caller"):
            self._own.caller = Caller(object())
        return cast(Caller, self._own.caller)

    def _wait(self, turn: _Turn) -> list[_Turn]:
        """The batch that this turn is to lead, or nothing once it has its result."""
        with self._changed:
            while not turn.result:
                if turn.is_running:  # in a pass that another leads
                    self._changed.wait(POLL_SECONDS)
                    continue
                check_cancelled()
                unfinished = [other for other in self._turns if not other.result]
                due = sorted(unfinished, key=lambda other: self._tags[other.caller])
                if due[0] is not turn or any(other.is_running for other in self._turns):
                    self._changed.wait(POLL_SECONDS)
                    continue

                # This turn leads. The others are nearly due if their tags are below its own after a pass alone.
                callers = {other.caller for other in due} | set(self._still_expected())
                requests = Counter(caller.client for caller in callers)
                cost_alone = (_PASS_TOKENS + turn.work) * turn.cost.parameters
                horizon = self._tags[turn.caller] + cost_alone * requests[turn.caller.client]
                awaited = [caller for caller in self._still_expected() if self._tags[caller] <= horizon]
                if not awaited:
                    return self._start([other for other in due if self._tags[other.caller] <= horizon], requests)
                self._changed.wait(max(self._expected[caller] for caller in awaited) - time.monotonic())
        return []

    def _still_expected(self) -> list[Caller]:
        return [caller for caller, due in self._expected.items() if due > time.monotonic()]

    def _start(self, due: list[_Turn], requests: Counter[Any]) -> list[_Turn]:
        """Fill the first one's pass, and charge each for its part of it."""
        leader, *others = due
        batch = [leader]
        work = leader.work
        for turn in others:
            may_join = turn.run == leader.run and not turn.is_alone and not leader.is_alone
            if may_join and work + turn.work <= leader.chunk:
                batch.append(turn)
                work += turn.work
        total = (_PASS_TOKENS + work) * leader.cost.parameters
        self._clock = max(self._clock + total / len(requests), self._tags[leader.caller])
        for turn in batch:
            self._tags[turn.caller] += total * turn.work / work * requests[turn.caller.client]
            self._work_done[turn.caller] += _PASS_TOKENS + turn.work
            turn.is_running = True
        return batch

    def _lead(self, batch: list[_Turn]) -> None:
        """If a shared pass fails, each tries again alone, so that only the one at fault gets the error."""
        try:
            results = self._execute(batch[0].run, [turn.item for turn in batch])
            for turn, result in zip(batch, results, strict=True):
                turn.result = (result,)
        except Exception:
            if len(batch) == 1:
                raise
        finally:
            with self._changed:
                for turn in batch:
                    turn.is_running = False
                    turn.is_alone = True
                    if turn.result:
                        self._expected[turn.caller] = time.monotonic() + _RETURN_SECONDS
                self._changed.notify_all()

    def _execute(self, run: Callable[[list[Any]], list[Any]], items: list[Any]) -> list[Any]:
        """The main thread always does its own work, so that a notebook's settings and interrupts still reach it."""
        if self._thread is None or threading.current_thread() is threading.main_thread():
            return run(items)
        return self._thread.submit(run, items).result()


SCHEDULER = Scheduler()
