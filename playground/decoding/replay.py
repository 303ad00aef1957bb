"""Go back to a step of an earlier run: to go on, to take another path, or to ask what else was allowed there.

A trace holds no KV cache or cursor. So the run is made again from its settings, with a hook that repeats its picks.
"""

import contextlib
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from playground.arguments import check_text, checked, whole_number
from playground.decoding.distribution import Distribution
from playground.decoding.driver import Driver, Stream
from playground.decoding.hooks import Hook
from playground.decoding.mask import TokenMask
from playground.decoding.plan import Plan
from playground.decoding.record import candidate
from playground.decoding.sequence import Sequence
from playground.decoding.settings import Settings
from playground.decoding.state import Pick, RunState
from playground.decoding.step import token_mask
from playground.errors import PlaygroundError
from playground.models.logprobs import log_softmax
from playground.models.protocol import Model, Request
from playground.models.vocabulary import Vocabulary
from playground.plural import plural
from playground.results.trace import Candidate, Step, Trace

_MOST_FOUND = 30
_LONGEST_QUERY = 200
_LONGEST_TRIAL = 64

Place = tuple[int, int]
"""The numbers of a round and of a step. Where a round ends without writing a token, the next has the same step."""


@dataclass(frozen=True)
class Replay(Hook):
    """Repeats the picks of an earlier run. The tokens that were injected follow from those again."""

    tokens: list[int]
    picks: dict[Place, Pick]

    def choose(self, state: RunState, distribution: Distribution, pick: Pick) -> Pick:
        earlier = self.picks.get(_place_of(state))
        if earlier and distribution.mask[earlier.token]:
            return earlier
        return pick

    def draft(self, state: RunState) -> list[int]:
        return self.tokens[len(state.steps) :]


@checked
def branch(model: Model, trace: Trace, step: int, token: int | str) -> Trace:
    """Repeat a run up to `step`, write another allowed token there, by id or by text, and generate on."""
    return branch_stream(model, trace, step, token).finish()


def branch_stream(model: Model, trace: Trace, step: int, token: int | str) -> Stream:
    """Like `branch`, one step at a time."""
    chosen = _token_id(model.vocabulary, token)
    driver = _retrace(model, trace, Settings.from_dict(trace.settings), step, then=Pick(chosen, "branch"))
    mask = token_mask(driver.sequence.state, driver.sequence.hooks)
    if reason := mask.reason_against(chosen):
        raise PlaygroundError(f"{model.vocabulary.piece(chosen)!r} is not allowed at step {step}: {reason}.")
    return Stream(driver)


def resume(model: Model, trace: Trace, settings: Settings) -> Stream:
    """Repeat every token of a run that was cut off, and generate on. going_on.py makes settings that leave room."""
    if not trace.steps:
        return Stream.start(model, settings)
    step_count = len(trace.steps)
    replay = _replay_of(model, trace, step_count)
    return Stream(_replayed(model, settings, replay, until=(trace.steps[-1].round, step_count)))


def _token_id(vocabulary: Vocabulary, token: int | str) -> int:
    if isinstance(token, str):
        found = [token_id for token_id in range(len(vocabulary)) if vocabulary.piece(token_id) == token]
        if not found:
            raise PlaygroundError(f"{token!r} is not a single token of this model.")
        return found[-1]
    if whole_number("token", token, 0) >= len(vocabulary):
        raise PlaygroundError(f"The model has no token {token}.")
    return int(token)


def _place_of(state: RunState) -> Place:
    return len(state.rounds), len(state.steps)


def _was_chosen(step: Step) -> bool:
    """Whether the model or the user chose the token, and not the playground."""
    return step.cause in (None, "branch")


def _retrace(model: Model, trace: Trace, settings: Settings, step: int, then: Pick | None = None) -> Driver:
    """A driver whose sequence stands just before the step, where it will pick `then`."""
    if whole_number("step", step, 0) >= len(trace.steps):
        raise PlaygroundError(
            f"The run has {plural(len(trace.steps), 'step')}, numbered from 0, so there is no step {step}."
        )
    if not _was_chosen(trace.steps[step]):
        raise PlaygroundError(f"The playground wrote step {step} itself, so there was no choice to make there.")
    target = (trace.steps[step].round, step)
    replay = _replay_of(model, trace, step)
    if then:
        replay.picks[target] = then
    driver = _replayed(model, settings, replay, until=target)
    state = driver.sequence.state
    if state.finish_reason or _place_of(state) != target:
        raise _not_retraced(step)
    return driver


def _replayed(model: Model, settings: Settings, replay: Replay, until: Place) -> Driver:
    """A driver whose sequence has written the replay's tokens again."""
    sequence = Sequence(Plan(model, settings), replay)
    driver = Driver(sequence, model.context())
    while sequence.next_request() and _place_of(sequence.state) < until:
        driver.feed()
    written = [step.token_id for step in sequence.state.steps]
    if written != replay.tokens:
        raise _not_retraced(len(replay.tokens))
    return driver


