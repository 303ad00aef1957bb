"""Tables whose cells have types: JSON, JSON Lines and Parquet."""

import io
import json
import re
from typing import Any

from playground.errors import PlaygroundError
from playground.results.downloads import RawJson
from playground.tables.table import Source, Table, holds


def read_parquet(data: bytes, source: Source) -> Table:
    from pyarrow import ArrowException, parquet

    try:
        about = (file := parquet.ParquetFile(io.BytesIO(data))).metadata
        parts = [about.row_group(g).column(c) for g in range(about.num_row_groups) for c in range(about.num_columns)]
        source.check_cells(sum(part.num_values for part in parts))
        source.check_unpacked(sum(part.total_uncompressed_size for part in parts))
        records, size = [], 0
        for rows in file.iter_batches(batch_size=16):  # one long text may stand for a million cells
            source.check_unpacked(size := size + rows.nbytes)
            records += rows.to_pylist()
    except (ArrowException, OSError, OverflowError) as error:
        raise PlaygroundError(
            f"{source.name} is damaged, or is not a Parquet file that can be read: {error}"
        ) from error
    return from_records([{name: _plain(value) for name, value in record.items()} for record in records], source)


def _plain(value: Any) -> Any:
    """Dates and decimals become text, and NaN is an empty cell."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value != value else value if isinstance(value, int | float | list | dict | None) else str(value)


def read_json(text: str, source: Source) -> Table:
    """One object after another: a line each, spread over lines, or in one array."""
    decoder = json.JSONDecoder(parse_float=RawJson, parse_int=RawJson, parse_constant=str)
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
    if len(records) == 1 and text.lstrip().startswith("{"):
        records = _unwrapped(records[0], source)
    return from_records(records, source)


def _unwrapped(whole: dict[str, Any], source: Source) -> list[dict[str, Any]]:
    """One object may be one row, or a whole table in one of the ways that pandas writes."""
    parts = list(whole.values())
    if isinstance(columns := whole.get("columns"), list) and _are(whole.get("data"), list):
        return [dict(zip(map(str, columns), row, strict=False)) for row in whole["data"]]
    is_asked_for = bool(source.wanted) and holds(list(whole), source.wanted)
    if len(tables := [part for part in parts if _are(part, dict)]) == 1 and not is_asked_for:
        return list(tables[0])
    if _are(parts, list) and len(set(map(len, parts))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if _are(parts, dict) and all(part.keys() == parts[0].keys() for part in parts):
        is_by_row = not is_asked_for and (
            holds(list(parts[0]), source.wanted) if source.wanted else all(map(str.isdecimal, whole))
        )
        return parts if is_by_row else [{name: column[row] for name, column in whole.items()} for row in parts[0]]
    return [whole]


def _are(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def from_records(records: list[dict[str, Any]], source: Source) -> Table:
    if not any(records):
        raise PlaygroundError(f"{source.name} is empty.")
    columns = list(dict.fromkeys(key for record in records for key in record))
    source.check_cells(len(columns) * len(records))
    return Table(columns, [[_cell(record.get(column)) for column in columns] for record in records])


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else _as_json(value)
    return (str if type(value) is str else RawJson)(text.encode(errors="replace").decode())


def _as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_json, value)) + "]"
    return str(value) if isinstance(value, RawJson) else json.dumps(value, ensure_ascii=False, default=str)
