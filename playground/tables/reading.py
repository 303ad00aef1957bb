"""Read a CSV, TSV, xlsx or JSON Lines file. Its content, not its name, decides which it is."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from playground.errors import PlaygroundError
from playground.files import decode, read_bytes
from playground.limits import current_limits
from playground.tables.delimited import read_delimited
from playground.tables.table import Source, Table


def read_table(
    path: str | os.PathLike[str],
    wanted: Sequence[str] = (),
    sheet: str | None = None,
    limit: str = "file_megabytes",
    encoding: str | None = None,
) -> Table:
    """`wanted` names columns known to be there, and `limit` names the limit on the file's size."""
    file = Path(path)
    source = Source(file.name, wanted, getattr(current_limits(), limit))
    data = read_bytes(file, limit)
    if data.startswith(b"PK\x03\x04"):
        from playground.tables.workbook import read_workbook

        return read_workbook(data, source, sheet)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise PlaygroundError(f"{source.name} is an old or password-protected Excel file. Save it as xlsx or CSV.")
    text = decode(data, source.name, encoding).removesuffix("\x1a")  # DOS programs end a file with this
    if re.match(r'\s*(\[\s*)?\{\s*"', text) or file.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return _read_records(text, source)
    return read_delimited(text, source)


class _Number(str):
    """A JSON number in the spelling that it came in: `1.50` stays `1.50`."""


def _read_records(text: str, source: Source) -> Table:
    """One object after another: a line each, spread over lines, or in one array."""
    decoder = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)
    between = re.compile(r"[\s,\ufeff]*")
    records: list[Any] = []
    position = 0
    while (gap := between.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
            found = value if isinstance(value, list) else [value]
            fault = None if all(isinstance(record, dict) for record in found) else "is not a JSON object"
        except (ValueError, RecursionError) as error:
            fault = f"is not valid JSON ({getattr(error, 'msg', 'it is nested too deeply')})"
        if fault:
            line = text.count("\n", 0, gap.end()) + 1
            raise PlaygroundError(f"The record at line {line} of {source.name} {fault}.")
        records += found
    if not any(records):
        raise PlaygroundError(f"{source.name} is empty.")
    columns = list(dict.fromkeys(key for record in records for key in record))
    source.check_cells(len(columns) * len(records))
    return Table(columns, [[_cell(record.get(column)) for column in columns] for record in records])


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else _as_json(value)
    return text.encode(errors="replace").decode()


def _as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return str(value) if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
