"""One sequence being written: weigh the next token under a mask, pick one, and record the step."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import exp

import numpy as np

from playground.constraints.guide import Guide
from playground.decoding.menu import Cursor, Menu, Narrowing, as_candidate
from playground.decoding.prompt import Prompt
from playground.decoding.sampling import Distribution, top_indices
from playground.decoding.settings import Settings
from playground.decoding.tape import Tape
from playground.models.protocol import Context, Model
from playground.results.trace import Candidate, Cause, Kind, Step

_CANDIDATES = 6
_INJECTING = "the playground writes its own text here"


@dataclass
class Script:
    """An earlier run to follow. `picks` holds its token, and the cause if any, at each round and step index."""

    tokens: list[int] = field(default_factory=list)
    picks: dict[tuple[int, int], tuple[int, Cause | None]] = field(default_factory=dict)


class Writer:
    def __init__(self, model: Model, prompt: Prompt, settings: Settings, script: Script, context: Context) -> None:
        self.model, self.vocabulary = model, model.vocabulary
        self.prompt, self.settings, self.script = prompt, settings, script
        self.tape = Tape(context, prompt.tokens(model), model.context_length)
        self.steps: list[Step] = []
        self.round = 0
        self.held_back = 0
        """How many of the last steps may yet be taken back, and so must not be shown."""
        self.on_menu: Callable[[Menu], None] = lambda menu: None
        self._unfinished = [b""]  # after each step, the bytes of a character that is not yet whole

    def weigh(
        self, cursor: Cursor, narrowings: list[Narrowing], guess: Callable[[], list[int]], extra: int | None = None
    ) -> Menu:
        """`extra` is a special token that is allowed besides the guide's. `guess` drafts the tokens to come."""
        mask = cursor.guide.allowed().copy()
        if extra is not None:
            mask[extra] = True
        for narrowing in narrowings:
            mask &= narrowing.mask
        logits = self.tape.logits(lambda: self.script.tokens[len(self.steps) :] or guess())
        menu = Menu(cursor, Distribution.of(logits, mask), tuple(narrowings))
        self.on_menu(menu)
        return menu

    def pick(self, menu: Menu) -> tuple[int, Cause | None]:
        scripted = self.script.picks.get((self.round, len(self.steps)))
        if scripted and menu.distribution.mask[scripted[0]]:
            return scripted
        settings = self.settings
        return menu.distribution.sample(settings.temperature, settings.top_p, settings.seed, len(self.steps)), None

    def commit(self, menu: Menu, token: int, cause: Cause | None = None) -> None:
        cursor, weights, data = menu.cursor, menu.distribution, self.vocabulary.tokens[token]
        shown = _likeliest(weights, token, *weights.top_allowed(_CANDIDATES))
        candidates = tuple(menu.candidate(t, self.vocabulary) for t in shown)
        kind: Kind = "injected" if cause else "forced" if self._is_forced(cursor.guide, data) else "sampled"
        automaton, state = cursor.constraint and cursor.constraint.automaton, cursor.guide.state
        step = self._step(token, weights, kind, cause, candidates)
        path = tuple(automaton.walk(step.text, state or 0)) if automaton else ()
        step = replace(step, constraint=cursor.number, budget_masked=menu.budget_masked)
        if path:
            step = replace(step, path=path, state=path[0], next_state=path[-1])
        cursor.advance(token, data)
        self.steps.append(replace(step, pointer=cursor.position.pointer if cursor.position else None))

    def _is_forced(self, guide: Guide, data: bytes) -> bool:
        return guide.forced().startswith(data) if data else self.only_end_is_left(guide)

    def only_end_is_left(self, guide: Guide) -> bool:
        return guide.is_complete and np.count_nonzero(guide.allowed()) == len(self.vocabulary.end_ids)

    def inject(self, tokens: list[int], cause: Cause) -> Iterator[None]:
        """Write tokens that stand outside any constraint, still recording what the model thought of each."""
        for index, token in enumerate(tokens):
            mask = np.zeros(len(self.vocabulary), dtype=bool)
            mask[token] = True
            draft = self.script.tokens[len(self.steps) :] or tokens[index:]
            weights = Distribution.of(self.tape.logits(draft.copy), mask)
            candidates = tuple(
                as_candidate(weights, t, self.vocabulary, None if t == token else _INJECTING)
                for t in _likeliest(weights, token)
            )
            self.steps.append(self._step(token, weights, "injected", cause, candidates))
            yield

    def _step(
        self, token: int, weights: Distribution, kind: Kind, cause: Cause | None, candidates: tuple[Candidate, ...]
    ) -> Step:
        """Put the token on the tape, and describe it."""
        data = self._unfinished[-1] + self.vocabulary.tokens[token]
        text, used = codecs.utf_8_decode(data, "ignore", False)
        self._unfinished.append(data[used:])
        self.tape.append(token)
        return Step(
            token_id=token,
            text=text,
            kind=kind,
            round=self.round,
            allowed=len(weights.ids),
            allowed_mass=exp(weights.log_mass),
            prob=weights.prob(token),
            masked_prob=weights.masked_prob(token),
            state=None,
            next_state=None,
            candidates=candidates,
            piece=self.vocabulary.piece(token),
            is_end=token in self.vocabulary.end_ids,
            cause=cause,
        )

    def take_back(self) -> bytes:
        """Remove the last step, and return its bytes."""
        self.tape.pop()
        self._unfinished.pop()
        return self.vocabulary.tokens[self.steps.pop().token_id]

    def transcript(self, more: bytes = b"") -> Prompt:
        """The prompt and all that has been written since, with special tokens by name."""
        tokens = self.vocabulary.tokens
        written = b"".join(tokens[step.token_id] or step.piece.encode() for step in self.steps if not step.is_end)
        return self.prompt.extended((written + more).decode(errors="ignore"))


def _likeliest(weights: Distribution, *besides: int) -> list[int]:
    """The model's top tokens and these others, likeliest first."""
    return sorted({*besides, *top_indices(weights.logprobs, _CANDIDATES)}, key=lambda t: (-weights.logprobs[t], t))
