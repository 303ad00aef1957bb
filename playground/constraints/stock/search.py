"""Look for texts on which a stock engine and the constraint differ. This runs in a worker."""

import random
from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice, zip_longest

from playground.constraints.engines.engine import Engine
from playground.constraints.stock.matchers import Stock, Syntax, accepts, compiled

Accepts = Callable[[str], bool]

_MOST_PROBES, _MOST_CHARACTERS = 5_000, 200_000
_MOST_CONFIRMED = 40
_MOST_SHOWN = 6
_WALKS, _WALK_STEPS = 60, 2_500
_TRICKY = "a0 \n.-_Aé٣²\r\t\x1c\xa0🦜"


@dataclass(frozen=True)
class Subject(ABC):
    """What a kind hands over: the text for a stock engine, our own engine, and some texts that match."""

    syntax: Syntax
    text: str
    ours: Engine
    samples: tuple[str, ...]

    @abstractmethod
    def fault(self, text: str) -> str | None:
        """The independent check. None for a valid text, and else what is broken: a keyword, or just ""."""

    def probes(self) -> Iterator[str]:
        """A text through each edge of the machine, and then small changes at each place of the shortest texts."""
        machine = self.ours.automaton
        texts = sorted({*self.samples, *(machine.through_each_edge() if machine else ())}, key=_plainness)
        yield from texts
        changed = [near(text) for text in texts[:12] + texts[12 :: max(1, len(texts) // 12)]]
        yield from (text for row in zip_longest(*changed) for text in row if text is not None)

    def spellings(self, text: str) -> list[str]:
        """The ways to write a text that differ only by an engine's policy. It is lost only if they all are."""
        return [text]

    def is_in_doubt(self, text: str) -> bool:
        """Whether the independent check may itself depart from the standard on this text."""
        return False

    def shortened(self, text: str, still_differs: Accepts) -> str:
        return text

    def policies(self, accepted: Accepts) -> tuple[str, ...]:
        return ()


def near(text: str) -> Iterator[str]:
    places = range(len(text) + 1) if len(text) < 24 else [*range(12), *range(len(text) - 11, len(text) + 1)]
    for at in places:
        yield from (text[:at] + text[at + 1 :], text[: at + 1] + text[at:], text[:at])
    for character in _TRICKY:
        yield from (text[:at] + character + text[at + skip :] for at in places for skip in (1, 0))


def admits(engine: str, syntax: Syntax, source: str, text: str | None) -> bool:
    """With no text, it only compiles."""
    stock = compiled(engine, syntax, source)
    return text is not None and accepts(stock, text)


def differences(engine: str, subject: Subject) -> tuple[list[str], dict[str, str], tuple[str, ...]]:
    """The valid texts that it loses, the invalid ones that it admits with what each breaks, and its policies."""
    stock, ours = compiled(engine, subject.syntax, subject.text), cache(subject.ours.acceptor())

    def is_lost(text: str) -> bool:
        return (
            ours(text) and not subject.is_in_doubt(text) and not any(accepts(stock, s) for s in subject.spellings(text))
        )

    def leaking(text: str) -> str | None:
        return (
            None if ours(text) else next((each for each in subject.spellings(text)[:2] if accepts(stock, each)), None)
        )

    probes = list(dict.fromkeys(islice(subject.probes(), _MOST_PROBES)))
    probes = probes[: bisect(list(accumulate(map(len, probes))), _MOST_CHARACTERS) + 1]
    lost = islice(sorted(filter(is_lost, probes), key=_plainness), _MOST_CONFIRMED)
    loses = [
        subject.shortened(text, is_lost)
        for text in islice(filter(lambda t: subject.fault(t) is None, lost), _MOST_SHOWN)
    ]
    suspects = [*map(leaking, probes), *(t for t in _walks(stock) if not ours(t))]
    by_fault: dict[str, list[str]] = {}
    for text in sorted({text for text in suspects if text is not None}, key=_plainness):
        if not subject.is_in_doubt(text) and (fault := subject.fault(text)) is not None:
            by_fault.setdefault(fault, []).append(text)
            if len(by_fault.get("", ())) >= _MOST_SHOWN and len(by_fault) == 1:
                break
    leaks: dict[str, str] = {}
    for fault, texts in by_fault.items():

        def still_leaks(text: str, fault: str = fault) -> bool:
            return accepts(stock, text) and subject.fault(text) == fault

        leaks |= {subject.shortened(text, still_leaks): fault for text in texts[: max(1, _MOST_SHOWN // len(by_fault))]}
    return list(dict.fromkeys(loses)), leaks, subject.policies(lambda text: accepts(stock, text))


def _plainness(text: str) -> tuple[bool, bool, int, str]:
    return not text.replace("\n", "").isprintable(), not text.isascii(), len(text), text


def _walks(stock: Stock) -> Iterator[str]:
    """Texts that the engine's own masks lead to. Closing marks grow ever likelier, and white space is rare."""
    rng, steps = random.Random(0), iter(range(_WALK_STEPS))
    for _ in range(_WALKS):
        stock.restart()
        data = bytearray()
        for _ in islice(steps, 200):
            options = stock.next_bytes()
            if stock.may_end() and (not options or rng.random() < 0.4):
                if (text := data.decode(errors="ignore")).encode() == data:
                    yield text
                break
            weights = [
                5 + len(data) if b in b'")]}' else 3 if b == 0x5C else 1 if 0x20 < b < 0x7F else 0.1 for b in options
            ]
            if not options or not stock.take(bytes(chosen := rng.choices(options, weights))):
                break
            data += bytes(chosen)
