"""Rows as xlsx and as JSON Lines. Unlike CSV, these keep text as text without changing it."""

import io
import json
import re
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any

from playground.errors import PlaygroundError

_LONGEST_CELL = 32_767
# XML has no way to write most control characters, so a workbook has its own, which text must not be taken for.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class RawJson(str):
    """A number, a boolean, null (as no text) or a nested value, in the spelling that it came in: `1.50` stays so."""


def jsonl_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A name that stands twice gets its column's number."""
    names = [
        json.dumps(n if header.index(n) == at else f"{n} ({at + 1})", ensure_ascii=False) for at, n in enumerate(header)
    ]

    def value(cell: Any) -> str:
        text = cell or "null" if isinstance(cell, RawJson) else json.dumps(cell, ensure_ascii=False)
        return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)  # some readers split there

    return "".join("{" + ", ".join(f"{n}: {value(c)}" for n, c in zip(names, row, strict=True)) + "}\n" for row in rows)


def xlsx_bytes(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    lines = [header, *rows]
    for number, row in enumerate(lines, start=1):
        if any(isinstance(cell, str) and len(cell) > _LONGEST_CELL for cell in row):
            raise PlaygroundError(
                f"A cell in row {number} has more than xlsx's {_LONGEST_CELL:,} characters. Use JSON Lines."
            )
    book, plain, packed = Workbook(write_only=True), io.BytesIO(), io.BytesIO()
    sheet = book.create_sheet("Results")

    def typed(value: Any) -> Any:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        cell = WriteOnlyCell(sheet, _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        cell.data_type, cell.number_format = "s", "@"  # or openpyxl would make a formula of `=1+1`
        return cell

    for row in lines:
        sheet.append(list(map(typed, row)))
    book.save(plain)
    # openpyxl leaves a carriage return bare, which an XML reader takes for a newline.
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            has_cells = "worksheets" in name or "sharedStrings" in name
            target.writestr(name, source.read(name).replace(b"\r", b"&#13;") if has_cells else source.read(name))
    return packed.getvalue()
