"""One sequence being written: weigh the next token under a mask, pick one, and record the step."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from math import exp

import numpy as np

from playground.constraints.constraint import Constraint, token_table
from playground.constraints.expression import ANY_TEXT
from playground.constraints.guide import Guide, Mask
from playground.constraints.machine.automaton import Automaton
from playground.constraints.machine.guide import MachineGuide
from playground.constraints.schema.position import JsonPosition
from playground.decoding.prompt import Prompt
from playground.decoding.reasons import blocked_because
from playground.decoding.sampling import Distribution, top_indices
from playground.decoding.settings import Settings
from playground.decoding.tape import Tape
from playground.models.protocol import Context, Model
from playground.models.vocabulary import Vocabulary
from playground.results.trace import Candidate, Cause, Kind, Step

_CANDIDATES = 6


@cache
def _any_text() -> Automaton:
    return Automaton.of(ANY_TEXT, max_states=1)


@dataclass
class Cursor:
    """Where one round has got to under its constraint. With none, the guide still keeps the text valid UTF-8."""

    constraint: Constraint | None
    number: int | None
    guide: Guide
    written: bytes = b""
    position: JsonPosition | None = None

    @classmethod
    def start(cls, constraint: Constraint | None, number: int | None, vocabulary: Vocabulary) -> "Cursor":
        guide = constraint.guide(vocabulary) if constraint else MachineGuide(token_table(_any_text(), vocabulary))
        return cls(
            constraint, number, guide, b"", JsonPosition() if constraint and constraint.kind == "schema" else None
        )

    @property
    def subject(self) -> str:
        return "text" if self.constraint is None else "pattern" if self.constraint.kind == "regex" else "schema"

    def advance(self, token: int, data: bytes) -> None:
        self.guide.advance(token)
        self.written += data
        self.position = self.position and self.position.after(data)

    def fork(self) -> "Cursor":
        return replace(self, guide=self.guide.fork())


@dataclass(frozen=True)
class Narrowing:
    """A mask on top of the constraint's, and the reason given for the tokens that it blocks."""

    mask: Mask
    reason: str
    is_budget: bool = False


@dataclass(frozen=True)
class Menu:
    """Everything known just before a token is picked."""

    cursor: Cursor
    distribution: Distribution
    narrowings: tuple[Narrowing, ...]

    def reason_against(self, token: int, vocabulary: Vocabulary) -> str | None:
        if self.distribution.mask[token]:
            return None
        cursor, data = self.cursor, vocabulary.tokens[token]
        narrowed = next((narrowing.reason for narrowing in self.narrowings if not narrowing.mask[token]), None)
        if not data and token not in vocabulary.end_ids:
            return "a special token is never part of the text" if cursor.constraint or not narrowed else narrowed
        objection = blocked_because(data, cursor.guide, cursor.written, cursor.subject)
        return objection or narrowed or "after this, no token of the model's could finish the text"

    def candidate(self, token: int, vocabulary: Vocabulary) -> Candidate:
        reason, weights = self.reason_against(token, vocabulary), self.distribution
        return Candidate(
            token, vocabulary.piece(token), weights.prob(token), weights.masked_prob(token), not reason, reason
        )


@dataclass
class Script:
    """An earlier run to follow. `picks` holds its token, and the cause if any, at each round and step index."""

    tokens: list[int] = field(default_factory=list)
    picks: dict[tuple[int, int], tuple[int, Cause | None]] = field(default_factory=dict)


class Writer:
    def __init__(self, model: Model, prompt: Prompt, settings: Settings, script: Script, context: Context) -> None:
        self.model, self.vocabulary, self.prompt, self.settings, self.script = (
            model,
            model.vocabulary,
            prompt,
            settings,
            script,
        )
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
        top = {token, *top_indices(weights.logprobs, _CANDIDATES), *weights.top_allowed(_CANDIDATES)}
        candidates = tuple(
            menu.candidate(t, self.vocabulary) for t in sorted(top, key=lambda t: (-weights.logprobs[t], t))
        )
        allowed = cursor.guide.allowed() if any(n.is_budget for n in menu.narrowings) else None
        budget_masked = sum(
            int((allowed & ~n.mask).sum()) for n in menu.narrowings if allowed is not None and n.is_budget
        )
        kind: Kind = "injected" if cause else "forced" if self._is_forced(cursor.guide, data) else "sampled"
        automaton, state = cursor.constraint and cursor.constraint.automaton, cursor.guide.state
        step = self._step(token, weights, kind, cause, candidates)
        path = tuple(automaton.walk(step.text, state or 0)) if automaton else ()
        cursor.advance(token, data)
        self.steps.append(
            replace(
                step,
                state=path[0] if path else None,
                next_state=path[-1] if path else None,
                path=path,
                constraint=cursor.number,
                pointer=cursor.position.pointer if cursor.position else None,
                budget_masked=budget_masked,
            )
        )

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
            top = sorted({token, *top_indices(weights.logprobs, _CANDIDATES)}, key=lambda t: (-weights.logprobs[t], t))
            reason = "the playground writes its own text here"
            candidates = tuple(
                Candidate(
                    t,
                    self.vocabulary.piece(t),
                    weights.prob(t),
                    float(t == token),
                    t == token,
                    None if t == token else reason,
                )
                for t in top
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
