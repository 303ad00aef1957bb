"""CSV and TSV, with the separators that spreadsheets save, and Markdown tables."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice, takewhile

from playground.errors import PlaygroundError
from playground.tables.table import NumberedRows, Source, Table, filled, header_index, holds, to_table

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NO_SEPARATOR = "\x1f"
_SAMPLE_ROWS = 200
_QUOTED_LINES = re.compile(r'(?m)^"[^"\n]*\n[^"]*"\r?$')


def read_delimited(text: str, source: Source) -> Table:
    name = source.name
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise PlaygroundError(f"{name} is not text: line {line} holds a NUL character. Remove it, or save as CSV.")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if rows := _markdown_rows(text):
        return to_table(rows, source, ragged_is_error=True)
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text, source.wanted, name)
    try:
        rows = _rows(text, separator, strict=True)
    except PlaygroundError as error:
        if separator not in ("\t", _NO_SEPARATOR):
            raise PlaygroundError(f"{name} can't be read: {error}") from None
        # Tab-separated files and plain lists are often written with no quoting, so their quotes are text.
        lines = enumerate(re.split(r"\r\n?|\n", text), 1)
        rows = [(number, line.split(separator)) for number, line in lines if line.strip()]
        if (
            separator == _NO_SEPARATOR
            and len(rows) != len(_rows(text, separator, strict=False))
            and _QUOTED_LINES.search(text)
        ):
            raise PlaygroundError(f"{name} is ambiguous: some cells are in quotes, but {error}") from None
    for line, row in rows if separator == "\t" else ():
        if any(len(row) > 1 and "\n" in cell and cell.count("\t") >= (len(row) - 1) * cell.count("\n") for cell in row):
            raise PlaygroundError(
                f"{name} is ambiguous: the quote at line {line} may open one long cell, or be plain text above "
                "more rows. Save the file as CSV or xlsx."
            )
    return to_table(rows, source, ragged_is_error=True)


def _markdown_rows(text: str) -> NumberedRows:
    """The rows of the first Markdown table, which is known by the rule under its header, or none."""
    top = re.split(r"\r\n?|\n", text[:100_000])[:30]
    if (rule := next((n for n in range(1, len(top)) if _is_rule(top[n]) and "|" in top[n - 1]), None)) is None:
        return []
    lines = takewhile(lambda line: "|" in line[1], list(enumerate(re.split(r"\r\n?|\n", text), 1))[rule - 1 :])
    inner = ((n, re.sub(r"^\||(?<!\\)\|$", "", line.strip())) for n, line in lines if n != rule + 1)
    rows = [(n, [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)]) for n, line in inner]
    return [(number, row) for number, row in rows if filled(row)]


def _is_rule(line: str) -> bool:
    return "|" in line and all(re.fullmatch(r":?-+:?", cell.strip()) for cell in line.strip().strip("|").split("|"))


def _rows(text: str, separator: str, strict: bool, limit: int | None = None) -> NumberedRows:
    # In `a, "b, c"` the space belongs to the separator. Elsewhere it is kept, since cells stay as typed.
    mark = re.escape(separator)
    is_padded = separator in ",;" and re.search(rf'(?m)^[^"\n]*{mark} +"[^"]*"(?:{mark}|\r?$)', text[:100_000])
    file = io.StringIO(text, newline="")
    reader = csv.reader(file, delimiter=separator, strict=strict, skipinitialspace=bool(is_padded))
    rows, line = [], 1
    try:
        for row in islice(reader, limit):
            if filled(row):
                rows.append((line, row))
            line = reader.line_num + 1
    except csv.Error:
        message = f'a quote in the row at line {line} is not closed properly. Inside quotes, write " as "".'
        raise PlaygroundError(message) from None
    return rows


def _separator(text: str, wanted: Sequence[str], name: str) -> str:
    """The one that splits a header with the wanted columns off, and gives the rows below it the same width."""
    ranks = {}
    for separator in _SEPARATORS:
        if rows := _rows(text, separator, strict=False, limit=_SAMPLE_ROWS):
            header, *body = [row for _, row in rows[header_index(rows, wanted) :]]
            if len(header) > 1:
                regularity = sum(len(row) == len(header) for row in body) / max(1, len(body))
                ranks[separator] = holds(header, wanted), regularity
    lines = _rows(text, _NO_SEPARATOR, strict=False, limit=_SAMPLE_ROWS)
    is_one_column = bool(wanted) and any(holds(row, wanted) for _, row in lines[:30])
    best = [separator for separator in ranks if ranks[separator] == max(ranks.values())]
    if not best or (is_one_column and not ranks[best[0]][0]):
        return _NO_SEPARATOR
    if len(best) > 1 and ranks[best[0]][0]:
        raise PlaygroundError(
            f"{name} is ambiguous: {_SEPARATORS[best[0]]} and {_SEPARATORS[best[1]]} would each split it into columns. "
            f"Add a first line that says which, such as sep={best[1]}"
        )
    return best[0]
