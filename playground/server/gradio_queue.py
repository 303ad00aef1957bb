"""The two things that the server needs of Gradio's queue, and that Gradio has no public way to give."""

from collections.abc import Callable
from typing import Any

import gradio as gr
from gradio.context import LocalContext

_MOST_BYTES = 200_000_000
# Each counts for at least this much, so there are 2,000 at most, as in Gradio.
_LEAST_BYTES = 100_000
_BYTES_PER_CHARACTER = 2


def hang_up_check() -> Callable[[], bool]:
    """Gives a function that says whether the client of the event now being served has hung up."""
    page, event_id = LocalContext.blocks.get(None), LocalContext.event_id.get(None)
    event = page._queue.event_ids_to_events.get(event_id) if page and event_id else None
    return lambda: event is not None and not event.alive


def bound_mailboxes(page: gr.Blocks) -> None:
    queue: Any = page._queue
    queue.pending_messages_per_session = _Mailboxes(queue)


class _Mailboxes(dict[str, Any]):
    """The messages that wait for each session. Every plain HTTP call is a session of its own.

    Gradio's own table drops the oldest of 2,000 even in the middle of its run, counts a long result that nobody fetched
    as one like any other, and keeps every session's event ids for ever.
    """

    def __init__(self, queue: Any) -> None:
        self._queue = queue
        self._sizes: dict[tuple[str, int], int] = {}  # by the session and its count of messages

    def __setitem__(self, session: str, mailbox: Any) -> None:
        """Make room among the sessions that have no work under way: first those with nothing to fetch."""
        working = {event.session_hash for event in self._queue.event_ids_to_events.values()}
        unfetched = self._queue.pending_event_ids_session
        idle = [(old, box.qsize()) for old, box in self.items() if old not in working]
        self._sizes = {key: self._sizes.get(key) or _size(self[key[0]]) for key in idle}
        total = sum(self._sizes.values())
        for key in sorted(idle, key=lambda key: bool(unfetched.get(key[0]))):
            if total < _MOST_BYTES:
                break
            total -= self._sizes[key]
            del self[key[0]]
        for old in unfetched.keys() - self.keys() - working:
            del unfetched[old]
        super().__setitem__(session, mailbox)


def _size(mailbox: object) -> int:
    """About how much memory it takes, going by its `repr`, which lists the messages. One alone never fills the room."""
    return min(_MOST_BYTES // 2, max(_LEAST_BYTES, _BYTES_PER_CHARACTER * len(repr(mailbox))))
