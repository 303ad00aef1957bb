"""Score a table into a CSV file, row by row, so that the same call resumes after an interruption.

Beside OUT.csv stands OUT.csv.meta.json, which records the model, the settings and a digest of the table.
"""

import contextlib
import csv
import io
import json
import os
from collections.abc import Generator, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from playground.errors import PlaygroundError
from playground.files import write_whole
from playground.results.spreadsheet import as_text, guard_note, without_guard
from playground.tables.row_job import Result, RowJob, Scorer
from playground.tables.table import Row, Table

FORMAT = "decoding-playground-batch"
VERSION = 2


def meta_path(out: Path) -> Path:
    return out.with_name(out.name + ".meta.json")


def read_meta(out: Path) -> dict[str, Any]:
    """Nothing, unless the file beside these results is ours and this version can read it."""
    try:
        meta = json.loads(meta_path(out).read_bytes())
        return dict(meta) if meta["format"] == FORMAT and meta["version"] <= VERSION else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def earlier_rule_notes(meta: Mapping[str, Any]) -> list[str]:
    if not (count := meta.get("rows_by_earlier_rule")):
        return []
    return [
        f"The first {count:,} rows were scored by an earlier rule for where an option ends, and any others by today's. "
        "The two rules differ for numbers (`0.95` counted as `0`), and where one option starts another (`Yes` and "
        "`Yes, but`). To have one rule for all rows, score into a new file."
    ]


def result_cells(job: RowJob, result: Result) -> Row:
    cells = (result.get(name) for name in job.columns)
    return ["" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in cells]


class Batch:
    """Everything that can be checked without a model is checked here. `results` holds each finished row's cells."""

    def __init__(self, table: Table, job: RowJob, out: Path) -> None:
        job, self._earlier = job.over(table), read_meta(out) if out.is_file() and out.stat().st_size else {}
        job, self._has_new_rule = job.for_version_1() if self._earlier.get("version") == 1 else (job, False)
        self.table, self.job, self.out = table, job, out
        self.header = table.columns + job.headings(table.columns)
        self.results: list[Row] = []
        self.resumed = 0
        if out.suffix.lower() in (".xlsx", ".xls", ".json", ".jsonl", ".tsv"):
            raise PlaygroundError(
                f"Rows are written as CSV while they run, so name the file {out.with_suffix('.csv').name}."
            )
        if not out.parent.is_dir():
            raise PlaygroundError(f"There is no folder {out.parent} to write the results in.")
        self._settings = {"table": table.digest(), **job.to_dict()}
        self._check_earlier(self._settings)

    def run(self, scorer: Scorer) -> Generator[None, None, None]:
        """Score the rows that the file lacks, yielding once each is on disk."""
        info = scorer.info
        meta = self._settings | {"model": info.name, "revision": info.revision, "dtype": info.dtype}
        lock = Path(f"{self.out}.lock")
        try:
            with FileLock(lock, timeout=0, thread_local=False), contextlib.ExitStack() as cleanup:
                if os.name != "nt":  # on Windows the lock removes its own file
                    cleanup.callback(lock.unlink, missing_ok=True)
                self._check_earlier(meta)
                if not (whole := self._read_earlier()):
                    self._write_meta({"format": FORMAT, "version": self._earlier.get("version", VERSION), **meta})
                if self._has_new_rule and "rows_by_earlier_rule" not in self._earlier:
                    self._write_meta(self._earlier | {"rows_by_earlier_rule": self.resumed})
                yield from self._append(scorer, whole)
        except Timeout:
            raise PlaygroundError(f"Another run is writing {self.out.name} right now.") from None
        except OSError as error:
            message = f"{self.out.name} can't be written: {error.strerror}. The rows so far are kept."
            raise PlaygroundError(message) from error

    def _write_meta(self, meta: dict[str, Any]) -> None:
        write_whole(meta_path(self.out), json.dumps(meta, indent=2))
        self._earlier = meta

    def notes(self) -> list[str]:
        """What was assumed in reading the table, and where the file is not what one might expect."""
        rows = ([*own, *cells] for own, cells in zip(self.table.rows, self.results, strict=False))
        return [*self.table.notes, *earlier_rule_notes(self._earlier), *guard_note([self.header, *rows])]

    def _append(self, scorer: Scorer, whole: int) -> Iterator[None]:
        with self.out.open("ab", buffering=0) as file:
            file.truncate(whole)
            if not whole:
                # Excel needs the mark to read UTF-8. A file that is all ASCII is easier on other programs without it.
                is_ascii = not self.job.writes_text and all(
                    "".join(r).isascii() for r in [self.header, *self.table.rows]
                )
                _append_whole(file, ("" if is_ascii else "\ufeff") + _line(self.header))
            # A half-written group is scored again whole, so that even the rounding is that of an unbroken run.
            rows = self.table.rows[self.resumed :]
            again = self.resumed % self.job.rows_per_group if rows else 0
            results = scorer.results(self.job, self.table.columns, self.table.rows[self.resumed - again :])
            for row, result in zip(rows, islice(results, again, None), strict=True):
                cells = result_cells(self.job, result)
                _append_whole(file, _line(row + cells))
                self.results.append(cells)
                yield

    def _check_earlier(self, meta: dict[str, Any]) -> None:
        if not self.out.exists() or not os.path.getsize(self.out):
            return
        advice = "Choose another output file, or delete this one to start again."
        if not (earlier := read_meta(self.out)):
            raise PlaygroundError(f"{self.out.name} exists, and is not a run that this version can resume. {advice}")
        if changed := ", ".join(name for name, value in meta.items() if earlier.get(name) != value):
            raise PlaygroundError(f"{self.out.name} holds results from other settings (changed: {changed}). {advice}")

    def _read_earlier(self) -> int:
        """Take in the rows already written, less a half-written last one, and return the bytes that they fill."""
        data = self.out.read_bytes() if self.out.exists() else b""
        whole = position = quotes = 0
        for line in data.split(b"\r\n")[:-1]:
            position, quotes = position + len(line) + 2, quotes + line.count(b'"')
            whole = whole if quotes % 2 else position
        csv.field_size_limit(max(csv.field_size_limit(), whole))
        found = list(csv.reader(io.StringIO(data[:whole].decode("utf-8-sig", "replace"), newline="")))
        expected, own = [self.header, *self.table.rows], len(self.table.columns)
        is_unchanged = all(
            len(row) == len(self.header) and row[:own] == list(map(as_text, ours[:own]))
            for row, ours in zip(found, expected, strict=False)
        )
        records = (dict(zip(self.job.columns, row[own:], strict=True)) for row in found[1:])
        is_unchanged = is_unchanged and all(map(self.job.could_have_written, records))
        if not is_unchanged or len(found) > len(expected) or (not whole and b"\n" in data and not quotes):
            raise PlaygroundError(
                f"{self.out.name} has been edited since it was written, so it can't be resumed. Choose another file."
            )
        self.results, self.resumed = [list(map(without_guard, row[own:])) for row in found[1:]], len(found[1:])
        return whole


def _line(cells: Row) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(map(as_text, cells))
    return buffer.getvalue()


def _append_whole(file: io.FileIO, line: str) -> None:
    """A disk that fills up leaves no half of a row."""
    data, end = line.encode(), file.seek(0, os.SEEK_END)
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        file.truncate(end)
        raise
