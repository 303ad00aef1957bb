"""The two things that the server needs of Gradio's queue, and that Gradio has no public way to give."""

import math
from collections.abc import Callable
from typing import Any

import gradio as gr
from gradio.context import LocalContext

_MOST_IDLE = 2_000  # as in Gradio
_MOST_PUBLIC_BYTES = 200_000_000
_BYTES_PER_CHARACTER = 2


def hang_up_check() -> Callable[[], bool]:
    """Gives a function that says whether the client of the event now being served has hung up."""
    page, event_id = LocalContext.blocks.get(None), LocalContext.event_id.get(None)
    event = page._queue.event_ids_to_events.get(event_id) if page and event_id else None
    return lambda: event is not None and not event.alive


def bound_mailboxes(page: gr.Blocks, is_public: bool) -> None:
    queue: Any = page._queue
    queue.pending_messages_per_session = _Mailboxes(queue, _MOST_PUBLIC_BYTES if is_public else math.inf)


class _Mailboxes(dict[str, Any]):
    """The messages that wait for each session. Every plain HTTP call is a session of its own.

    Gradio's own table drops the oldest of 2,000 even in the middle of its run, counts a long result that nobody fetched
    as one like any other, and keeps every session's event ids for ever.
    """

    def __init__(self, queue: Any, most_bytes: float) -> None:
        self._queue, self._most_bytes = queue, most_bytes
        self._sizes: dict[tuple[str, int], int] = {}  # by session and count of messages, the longest idle first

    def __setitem__(self, session: str, mailbox: Any) -> None:
        """Make room among the sessions that have no work under way, and first among those with nothing to fetch."""
        working = {event.session_hash for event in self._queue.event_ids_to_events.values()}
        unfetched = self._queue.pending_event_ids_session
        idle = dict.fromkeys((old, box.qsize()) for old, box in self.items() if old not in working)
        self._sizes = {key: size for key, size in self._sizes.items() if key in idle}
        self._sizes |= {key: _size(self[key[0]]) for key in idle if key not in self._sizes}
        total = sum(self._sizes.values())
        for key in sorted(self._sizes, key=lambda key: bool(unfetched.get(key[0]))):
            if len(self._sizes) <= _MOST_IDLE and total <= self._most_bytes:
                break
            total -= self._sizes.pop(key)
            del self[key[0]]
        for old in unfetched.keys() - self.keys() - working:
            del unfetched[old]
        super().__setitem__(session, mailbox)


def _size(mailbox: object) -> int:
    """About how much memory it takes, going by its `repr`, which lists the messages."""
    return _BYTES_PER_CHARACTER * len(repr(mailbox))
