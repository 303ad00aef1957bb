"""A prompt template: text with `{column}` fields. It is never evaluated, and other braces stay as they are."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from playground.errors import PlaygroundError

_BRACED = re.compile(r"\{([^{}\n]+)\}")
_LIKE_A_NAME = re.compile(r"[^\W\d][\w -]*")


class BadRow(PlaygroundError):
    """One row can't be scored. The others go on."""


def loosely(name: object) -> str:
    """A column's name without its case, and with spaces, dashes and underscores made alike."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", str(name)).replace("\ufeff", "")).strip().casefold()


def field_names(template: str) -> list[str]:
    """The braced words that can only be meant as fields."""
    return list(dict.fromkeys(name for name in _BRACED.findall(template) if _LIKE_A_NAME.fullmatch(name.strip())))


def find_column(name: str, columns: Sequence[object]) -> int:
    found = _matching(name, columns)
    if not found:
        listed = ", ".join(repr(str(column)[:40]) for column in columns[:20])
        raise PlaygroundError(f"The table has no column {name!r}. Its columns are {listed}.")
    if len(found) > 1:
        raise PlaygroundError(
            f"The name {name!r} is ambiguous: it fits columns {found[0] + 1} and {found[1] + 1}. Rename one."
        )
    return found[0]


def _matching(name: str, columns: Sequence[object]) -> list[int]:
    exact = [index for index, column in enumerate(columns) if str(column) == name]
    return exact or [index for index, column in enumerate(columns) if loosely(column) == loosely(name) != ""]


@dataclass(frozen=True)
class Template:
    """`columns` maps each field's name to its column's position."""

    text: str
    columns: dict[str, int]

    @classmethod
    def over(cls, text: str, columns: Sequence[object]) -> "Template":
        names = [name for name in _BRACED.findall(text) if _matching(name, columns)] + field_names(text)
        if not names:
            example = f"{{{columns[0]}}}" if len(columns) else "{text}"
            raise PlaygroundError(
                f"The template has no field, so every row would get the same prompt. Add one, such as {example}."
            )
        return cls(text, {name: find_column(name, columns) for name in names})

    @property
    def opening(self) -> str:
        """The text before the first field, which every row's prompt starts with."""
        return self.text[: min(self.text.index(f"{{{name}}}") for name in self.columns)]

    def fill(self, cells: Sequence[str]) -> str:
        for name, column in self.columns.items():
            if not cells[column].strip():
                raise BadRow(f"The field {{{name}}} is empty.")

        def value(found: re.Match[str]) -> str:
            if found[1] not in self.columns:
                return found[0]
            # How a file was saved must not change the prompt.
            cell = re.sub(r"\r\n?", "\n", cells[self.columns[found[1]]]).replace("\xa0", " ")
            return unicodedata.normalize("NFC", cell.strip())

        return _BRACED.sub(value, self.text)
