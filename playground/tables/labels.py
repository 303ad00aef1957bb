"""Find the option that each true label means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from playground.errors import PlaygroundError
from playground.results.scores import is_number
from playground.tables.answers import canonical
from playground.tables.job import Job
from playground.tables.table import Table

READINGS = {
    "text": "the option's text",
    "letter": "the option's letter",
    "index": "the option's position from 0",
    "number": "the option's position from 1",
}


@dataclass(frozen=True)
class Truth:
    """`slots` has each row's true option, or None. `unknown` holds the labels that name none, by row."""

    slots: list[str | None]
    unknown: dict[int, str]
    reading: str
    doubts: tuple[str, ...] = ()


def truth_of(job: Job, table: Table, labels: Sequence[str], reading: str | None = None) -> Truth:
    """One reading holds for the whole column: the one given, or else the one that fits the most labels."""
    if reading is not None and reading not in READINGS:
        raise PlaygroundError(f"labels_as must be one of {', '.join(READINGS)}, not {reading!r}.")
    if not job.questions:
        return Truth([None] * len(labels), {}, "text")
    slots, given = job.questions[-1].labels, [label.strip() for label in labels]
    options = [job.spellings(table.columns, row) for row in table.rows]
    finders: dict[str, Callable[[str, dict[str, list[str]]], str | None]] = {
        "text": _by_text,
        "letter": lambda label, _: _by_letter(label, slots),
        "index": lambda label, _: _by_position(label, slots, 0),
        "number": lambda label, _: _by_position(label, slots, 1),
    }
    found = {
        name: [slot if (slot := find(label, own)) in own else None for label, own in zip(given, options, strict=True)]
        for name, find in finders.items()
        if reading in (None, name)
    }
    fits = {name: len(read) - read.count(None) for name, read in found.items()}
    best = [name for name in found if fits[name] == max(fits.values())]
    doubts: list[str] = []
    if reading is None and not job.questions[-1].varies:
        best, doubts = _for_fixed_options(best, fits, set(given) - {""}, sum(map(bool, given)), slots)
    if rivals := [name for name in best if found[name] != found[best[0]]]:
        row = next(row for row, slot in enumerate(found[best[0]]) if slot != found[rivals[0]][row])
        raise PlaygroundError(
            f"The labels are ambiguous: {given[row]!r} in row {row + 1} may be {READINGS[best[0]]} or "
            f"{READINGS[rivals[0]]}. Say which with labels_as: {best[0]} or {rivals[0]}."
        )
    read = found[best[0]]
    return Truth(
        read, {row: label for row, label in enumerate(given) if label and read[row] is None}, best[0], tuple(doubts)
    )


def _for_fixed_options(
    best: list[str], fits: dict[str, int], labels: set[str], count: int, slots: Sequence[str]
) -> tuple[list[str], list[str]]:
    """With the same options in every row, a label that is one of them means it. Another reading must fit them all."""
    if fits["text"] or fits[best[0]] < count:
        is_better = fits["text"] < fits[best[0]] == count
        doubt = f"The labels were read as the options' text, though more of them fit {READINGS[best[0]]}. "
        return ["text"], [f"{doubt}If they are that, set labels_as to {best[0]}."] * is_better
    if len(slots) == 2 and labels <= {"0", "1", "0.0", "1.0"} and best == ["index"]:
        meaning = f"0 as `{slots[0]}` and 1 as `{slots[1]}`"
        if slots[0].casefold() in ("yes", "true"):
            raise PlaygroundError(
                f"The labels are ambiguous: their positions would give {meaning}. List the options in the other order, "
                "or confirm it with labels_as: index."
            )
        return best, [
            f"The labels were read by position: {meaning}. If that is wrong, list the options in the other order."
        ]
    return best, []


def _by_text(label: str, options: dict[str, list[str]]) -> str | None:
    """A spreadsheet may have turned `yes` into `Yes` and `3` into `3.0` or `3,0`."""
    ways = [(slot, way.strip()) for slot, spellings in options.items() for way in spellings]
    number = float(text) if is_number(text := label.replace(",", ".")) else None
    tests: list[Callable[[str], bool]] = [
        lambda way: way == label,
        lambda way: way.casefold() == label.casefold(),
        lambda way: canonical(way) == canonical(label),
        lambda way: is_number(way) and float(way) == number,
    ]
    return next((slot for fits in tests for slot, way in ways if fits(way)), None)


def _by_letter(label: str, slots: Sequence[str]) -> str | None:
    """Or by the name of the option's column."""
    letter = label.strip("().").casefold()
    named = next((slot for slot in slots if slot.casefold() == letter and not is_number(slot)), None)
    return named or (_by_position(str(ord(letter) - ord("a")), slots, 0) if len(letter) == 1 else None)


def _by_position(label: str, slots: Sequence[str], first: int) -> str | None:
    position = float(label) - first if is_number(label) else -1
    return slots[int(position)] if position % 1 == 0 and 0 <= position < len(slots) else None
