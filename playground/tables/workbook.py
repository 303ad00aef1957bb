"""An xlsx workbook's cells, as the text that its sheet shows."""

import datetime
import io
import re
import warnings
import zipfile
from dataclasses import replace
from typing import Any

import openpyxl

from playground.errors import PlaygroundError
from playground.tables.table import NumberedRows, Source, Table, filled, header_index, holds, to_table


class _Unsaved(str):
    """A formula that no spreadsheet has worked out yet. It is read as empty."""

    place: str


def read_workbook(data: bytes, source: Source, sheet: str | None) -> Table:
    name, wanted, sheets = source.name, source.wanted, _sheets(data, source)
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
    table = to_table(rows, source, ragged_is_error=False)
    unsaved = [(c, cell) for row in table.rows for c, cell in enumerate(row) if isinstance(cell, _Unsaved)]
    needed = [cell for column, cell in unsaved if not wanted or holds(list(wanted), [table.columns[column]])]
    if unsaved:
        problem = f"The formula in cell {(needed or [unsaved[0][1]])[0].place} of {name} has no saved value."
        if needed:
            raise PlaygroundError(f"{problem} Open the file in a spreadsheet, and save it again.")
        return replace(table, notes=(f"{problem} Such cells were read as empty.",))
    return table


def _sheets(data: bytes, source: Source) -> dict[str, NumberedRows]:
    sheets: dict[str, NumberedRows] = {}
    try:
        source.check_unpacked(sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):
            book, cells = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True), 0
            formulas: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
            pages: list[Any] = [page for page in book.worksheets if page.sheet_state == "visible"]
            for page in pages:
                page.reset_dimensions()  # some programs record a wrong size, which would cut the sheet short
                (as_typed := formulas[page.title]).reset_dimensions()
                for number, (row, typed) in enumerate(zip(page.iter_rows(), as_typed.iter_rows(), strict=True), 1):
                    source.check_cells(cells := cells + len(row) + 1)
                    texts = list(map(_cell, row, typed))
                    if filled(texts) or any(isinstance(text, _Unsaved) for text in texts):
                        sheets.setdefault(page.title, []).append((number, texts))
    except PlaygroundError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have errors of their own
        raise PlaygroundError(f"{source.name} is damaged, or is not an xlsx workbook. Save it again as CSV.") from error
    return sheets


def _cell(cell: Any, typed: Any) -> str:
    if cell.value is not None or typed.data_type != "f" or cell.data_type == "str":  # the last is a saved empty text
        return _shown(cell)
    unsaved = _Unsaved()
    unsaved.place = typed.coordinate
    return unsaved


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float):
        if value % 1 == 0 and re.fullmatch("0+", cell.number_format):
            return f"{int(value):0{len(cell.number_format)}d}"
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    # A workbook writes a control character, such as a carriage return, as _x000D_.
    return "" if value is None else re.sub(r"_x(00[01][0-9A-F]|005F)_", lambda code: chr(int(code[1], 16)), str(value))
