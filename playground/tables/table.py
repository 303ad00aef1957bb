"""A table of text, and how to find it among the rows of a file that has a title, blank rows or margins."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from playground.errors import PlaygroundError
from playground.tables.template import loosely

Row = list[str]
NumberedRows = list[tuple[int, Row]]

_HEADER_WITHIN = 30


@dataclass(frozen=True)
class Table:
    """Every cell is text, exactly as it was typed."""

    columns: Row
    rows: list[Row]

    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.columns, self.rows]).encode()).hexdigest()


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def holds(row: Row, wanted: Sequence[str]) -> bool:
    return set(map(loosely, wanted)) <= set(map(loosely, row))


def header_index(rows: NumberedRows, wanted: Sequence[str]) -> int:
    """The top row that names the wanted columns. If none does, the first that is not a lone title."""
    top = [row for _, row in rows[:_HEADER_WITHIN]]
    if naming := [index for index, row in enumerate(top) if wanted and holds(row, wanted)]:
        # A cell of data may equal its column's name, so only a title, alone on its row, gives way to a later match.
        return next((index for index in naming if filled(top[index]) > 1), naming[0])
    widest = max(map(filled, top))
    return next(index for index, row in enumerate(top) if filled(row) >= min(2, widest))


def to_table(rows: NumberedRows, wanted: Sequence[str], name: str, ragged_is_error: bool) -> Table:
    """`rows` holds no blank ones. In delimited text, a row longer than the header means a stray delimiter."""
    if not rows:
        raise PlaygroundError(f"{name} is empty.")
    start = header_index(rows, wanted)
    header, body = (
        rows[start][1],
        [(line, row) for line, row in rows[start + 1 :] if row != rows[start][1] or len(row) == 1],
    )
    for line, row in body:
        if ragged_is_error and filled(row[len(header) :]):
            raise PlaygroundError(
                f"Line {line} of {name} has {len(row)} cells, but the header has {len(header)}. "
                "A cell that holds the separator must be in double quotes."
            )
    if not body:
        raise PlaygroundError(f"{name} has a header but no rows.")
    width = max(len(row) for row in [header, *(row for _, row in body)])
    padded = [row + [""] * (width - len(row)) for row in [header, *(row for _, row in body)]]
    used = [column for column in range(width) if any(row[column].strip() for row in padded)]
    columns, *cells = [[row[column] for column in used] for row in padded]
    return Table(columns, cells)
