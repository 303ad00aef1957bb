"""The same constraint and continuation, inside someone else's decoding loop."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from playground.arguments import checked
from playground.constraints.guide import Guide, Mask
from playground.constraints.kinds import as_constraint, start_cursor
from playground.decoding.mask import only
from playground.decoding.settings import Continuation, Settings
from playground.errors import PlaygroundError
from playground.models.protocol import Model


@dataclass(frozen=True)
class _Row:
    """One sequence's place. `guide` is None once it has ended, and `owed` is what is left of an injection."""

    guide: Guide | None
    round: int = 0
    owed: tuple[int, ...] = ()


class LogitsProcessor:
    """For transformers' `generate(logits_processor=[...])` and `outlines.Generator(model, processor=...)`.

    A processor never sees the sample, so it injects the continuation when an end token is the top allowed token, and
    until then masks the end. Sampled runs can therefore differ from `generate`'s.
    """

    @checked
    def __init__(self, model: Model, constraint: Any, continuation: Continuation | None = None) -> None:
        self._vocabulary = model.vocabulary
        self._settings = Settings("", as_constraint(constraint), continuation=continuation)
        self._injection = tuple(self._vocabulary.spell(continuation.text.encode())) if continuation else ()
        self.reset()

    def reset(self) -> None:
        """Forget the last generation. Needed only if the next prompt is that generation's unfinished output."""
        self._rows: dict[bytes, _Row] = {}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        for name, array in (("input_ids", input_ids), ("scores", scores)):
            if getattr(array, "ndim", None) not in (1, 2):
                raise PlaygroundError(f"{name} must be a tensor or array of one or two axes, not {array!r:.40}.")
        is_tensor = hasattr(scores, "masked_fill")
        ids = np.atleast_2d(input_ids.cpu().numpy() if hasattr(input_ids, "cpu") else input_ids)
        values = np.atleast_2d(scores.detach().float().cpu().numpy() if is_tensor else scores)
        if values.shape[1] != len(self._vocabulary):
            raise PlaygroundError(f"scores has {values.shape[1]:,} entries, but the model {len(self._vocabulary):,}.")
        # Beam search reorders and repeats rows, so a row is known by its tokens and not by its place.
        keys = [row.tobytes() for row in ids]
        parents = [self._rows.get(row[:-1].tobytes()) for row in ids]
        rows = [self._after(parent, int(row[-1])) for parent, row in zip(parents, ids, strict=True) if parent]
        if len(rows) < len(ids) or all(row.guide is None for row in rows):
            rows = [_Row(self._start(0))] * len(ids)
        decided = [self._decide(row, row_values) for row, row_values in zip(rows, values, strict=True)]
        self._rows = {key: row for key, (row, _) in zip(keys, decided, strict=True)}
        blocked = ~np.stack([mask for _, mask in decided]).reshape(scores.shape)
        if is_tensor:
            return scores.masked_fill(scores.new_tensor(blocked).bool(), -np.inf)
        return np.where(blocked, -np.inf, scores).astype(scores.dtype)

    def _start(self, round_: int) -> Guide:
        return start_cursor(self._settings.constraint_of(round_), self._vocabulary).guide

    def _after(self, row: _Row, token: int) -> _Row:
        if row.owed:
            return _Row(row.guide if token == row.owed[0] else None, row.round, row.owed[1:])
        # Beam search fills spare beams with masked tokens. Those beams are dead.
        if row.guide is None or token in self._vocabulary.end_ids or not row.guide.allowed()[token]:
            return _Row(None)
        guide = row.guide.fork()
        guide.advance(token)
        return _Row(guide, row.round)

    def _decide(self, row: _Row, scores: Any) -> tuple[_Row, Mask]:
        """The mask for this row, and the row itself, which changes when an injection starts."""
        ends = list(self._vocabulary.end_ids)
        if row.guide is None or row.owed:
            return row, only(row.owed[:1] if row.guide else ends, len(scores))
        mask = row.guide.allowed().copy()
        if row.round < self._settings.tries and row.guide.is_complete:
            allowed = np.flatnonzero(mask)
            if allowed[scores[allowed].argmax()] in ends:
                return self._decide(_Row(self._start(row.round + 1), row.round + 1, self._injection), scores)
            mask[ends] = False
        return row, mask if mask.any() else only(ends, len(scores))
