"""The playground's own say in a JSON value: it writes a probability field's best option, and closes a long value."""

import numpy as np

from playground.decoding.ends import CLOSING_QUOTE, DELIMITERS, json_ending
from playground.decoding.json_fields import ScoredField, find_field
from playground.decoding.menu import Cursor, Menu, Narrowing
from playground.decoding.writer import Writer
from playground.results.trace import Cause


class ValueRules:
    """Outside JSON, and in a schema with no probability field, it leaves every pick to the writer."""

    def __init__(self, writer: Writer, scored: list[ScoredField], notes: list[str]) -> None:
        self.writer, self.scored, self.notes = writer, scored, notes
        self.owed: list[int] = []
        """What is left to write of a field's best option."""
        self._in_field = False
        self._value: object = None
        self._tokens = 0

    def pick(self, menu: Menu) -> tuple[int, Cause | None]:
        if self._can_go_on(menu):
            return self.owed.pop(0), "choice"
        token, cause = self.writer.pick(menu)
        self._in_field = False
        if field := find_field(self.writer, menu.cursor, token):
            self.scored.append(field)
            # A user's branch into the option itself stands.
            if field.keeps_pick or cause is None:
                self.owed, self._in_field = list(field.best_tokens), True
            if not field.keeps_pick and self._can_go_on(menu):
                return self.owed.pop(0), "choice"
        return token, cause

    def _can_go_on(self, menu: Menu) -> bool:
        """The best option is given up if it would not fit in the budget."""
        if self.owed and not menu.distribution.mask[self.owed[0]]:
            self.owed, self._in_field, field = [], False, self.scored[-1]
            self.notes.append(
                f"The best option for {field.pointer or '/'}, `{field.scores.best}`, did not fit in the budget."
            )
        return bool(self.owed)

    def count(self, cursor: Cursor) -> None:
        """Note one more token, of the same value or of a new one."""
        if cursor.position:
            value = (cursor.position.path, cursor.position.mode)
            self._tokens = self._tokens + 1 if value == self._value else 0 if cursor.written.endswith(b'"') else 1
            self._value = value

    def narrow(self, cursor: Cursor, narrowings: list[Narrowing]) -> list[Narrowing]:
        """Add a mask that closes the value: after a field's option, so that `1` can't grow into `10`, or at a cap."""
        if cursor.position is None or cursor.position.escaped or self.owed:
            return narrowings
        settings, vocabulary = self.writer.settings, self.writer.vocabulary
        in_string = cursor.position.mode == "in_string"
        in_number = cursor.position.mode == "after" and cursor.written[-1:].isdigit()
        cap = settings.string_tokens if in_string else settings.number_tokens if in_number else None
        if not self._in_field and (cap is None or self._tokens < cap):
            return narrowings
        mask = np.zeros(len(vocabulary), dtype=bool)
        mask[json_ending(vocabulary, CLOSING_QUOTE if in_string else DELIMITERS, may_stop=True)(b"")] = True
        if not np.logical_and.reduce([mask, cursor.guide.allowed(), *(n.mask for n in narrowings)]).any():
            return narrowings
        why = "the field's best option has been written" if self._in_field else "the value has reached its length limit"
        return [*narrowings, Narrowing(mask, f"{why}, so it must end here")]
