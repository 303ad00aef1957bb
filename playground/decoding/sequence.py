"""One run, as a value. It says which logits it needs, takes them, and can fork. It never calls the model.

while request := sequence.next_request():
    sequence.take(request.logits(context))
"""

import codecs
import copy
from dataclasses import replace
from typing import Any, Self

from playground.decoding.hooks import Hook
from playground.decoding.plan import Plan
from playground.decoding.record import injected_step, judge
from playground.decoding.rounds import AnswerRound, OpenRound
from playground.decoding.step import step
from playground.decoding.thinking import ThinkingRound
from playground.errors import PlaygroundError
from playground.models.prompt import Prompt
from playground.models.protocol import Logits, Request
from playground.results.scores import Scores
from playground.results.trace import FinishReason, Round, Step
from playground.scoring.choices import option_scorer
from playground.scoring.scorer import OptionScorer


class Sequence:
    def __init__(self, plan: Plan, *hooks: Hook) -> None:
        """Every round has these hooks, before its own."""
        self.plan, self.hooks = plan, hooks
        self.tokens = list(plan.prompt_tokens)
        self.steps: list[Step] = []
        self.rounds: list[Round] = []  # those that are closed
        self.notes: list[str] = []
        self.value: Any = None
        self.finish_reason: FinishReason | None = None
        self.scorer: OptionScorer | None = None  # while one is set, its logits are requested first
        self._unfinished = [b""]  # after each step, the bytes of a character that is not yet whole
        self.round: OpenRound = (ThinkingRound if plan.settings.thinking else AnswerRound).start(self)

    def next_request(self) -> Request | None:
        """Close the rounds that are over, and say which logits are needed next. None once the run is over."""
        while not self.finish_reason:
            if self.scorer and (request := self.scorer.request()):
                return request
            if self.round.injection or not self.round.end_if_due(len(self.steps)):
                return Request(list(self.tokens))
            self._probe_and_close()
        return None

    def take(self, logits: Logits) -> None:
        """Move on with the logits that were requested."""
        if self.scorer and self.scorer.request():
            self.scorer.take(logits)
        elif self.round.injection:
            pick, *self.round.injection = self.round.injection
            self.append(injected_step(self, logits[0], pick))
        else:
            step(self, logits[0])

    def fail(self, error: PlaygroundError) -> None:
        """The logits could not be had. A run can do without its probe, and without nothing else."""
        if self.round.injection or not self.round.finish_reason:
            raise error
        self.scorer = None
        self.notes.append(f"Round {len(self.rounds) + 1} has no probe. {error}")
        self._close(None)

    def draft(self) -> list[int]:
        """A guess at the next tokens, for a driver to feed in the same pass."""
        return next(filter(None, (hook.draft(self) for hook in self.round.hooks)), None) or self.round.draft(self)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.tokens, twin.steps, twin._unfinished = self.tokens.copy(), self.steps.copy(), self._unfinished.copy()
        twin.rounds, twin.notes = self.rounds.copy(), self.notes.copy()
        twin.round, twin.scorer = self.round.fork(), self.scorer and self.scorer.fork()
        return twin

    @property
    def drops_space(self) -> bool:
        """Whether the tokenizer's own decoding would drop a space at the start of the next token."""
        return self.plan.prompt.drops_space and not self.steps

    def append(self, record: Step, pointer: str | None = None) -> None:
        self._unfinished.append(self.spelled(record.token_id)[1])
        self.tokens.append(record.token_id)
        self.steps.append(replace(record, pointer=pointer))

    def take_back(self) -> bytes:
        """Remove the last step, and return its bytes."""
        del self._unfinished[-1], self.steps[-1]
        return self._bytes_of(self.tokens.pop())

    def _bytes_of(self, token: int) -> bytes:
        vocabulary = self.plan.vocabulary
        return (vocabulary.opening if self.drops_space and vocabulary.opening else vocabulary).tokens[token]

    def spelled(self, token: int) -> tuple[str, bytes]:
        """The characters that this token would complete, and the bytes that it would leave over."""
        data = self._unfinished[-1] + self._bytes_of(token)
        text, used = codecs.utf_8_decode(data, "ignore", False)
        return text, data[used:]

    def transcript(self, more: bytes = b"") -> Prompt:
        """The prompt and all that has been written since, with special tokens by name."""
        tokens = self.plan.vocabulary.tokens
        steps = [step for step in self.steps if not step.is_end or step.cause == "answer_prefix"]
        written = b"".join(tokens[step.token_id] or step.piece.encode() for step in steps)
        return replace(self.plan.prompt.extended((written + more).decode(errors="ignore")), notes=())

    def take_scores(self) -> Scores | None:
        """The result of the scorer that was set, if one was."""
        scorer, self.scorer = self.scorer, None
        return scorer.scores() if scorer else None

    def _probe_and_close(self) -> None:
        continuation, options = self.plan.settings.continuation, self.plan.settings.probe
        if not (continuation and options and self.round.is_probed):
            return self._close(None)
        if scores := self.take_scores():
            return self._close(scores)
        so_far, lead = self.transcript(), self.round.before_probe(self) + continuation.probe_prefix
        prompt = replace(so_far, text=so_far.text.removesuffix(self.round.texts()[1]) + lead)
        try:
            self.scorer = option_scorer(self.plan.model, prompt, options, "boundary")
        except PlaygroundError as error:
            self.fail(error)
        return None

    def _close(self, probe: Scores | None) -> None:
        valid, self.value = judge(self.round, self.notes)
        self.rounds.append(Round(self.round.texts()[0], probe, valid, self.round.kind))
        following = self.round.following(self)
        if isinstance(following, OpenRound):
            self.round = following
        else:
            self.finish_reason = following