def _not_retraced(step_count: int) -> PlaygroundError:
    return PlaygroundError(f"The run can't be retraced: its settings don't lead to its first {step_count} tokens here.")


def _replay_of(model: Model, trace: Trace, step_count: int) -> Replay:
    """The hook that repeats the run's first steps."""
    with_next_step = trace.steps[: step_count + 1]
    if not all(_is_in(model.vocabulary, step) for step in with_next_step):
        raise PlaygroundError(f"This model can't retrace the run, which was made with {trace.model['name']}.")
    steps = trace.steps[:step_count]
    picks = _unwritten_stops(with_next_step, model.vocabulary)
    for index, step in enumerate(steps):
        if _was_chosen(step):
            picks[step.round, index] = Pick(step.token_id, step.cause)
    return Replay([step.token_id for step in steps], picks)


def _unwritten_stops(steps: tuple[Step, ...], vocabulary: Vocabulary) -> dict[Place, Pick]:
    """The end token that closes a round is left out if another round follows, so no step records that pick."""
    stops = {}
    for index, (last, following) in enumerate(pairwise(steps), start=1):
        ended_by_marker = last.cause == "respelled"  # the model has to write that marker again
        if following.round > last.round and not ended_by_marker:
            stops[last.round, index] = Pick(vocabulary.end_ids[0])
    if steps and steps[0].round > 0:  # the first round was empty
        stops[0, 0] = Pick(vocabulary.end_ids[0])
    return stops


def _is_in(vocabulary: Vocabulary, step: Step) -> bool:
    """Whether this vocabulary has the step's token, under the same id."""
    return 0 <= step.token_id < len(vocabulary) and vocabulary.piece(step.token_id) == step.piece


@dataclass(frozen=True)
class Trial:
    """A text tried at a step: the chance of its usual tokens, and the objection to it if there is one."""

    pieces: list[str]
    prob: float
    reason: str | None


@dataclass(frozen=True)
class StepInspector:
    """The mask and the model's belief just before one step of a run. It doesn't keep the model alive."""

    tokens: list[int]
    mask: TokenMask
    distribution: Distribution

    @classmethod
    def at(cls, model: Model, trace: Trace, step: int) -> "StepInspector":
        settings = Settings.from_dict(trace.settings).without_probe()
        driver = _retrace(model, trace, settings, step)
        state = driver.sequence.state
        mask = token_mask(state, driver.sequence.hooks)
        logits = driver.logits(Request(state.tokens))[0]
        distribution = Distribution.of(logits, mask.allowed)
        driver.context.share()
        return cls(state.tokens, mask, distribution)

    def search(self, vocabulary: Vocabulary, query: str) -> tuple[int, list[Candidate]]:
        """How many allowed tokens hold the query, in upper or lower case, and the likeliest of them."""
        distribution = self.distribution
        wanted = query.casefold()
        found = [token for token in distribution.allowed_ids.tolist() if wanted in vocabulary.piece(token).casefold()]
        found = distribution.ranked(found)
        likeliest = [candidate(distribution, token, vocabulary.piece(token)) for token in found[:_MOST_FOUND]]
        return len(found), likeliest

    def attempt(self, model: Model, text: str) -> Trial:
        """How likely the model was to write this text here, and whether the constraint would have let it."""
        check_text("The text to try", text)
        tokens = self.mask.cursor.vocabulary.spell(text.encode())
        if not tokens or len(tokens) > min(_LONGEST_TRIAL, model.context_length - len(self.tokens)):
            raise PlaygroundError(f"Try a text of 1 to {_LONGEST_TRIAL} tokens that fits in the model's context.")
        rows = model.context().logits(self.tokens + tokens[:-1], len(tokens))
        prob = 1.0
        for token, logits in zip(tokens, rows, strict=True):
            prob *= float(np.exp(log_softmax(logits)[token]))
        pieces = [model.vocabulary.piece(token) for token in tokens]
        return Trial(pieces, prob, self._reason_against(tokens))

    def _reason_against(self, tokens: list[int]) -> str | None:
        """The reason against the first of these tokens that is blocked. After this step only the constraint counts."""
        cursor = self.mask.cursor.fork()
        mask = self.mask
        for token in tokens:
            if reason := mask.reason_against(token):
                return reason
            cursor.advance(token)
            mask = TokenMask.of(cursor)
        return None

    def answer(self, model: Model, text: str) -> dict[str, Any]:
        """The results of `search` and `attempt` for one text, as the view takes them."""
        text = text[:_LONGEST_QUERY]
        count, candidates = self.search(model.vocabulary, text)
        trial = None
        with contextlib.suppress(PlaygroundError):  # an empty or unspellable text still searches
            trial = vars(self.attempt(model, text))
        return {"count": count, "candidates": [vars(each) for each in candidates], "trial": trial}
