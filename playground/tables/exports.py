"""A batch's rows in the formats that give a user's own cells back unchanged."""

from pathlib import Path
from typing import Any

from playground.files import write_whole
from playground.results.downloads import jsonl_text, xlsx_bytes
from playground.tables.batch import Batch

FORMATS: dict[str, Any] = {".xlsx": xlsx_bytes, ".jsonl": jsonl_text}


def export(batch: Batch, path: Path) -> None:
    """The format goes by the suffix."""
    job = batch.job
    rows: list[list[Any]] = [
        [*own, *map(job.typed, job.columns, cells)] for own, cells in zip(batch.table.rows, batch.results, strict=False)
    ]
    write_whole(path, FORMATS[path.suffix.lower()](batch.header, rows))
