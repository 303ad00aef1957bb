"""The stacks of a whole run. Each round is a text of its own, and some tokens stand outside any constraint."""

from collections.abc import Sequence

from playground.constraints.rules.rules import Rules
from playground.constraints.rules.stack import Stack, StackReader


class RunStacks:
    """`rules` has an entry for each of the run's constraints, which is None if its stack isn't wanted."""

    def __init__(self, rules: Sequence[Rules | None], skips: str = "") -> None:
        self.rules, self.skips = rules, skips
        self._readers: dict[int, StackReader] = {}
        self._tokens: list[StackReader | None] = []

    def read(self, round_: int, constraint: int | None, text: str) -> None:
        rules = None if constraint is None else self.rules[constraint]
        if rules and round_ not in self._readers:
            self._readers[round_] = StackReader(rules, self.skips)
        self._tokens.append(reader := self._readers[round_] if rules else None)
        if reader:
            reader.read(text)

    def latest(self) -> Stack:
        return reader.latest() if (reader := self._tokens[-1]) else Stack()

    def stacks(self) -> list[Stack]:
        """For every token, now that the text after it is known."""
        found = {reader: iter(reader.stacks()) for reader in self._readers.values()}
        return [next(found[reader]) if reader else Stack() for reader in self._tokens]

    @property
    def gave_up(self) -> bool:
        return any(reader.gave_up for reader in self._readers.values())
