"""Tell the server's clients apart, notice when one has gone, and bound what one can have under way."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from gradio.context import LocalContext

from playground.callers import Caller, Slots
from playground.errors import PlaygroundError
from playground.limits import current_limits
from playground.server.gradio_queue import hang_up_check

Item = TypeVar("Item")

# A KV cache takes up to 0.8 MB a token on the listed models, so few long ones are held at once.
_LONG_TOKENS = 1_024


def request_caller(client: str | None = None, wants_stop: Callable[[], bool] = lambda: False) -> Caller:
    """The caller of the request that Gradio is serving.

    A client is a session of the page or of `gradio_client`. A plain HTTP call has none, so it goes by a header or else
    by its address.
    """
    request, event_id, has_hung_up = LocalContext.request.get(None), LocalContext.event_id.get(None), hang_up_check()
    if not client and request:
        # A script's question comes as a bare request, with the session only in its body.
        session = getattr(request, "session_hash", None) or vars(request).get("_json", {}).get("session_hash")
        address = getattr(request.client, "host", None)
        # Gradio gives a call that has no session the id of its event.
        client = request.headers.get("x-playground-client") or (address if session in (None, event_id) else session)
    return Caller(str(client)[:64], lambda: wants_stop() or has_hung_up())


def served_for(caller: Caller, items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """Each item is made on the caller's behalf, on whichever thread asks for it."""
    with closing(items):
        while True:
            with caller.served():
                try:
                    item = next(items)
                except StopIteration:
                    return
            yield item


class Admission:
    """Work that has a slot shares the passes. The rest waits, and takes no memory meanwhile."""

    def __init__(self) -> None:
        self.short, self.long = Slots(48, per_client=16), Slots(3, per_client=1)
        self.tables, self.questions = Slots(4, per_client=1), Slots(4, per_client=2)
        self._open, self._lock = Counter[Hashable](), threading.Lock()

    def for_tokens(self, count: int) -> Slots:
        return self.long if count > _LONG_TOKENS else self.short

    @contextmanager
    def counted(self, caller: Caller) -> Iterator[None]:
        """A waiting request holds a thread, so one client may have only half of them."""
        most, one = (current_limits().queue + 1) // 2, Counter([caller.client])
        with self._lock:
            if self._open[caller.client] >= most:
                raise PlaygroundError(f"You have {most:,} requests under way. Send more when some have been answered.")
            self._open += one
        try:
            yield
        finally:
            with self._lock:
                self._open -= one
