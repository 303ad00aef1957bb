"""Go back to a step of an earlier run: to take another path from it, or to ask what else was allowed there."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from playground.arguments import check_text, checked, whole_number
from playground.constraints.kinds import start_cursor
from playground.decoding.budget import budgets
from playground.decoding.driver import Driver, Stream
from playground.decoding.hooks import Hook, Pick
from playground.decoding.mask import TokenMask
from playground.decoding.plan import Plan
from playground.decoding.record import candidate
from playground.decoding.sampling import Distribution
from playground.decoding.sequence import Sequence
from playground.decoding.settings import Settings
from playground.decoding.step import token_mask
from playground.errors import PlaygroundError
from playground.models.protocol import Model, Request
from playground.models.vocabulary import Vocabulary
from playground.plural import plural
from playground.results.trace import Candidate, Trace

_FOUND = 30


@dataclass(frozen=True)
class Replay(Hook):
    """Follows an earlier run. `picks` are by round and step. What was injected follows from them again."""

    tokens: list[int]
    picks: dict[tuple[int, int], Pick]

    def choose(self, sequence: Sequence, distribution: Distribution, pick: Pick) -> Pick:
        earlier = self.picks.get((len(sequence.rounds), len(sequence.steps)))
        return earlier if earlier and distribution.mask[earlier.token] else pick

    def draft(self, sequence: Sequence) -> list[int]:
        return self.tokens[len(sequence.steps) :]


@checked
def branch(model: Model, trace: Trace, step: int, token: int | str) -> Trace:
    """Repeat a run up to `step`, write another allowed token there, by id or by text, and generate on."""
    return branch_stream(model, trace, step, token).finish()


def branch_stream(model: Model, trace: Trace, step: int, token: int | str) -> Stream:
    chosen = _token_id(model.vocabulary, token)
    driver = _retrace(model, trace, Settings.from_dict(trace.settings), step, Pick(chosen, "branch"))
    if reason := token_mask(driver.sequence).reason_against(chosen):
        raise PlaygroundError(f"{model.vocabulary.piece(chosen)!r} is not allowed at step {step}: {reason}.")
    return Stream(driver)


def in_budget(model: Model, trace: Trace) -> Settings:
    """Settings under which a cut-off run finishes, with its branches. They have more tokens only if it needs them."""
    settings = Settings.from_dict(trace.settings)
    plan = Plan(model, settings)
    rounds, needed = budgets(settings, model.vocabulary, len(plan.injection), plan.prompt.drops_space)
    kept = trace.steps[: _last_branch(trace) + 1]
    if answer := [s for s in kept if trace.rounds[s.round].kind == "answer" and s.cause != "answer_prefix"]:
        attempt = sum(round_.kind == "answer" for round_ in trace.rounds[: answer[-1].round])
        own = [step for step in answer if step.round == answer[-1].round and step.constraint is not None]
        drops_space = plan.prompt.drops_space and own[0] is kept[0]
        cursor = start_cursor(settings.constraint_of(attempt), model.vocabulary, drops_space)
        for step in own:
            cursor.advance(step.token_id)
        needed = len(answer) + (rounds[attempt].distances.fewest_tokens(cursor.guide) or 0) + rounds[attempt].reserved
    return replace(settings, finish_in_budget=True, max_tokens=max(needed, settings.max_tokens))


def rerun(model: Model, trace: Trace, settings: Settings) -> Stream:
    """A run again under other settings, by way of its branches."""
    if (step := _last_branch(trace)) < 0:
        return Stream.start(model, settings)
    return Stream(_retrace(model, trace, settings, step, Pick(trace.steps[step].token_id, "branch")))


def _last_branch(trace: Trace) -> int:
    return max((index for index, step in enumerate(trace.steps) if step.cause == "branch"), default=-1)


def _token_id(vocabulary: Vocabulary, token: int | str) -> int:
    if isinstance(token, str):
        found = [t for t in range(len(vocabulary)) if vocabulary.piece(t) == token]
        if not found:
            raise PlaygroundError(f"{token!r} is not a single token of this model.")
        return found[-1]
    if whole_number("token", token, 0) >= len(vocabulary):
        raise PlaygroundError(f"The model has no token {token}.")
    return int(token)


def _retrace(model: Model, trace: Trace, settings: Settings, step: int, then: Pick | None = None) -> Driver:
    """A driver whose sequence stands just before the step, where it will pick `then`."""
    if whole_number("step", step, 0) >= len(trace.steps):
        raise PlaygroundError(
            f"The run has {plural(len(trace.steps), 'step')}, numbered from 0, so there is no step {step}."
        )
    if (there := trace.steps[step]).cause not in (None, "branch"):
        raise PlaygroundError(f"The playground wrote step {step} itself, so there was no choice to make there.")
    earlier, place, vocabulary = trace.steps[:step], (there.round, step), model.vocabulary
    picks = {(s.round, i): Pick(s.token_id, s.cause) for i, s in enumerate(earlier) if s.cause in (None, "branch")}
    replay = Replay([s.token_id for s in earlier], picks | ({place: then} if then else {}))
    sequence = Sequence(Plan(model, settings), replay)
    driver = Driver(sequence, model.context())
    if all(0 <= s.token_id < len(vocabulary) and vocabulary.piece(s.token_id) == s.piece for s in [*earlier, there]):
        while sequence.next_request() and (len(sequence.rounds), len(sequence.steps)) < place:
            driver.feed()
        written = [s.token_id for s in sequence.steps]
        if sequence.next_request() and len(sequence.rounds) == there.round and written == replay.tokens:
            return driver
        raise PlaygroundError(f"The run can't be retraced: its settings don't lead to its first {step} tokens here.")
    raise PlaygroundError(f"This model can't retrace the run, which was made with {trace.model['name']}.")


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
        driver = _retrace(model, trace, Settings.from_dict(trace.settings).without_probe(), step)
        tokens, mask = driver.sequence.tokens, token_mask(driver.sequence)
        distribution = Distribution.of(driver.logits(Request(tokens))[0], mask.allowed)
        driver.context.share()
        return cls(tokens, mask, distribution)

    def search(self, vocabulary: Vocabulary, query: str) -> tuple[int, list[Candidate]]:
        """How many allowed tokens hold the query, in any case, and the likeliest of them."""
        distribution, wanted = self.distribution, query.casefold()
        found = [t for t in distribution.ids.tolist() if wanted in vocabulary.piece(t).casefold()]
        found.sort(key=lambda token: -distribution.logprobs[token])
        return len(found), [candidate(distribution, token, vocabulary.piece(token)) for token in found[:_FOUND]]

    def answer(self, model: Model, text: str) -> dict[str, Any]:
        """A search and an attempt, as the view takes them."""
        (count, candidates), trial = self.search(model.vocabulary, text := text[:200]), None
        with contextlib.suppress(PlaygroundError):  # an empty or unspellable text still searches
            trial = vars(self.attempt(model, text))
        return {"count": count, "candidates": list(map(vars, candidates)), "trial": trial}

    def attempt(self, model: Model, text: str) -> Trial:
        check_text("The text to try", text)
        tokens, cursor = model.vocabulary.spell(text.encode()), self.mask.cursor.fork()
        if not tokens or len(tokens) > min(64, model.context_length - len(self.tokens)):
            raise PlaygroundError("Try a text of 1 to 64 tokens that fits in the model's context.")
        reason, prob, mask = None, 1.0, self.mask
        for token, logits in zip(tokens, model.context().logits(self.tokens + tokens[:-1], len(tokens)), strict=True):
            prob *= Distribution.of(logits, mask.allowed).prob(token)
            if not (reason := reason or mask.reason_against(token)):
                cursor.advance(token)
                mask = TokenMask.of(cursor)
        return Trial([model.vocabulary.piece(token) for token in tokens], prob, reason)
