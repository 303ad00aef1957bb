"""An xlsx workbook's cells, as the text that its sheet shows."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from typing import Any

import openpyxl

from playground.errors import PlaygroundError
from playground.limits import current_limits, past_limit
from playground.tables.table import NumberedRows, Table, filled, header_index, holds, to_table

# XML spends about this many bytes on each byte of a cell.
_MARKUP = 5


def read_workbook(data: bytes, wanted: Sequence[str], name: str, sheet: str | None) -> Table:
    sheets = _sheets(data, name)
    if sheet is not None:
        if sheet not in sheets:
            raise PlaygroundError(f"{name} has no sheet {sheet!r} with data. It has {', '.join(map(repr, sheets))}.")
        sheets = {sheet: sheets[sheet]}
    fitting = [title for title, rows in sheets.items() if holds(rows[header_index(rows, wanted)][1], wanted)]
    if len(fitting) > 1:
        raise PlaygroundError(
            f"{name} is ambiguous: the sheets {fitting[0]!r} and {fitting[1]!r} both fit. Name the sheet to score."
        )
    rows = sheets[fitting[0]] if fitting else max(sheets.values(), key=len, default=[])
    return to_table(rows, wanted, name, ragged_is_error=False)


def _sheets(data: bytes, name: str) -> dict[str, NumberedRows]:
    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked <= _MARKUP * current_limits().file_megabytes * 10**6:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
                found = {page.title: _rows(page) for page in book.worksheets if page.sheet_state == "visible"}
            return {title: rows for title, rows in found.items() if rows}
    except Exception as error:  # zipfile, the XML parser and openpyxl each have errors of their own
        raise PlaygroundError(
            f"{name} is damaged, or is not an xlsx workbook. Save it again as xlsx or CSV."
        ) from error
    raise PlaygroundError(
        past_limit(f"{name} unpacks to about {unpacked / _MARKUP / 1e6:,.0f} MB of cells", "file_megabytes")
    )


def _rows(page: Any) -> NumberedRows:
    page.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
    rows = ((number, [_shown(cell) for cell in row]) for number, row in enumerate(page.iter_rows(), 1))
    return [(number, row) for number, row in rows if filled(row)]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float):
        if value % 1 == 0 and re.fullmatch("0+", cell.number_format):
            return f"{int(value):0{len(cell.number_format)}d}"
        return (
            f"{value * 100:.15g}%"
            if cell.number_format.endswith("%")
            else f"{value:.15g}"
            if isinstance(value, float)
            else str(value)
        )
    # A workbook writes a control character, such as a carriage return, as _x000D_.
    return "" if value is None else re.sub(r"_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), str(value))
