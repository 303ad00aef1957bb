"""What the stages of reading a schema report."""

from dataclasses import dataclass

from playground.errors import Severity


@dataclass(frozen=True)
class Problem:
    """A diagnostic that is not yet placed in the text. `replacement` takes the place of the key or of the value."""

    severity: Severity
    message: str
    pointer: str
    at_key: bool = False
    replacement: str | None = None
    label: str | None = None
