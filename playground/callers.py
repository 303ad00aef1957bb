"""Who the running code works for, on a shared server. The library on its own has no caller."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

POLL_SECONDS = 0.1
"""How often waiting work looks whether its caller has gone."""


class Cancelled(Exception):
    """The caller has pressed Stop or hung up. It is no PlaygroundError, so it is never recorded as a result."""


@dataclass(eq=False)
class Caller:
    """One request. Those of one `client` split one share of the server between them."""

    client: Hashable
    is_gone: Callable[[], bool] = lambda: False

    @contextmanager
    def served(self) -> Iterator[None]:
        """Never yield inside this: a generator may go on in another thread."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Caller | None] = ContextVar("caller", default=None)


def current_caller() -> Caller | None:
    return _current.get()


def check_cancelled() -> None:
    if (caller := _current.get()) and caller.is_gone():
        raise Cancelled


class Slots:
    """A semaphore that no one client can exhaust. A free slot goes to the waiting client that holds the fewest."""

    def __init__(self, total: int, per_client: int) -> None:
        self._total, self._per_client = total, per_client
        self._held = Counter[Hashable]()
        self._waiting: list[Caller] = []
        self._changed = threading.Condition()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self.queued() as wait:
            while wait():
                pass
            yield

    @contextmanager
    def queued(self) -> Iterator[Callable[[], int]]:
        """Gives a function that waits a moment, and returns the place in the queue from 1, or 0 with a slot taken."""
        caller = current_caller()
        place = Caller(caller.client if caller else object())

        def wait() -> int:
            with self._changed:
                if self._changed.wait_for(lambda: self._next() is place, POLL_SECONDS):
                    self._waiting.remove(place)
                    self._held[place.client] += 1
                    self._changed.notify_all()
                    return 0
                number = self._in_order().index(place) + 1
            check_cancelled()
            return number

        with self._changed:
            self._waiting.append(place)
        try:
            yield wait
        finally:
            with self._changed:
                if place in self._waiting:
                    self._waiting.remove(place)
                else:
                    self._held -= Counter([place.client])
                self._changed.notify_all()

    def _in_order(self) -> list[Caller]:
        return sorted(self._waiting, key=lambda place: self._held[place.client])

    def _next(self) -> Caller | None:
        first = self._in_order()[0]
        has_room = self._held.total() < self._total and self._held[first.client] < self._per_client
        return first if has_room else None
