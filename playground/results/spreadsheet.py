"""Keep text as text in a file that a spreadsheet will open."""

import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"\s*(?:[+-][\d.,]*(?:[eE][+-]?\d+)?%?)\s*")


def as_text(cell: object) -> object:
    """Put an apostrophe before a cell that would run as a formula. Signed numbers and a lone sign stay as they are."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return "'" + cell
    return cell


def without_guard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def guard_note(rows: Iterable[Iterable[object]]) -> list[str]:
    """Nothing, or a line that says how many cells of a CSV file differ from these."""
    if not (count := sum(as_text(cell) is not cell for row in rows for cell in row)):
        return []
    return [
        f"In the CSV file, {count:,} cell{'s have' if count > 1 else ' has'} an apostrophe in front, so that a "
        "spreadsheet won't run a formula. In xlsx and JSON Lines every cell is unchanged."
    ]
