"""A few loaded models, shared by everyone on the page. Loading happens in the background."""

import gc
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from playground.errors import PlaygroundError
from playground.limits import current_limits
from playground.models.loading import load
from playground.models.protocol import Model


@dataclass(eq=False)
class LoadingModel:
    """A model on its way. Once `done` is set it holds the model, or else `status` says why not."""

    status: str = "Waiting for another model to load"
    model: Model | None = None
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def failed(self) -> bool:
        return self.done.is_set() and self.model is None


class ModelCache:
    def __init__(self, loader: Callable[..., Model] = load) -> None:
        self._loader = loader
        self._entries: dict[tuple[str, str], LoadingModel] = {}
        self._lock, self._one_load_at_a_time = threading.Lock(), threading.Lock()

    def request(self, name: str, dtype: str = "float32", *, retry: bool = True) -> LoadingModel:
        """The model, perhaps still on its way. Loading starts if it hasn't, or if it failed and `retry` is set."""
        with self._lock:
            entry = self._entries.pop((name, dtype), None)
            if entry is None or (retry and entry.failed):
                entry = LoadingModel()
                threading.Thread(target=self._load, args=(entry, name, dtype), daemon=True).start()
            self._entries[name, dtype] = entry
            return entry

    def loaded(self, name: str, dtype: str) -> Model | None:
        """The model if it is in memory. Nothing is loaded."""
        return entry.model if (entry := self._entries.get((name, dtype))) else None

    def _load(self, entry: LoadingModel, name: str, dtype: str) -> None:
        def report(status: str) -> None:
            entry.status = status

        with self._one_load_at_a_time:
            report("Starting")
            try:
                entry.model = self._loader(name, dtype=dtype, progress=report)
                report(str(entry.model.info))
            except PlaygroundError as error:
                report(str(error))
            except Exception:  # someone is waiting on this model, so it must end whatever happened
                logging.getLogger(__name__).exception("Loading %s failed", name)
                report(f"{name} could not be loaded. The server's log has the details.")
            self._evict(keep=entry)
            entry.done.set()
            gc.collect()

    def _evict(self, keep: LoadingModel) -> None:
        """Drop the least recently used. A run that is using one holds on to it until it ends."""
        with self._lock:
            others = {key: entry for key, entry in self._entries.items() if entry is not keep}
            loaded = [key for key, entry in others.items() if entry.model is not None]
            failed = [key for key, entry in others.items() if entry.failed]
            surplus = len(loaded) + (keep.model is not None) - current_limits().models
            for key in loaded[: max(0, surplus)] + failed[:-20]:
                del self._entries[key]
