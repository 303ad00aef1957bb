"""What the parser reports: a diagnostic, and the edit that would cure it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from playground.errors import Severity, Span


@dataclass(frozen=True)
class Edit:
    """`translates` marks an edit that only respells another dialect's syntax, with no guess at what was meant."""

    label: str
    changes: tuple[tuple[Span, str], ...]
    translates: bool = False


@dataclass(frozen=True)
class Problem:
    severity: Severity
    message: str
    span: Span
    edit: Edit | None = None

    def shifted(self, by: int) -> "Problem":
        """For a pattern that stands inside a longer text."""
        changes = self.edit.changes if self.edit else ()
        edit = self.edit and replace(self.edit, changes=tuple(((a + by, b + by), text) for (a, b), text in changes))
        return replace(self, span=(self.span[0] + by, self.span[1] + by), edit=edit)


def replacing(span: Span, text: str, label: str, *, translates: bool = False) -> Edit:
    return Edit(label, ((span, text),), translates)


def escaping(source: str, position: int) -> Edit:
    return replacing((position, position), "\\", f"Escape the {source[position]}")


def apply_changes(source: str, changes: Iterable[tuple[Span, str]]) -> str:
    """Make the changes from left to right, leaving out any that overlaps one already made."""
    parts, position = [], 0
    for (start, end), text in sorted(set(changes)):
        if start >= position:
            parts += [source[position:start], text]
            position = end
    return "".join(parts) + source[position:]
