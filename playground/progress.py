"""Progress for the library's long jobs."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 3


def counting(items: Iterable[Item], total: int, unit: str, progress: bool | Callable[[int], None]) -> Iterator[Item]:
    """The items. True draws a bar on standard error once some seconds have passed; a function is told the count."""
    from tqdm import tqdm

    is_hidden = callable(progress) or not progress
    for done, item in enumerate(tqdm(items, total=total, unit=unit, delay=_QUIET_SECONDS, disable=is_hidden), start=1):
        if callable(progress):
            progress(done)
        yield item
