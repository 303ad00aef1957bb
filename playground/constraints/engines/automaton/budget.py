"""Which tokens leave enough of a budget to finish. Distance is counted in tokens, so none is masked in vain."""

from collections.abc import Iterator
from math import ceil, inf
from typing import cast

import numpy as np

from playground.constraints.engines.automaton.guide import AutomatonGuide
from playground.constraints.engines.automaton.token_table import TokenTable
from playground.constraints.guide import Guide, Mask


class TokenDistances:
    """To finish is to accept and write an end token, which is free if dropped or if nothing else fits."""

    def __init__(self, table: TokenTable, end_is_dropped: bool = False) -> None:
        self.table, self.end_is_dropped = table, end_is_dropped
        # The bounds on the tokens needed from each position that searches have proved so far.
        self._at_least: dict[int, float] = {}
        self._at_most: dict[int, float] = {}

    def mask(self, guide: Guide, tokens_left: int) -> Mask:
        position = cast(AutomatonGuide, guide).position
        mask = self.table.mask(position).copy()
        too_far = [t for t in self.table.successors(position) if not self.finishes_within(t, tokens_left - 1)]
        if too_far:
            ids, targets = self.table.walk_tokens(position)
            mask[ids[np.isin(targets, too_far)]] = False
        return mask

    def finishes_after(self, guide: Guide, data: bytes, tokens_left: int) -> bool:
        (after := cast(AutomatonGuide, guide).fork()).skip(data)
        return self.finishes_within(after.position, tokens_left)

    def fewest_tokens(self, guide: Guide | None = None) -> int | None:
        if not self.table.can_finish(position := cast(AutomatonGuide, guide).position if guide else 0):
            return None
        budget = 1
        while not self.finishes_within(position, budget):
            budget *= 2
        while budget and self.finishes_within(position, budget - 1):
            budget = min(budget - 1, int(self._bounds(position)[1]))
        return budget

    def finishes_within(self, position: int, budget: int) -> bool:
        """A depth-first search that tries the successor nearest the end first, and remembers what it proves."""
        stack: list[tuple[int, Iterator[int]]] = []
        candidate: int | None = position
        while True:
            if candidate is None:
                failed, _ = stack.pop()
                self._at_least[failed] = budget - len(stack) + 1
            else:
                at_least, at_most = self._bounds(candidate)
                if at_most <= budget - len(stack):
                    for steps, (ancestor, _) in enumerate(reversed(stack), start=1):
                        self._at_most[ancestor] = min(at_most + steps, self._bounds(ancestor)[1])
                    return True
                if at_least <= budget - len(stack):
                    stack.append((candidate, iter(self.table.successors(candidate))))
            if not stack:
                return False
            candidate = next(stack[-1][1], None)

    def _bounds(self, position: int) -> tuple[float, float]:
        table = self.table
        if table.is_complete(position):
            ending = int(not self.end_is_dropped and table.mask(position).sum() > len(table.bytes.end_ids))
            return ending, ending
        fewest_bytes = table.fewest_bytes(position)
        at_least = ceil(fewest_bytes / table.bytes.longest) if fewest_bytes < inf else inf
        at_most = table.enough_tokens(position) + (not self.end_is_dropped)
        return self._at_least.get(position, at_least), self._at_most.get(position, at_most)
