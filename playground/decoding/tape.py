"""The tokens that the model has been given, and the logits that follow them.

When the next tokens can be guessed, they are fed in the same forward pass as a draft. Decoding still masks and samples
at each position; a right guess only means that the logits are already there.
"""

from collections import deque
from collections.abc import Callable

from playground.models.protocol import Context, Logits

_LONGEST_DRAFT = 64


class Tape:
    def __init__(self, context: Context, tokens: list[int], limit: int) -> None:
        self.tokens, self.context, self._limit = list(tokens), context, limit
        self._draft: deque[int] = deque()
        self._rows: deque[Logits] = deque()

    def logits(self, guess: Callable[[], list[int]]) -> Logits:
        if not self._rows:
            draft = guess()[: min(_LONGEST_DRAFT, self._limit - len(self.tokens))] if self.context.can_rewind else []
            self._draft, self._rows = deque(draft), deque(self.context.logits(self.tokens + draft, len(draft) + 1))
        return self._rows[0]

    def append(self, token: int) -> None:
        self.tokens.append(token)
        if self._rows and self._draft and self._draft.popleft() == token:
            self._rows.popleft()
        else:
            self._rows.clear()

    def pop(self) -> None:
        self.tokens.pop()
        self._rows.clear()
