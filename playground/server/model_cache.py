"""A few loaded models, shared by everyone on the page. Each loads in the background, for as long as someone waits."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from playground.callers import Caller, Cancelled
from playground.errors import PlaygroundError
from playground.limits import current_limits
from playground.models.loading import load
from playground.models.protocol import Model

Key = tuple[str, str]

# Long enough for a reload of the page.
_ABANDONED_SECONDS = 5
_KEPT_FAILURES = 20


@dataclass(eq=False)
class LoadingModel:
    """A model on its way. Once `done` is set it holds the model, or else `status` says why not."""

    status: str = "Starting"
    model: Model | None = None
    done: threading.Event = field(default_factory=threading.Event)
    waiters: int = 0
    last_wanted: float = field(default_factory=time.monotonic)

    @property
    def failed(self) -> bool:
        return self.done.is_set() and self.model is None


class ModelCache:
    def __init__(self, loader: Callable[..., Model] = load) -> None:
        self._loader, self._lock = loader, threading.Lock()
        self._entries: dict[Key, LoadingModel] = {}  # the least recently used first
        self._evicted = WeakValueDictionary[Key, Model]()  # a run that is using one holds on to it until it ends
        self._pinned: Key | None = None

    def pin(self, name: str) -> None:
        """This model is never evicted, and its loading is never given up."""
        self._pinned = (name, "float32")

    @contextmanager
    def wanted(self, name: str, dtype: str = "float32") -> Iterator[LoadingModel]:
        """The model, perhaps still on its way. Loading starts if it hasn't, or if it failed."""
        with self._lock:
            entry = self._entries.pop(key := (name, dtype), None)
            if entry is None or entry.failed:
                threading.Thread(target=self._load, args=(key, entry := LoadingModel()), daemon=True).start()
            self._entries[key] = entry
            entry.waiters += 1
        try:
            yield entry
        finally:
            with self._lock:
                entry.waiters, entry.last_wanted = entry.waiters - 1, time.monotonic()

    def preload(self, name: str) -> None:
        """Load it although nobody waits yet."""
        with self.wanted(name) as entry:
            entry.waiters += 1

    def entry(self, name: str, dtype: str) -> LoadingModel | None:
        """Nothing is loaded by asking."""
        with self._lock:
            return self._entries.get((name, dtype))

    def _load(self, key: Key, entry: LoadingModel) -> None:
        def report(status: str) -> None:
            entry.status = status

        try:
            with Caller("loading", lambda: self._is_abandoned(key, entry)).served():
                entry.model = self._evicted.get(key) or self._loader(key[0], dtype=key[1], progress=report)
            report(str(entry.model.info))
        except (PlaygroundError, Cancelled) as error:
            report(str(error))
        except Exception:  # someone is waiting on this model, so it must end whatever happened
            logging.getLogger(__name__).exception("Loading %s failed", key[0])
            report(f"{key[0]} could not be loaded. The server's log has the details.")
        self._evict(keep=entry)
        entry.done.set()
        gc.collect()

    def _is_abandoned(self, key: Key, entry: LoadingModel) -> bool:
        """Once it is, the entry is dropped, so that whoever wants the model next starts afresh."""
        with self._lock:
            is_wanted = (
                entry.waiters or key == self._pinned or time.monotonic() < entry.last_wanted + _ABANDONED_SECONDS
            )
            if not is_wanted and self._entries.get(key) is entry:
                del self._entries[key]
            return self._entries.get(key) is not entry

    def _evict(self, keep: LoadingModel) -> None:
        with self._lock:
            loaded = {key: entry.model for key, entry in self._entries.items() if entry.model is not None}
            spare = [key for key in loaded if key != self._pinned and self._entries[key] is not keep]
            for key in spare[: max(0, len(loaded) - current_limits().models)]:
                self._evicted[key] = loaded[key]
                del self._entries[key]
            for key in [key for key, entry in self._entries.items() if entry.failed][:-_KEPT_FAILURES]:
                del self._entries[key]
