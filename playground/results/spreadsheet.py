"""Keep text as text in a file that a spreadsheet will open."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]")
_HARMLESS = re.compile(r"\s*(?:[+-][\d.,]*(?:[eE][+-]?\d+)?%?)\s*")


def as_text(cell: object) -> object:
    """Put an apostrophe before a cell that would run as a formula. Signed numbers and a lone sign stay as they are."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell):
        return "'" + cell
    return cell


def without_guard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell
