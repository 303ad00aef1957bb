"""Go back to a step of an earlier run: to take another path from it, or to ask what else was allowed there."""

from dataclasses import dataclass, replace

from playground.decoding.generate import Stream
from playground.decoding.menu import Menu
from playground.decoding.run import Run
from playground.decoding.sampling import Distribution
from playground.decoding.settings import Settings, check_text, whole_number
from playground.decoding.writer import Script
from playground.errors import PlaygroundError
from playground.models.protocol import Model
from playground.models.vocabulary import Vocabulary
from playground.results.trace import Candidate, Cause, Trace

_FOUND = 30


def branch(model: Model, trace: Trace, step: int, token: int | str) -> Trace:
    """Repeat a run up to `step`, write another allowed token there, by id or by text, and generate on."""
    return branch_stream(model, trace, step, token).finish()


def branch_stream(model: Model, trace: Trace, step: int, token: int | str) -> Stream:
    moment = Moment.at(model, trace, step)
    chosen = _token_id(model.vocabulary, token)
    if reason := moment.menu.reason_against(chosen, model.vocabulary):
        raise PlaygroundError(f"{model.vocabulary.piece(chosen)!r} is not allowed at step {step}: {reason}.")
    script = _script(trace, step)
    script.picks[trace.steps[step].round, step] = (chosen, "branch")
    return Stream(Run(model, Settings.from_dict(trace.settings), script))


def _token_id(vocabulary: Vocabulary, token: int | str) -> int:
    if isinstance(token, str):
        found = [t for t in range(len(vocabulary)) if vocabulary.piece(t) == token]
        if not found:
            raise PlaygroundError(f"{token!r} is not a single token of this model.")
        return found[-1]
    if whole_number("token", token, 0) >= len(vocabulary):
        raise PlaygroundError(f"The model has no token {token}.")
    return int(token)


def _script(trace: Trace, step: int) -> Script:
    """Only the model's and the user's picks are pinned. What the playground injected follows from them again."""
    earlier = trace.steps[:step]
    picks: dict[tuple[int, int], tuple[int, Cause | None]] = {
        (s.round, index): (s.token_id, s.cause) for index, s in enumerate(earlier) if s.cause in (None, "branch")
    }
    return Script([s.token_id for s in earlier], picks)


@dataclass(frozen=True)
class Trial:
    """A text tried at a step: the chance of its usual tokens, and the objection to it if there is one."""

    pieces: list[str]
    prob: float
    reason: str | None


@dataclass(frozen=True)
class Moment:
    """The model and the masks as they stood just before one step of a run."""

    model: Model
    tokens: list[int]
    menu: Menu

    @classmethod
    def at(cls, model: Model, trace: Trace, step: int) -> "Moment":
        if whole_number("step", step, 0) >= len(trace.steps):
            raise PlaygroundError(f"The run has {len(trace.steps)} steps, numbered from 0, so there is no step {step}.")
        if trace.steps[step].cause not in (None, "branch"):
            raise PlaygroundError(f"The playground wrote step {step} itself, so there was no choice to make there.")
        script = _script(trace, step + 1)
        run = Run(model, Settings.from_dict(trace.settings).without_probe(), script)
        moments: list[Moment] = []

        def keep(menu: Menu) -> None:
            if (run.writer.round, len(run.writer.steps)) == (trace.steps[step].round, step):
                moments.append(cls(model, list(run.writer.tape.tokens), replace(menu, cursor=menu.cursor.fork())))

        run.writer.on_menu = keep
        for index, (new, old) in enumerate(zip(Stream(run), trace.steps, strict=False)):
            if (new.token_id, new.piece) != (old.token_id, old.piece) or index == step:
                break
        if not moments or [s.piece for s in run.writer.steps[: step + 1]] != [s.piece for s in trace.steps[: step + 1]]:
            raise PlaygroundError(f"This model can't retrace the run, which was made with {trace.model['name']}.")
        run.writer.tape.context.share()
        return moments[-1]

    def search(self, query: str) -> tuple[int, list[Candidate]]:
        """How many allowed tokens hold the query, in any case, and the likeliest of them."""
        vocabulary, weights, wanted = self.model.vocabulary, self.menu.distribution, query.casefold()
        found = [t for t in weights.ids.tolist() if wanted in vocabulary.piece(t).casefold()]
        found.sort(key=lambda token: -weights.logprobs[token])
        return len(found), [self.menu.candidate(token, vocabulary) for token in found[:_FOUND]]

    def attempt(self, text: str) -> Trial:
        check_text("The text to try", text)
        vocabulary, cursor = self.model.vocabulary, self.menu.cursor.fork()
        tokens = vocabulary.spell(text.encode())
        if not tokens or len(tokens) > min(64, self.model.context_length - len(self.tokens)):
            raise PlaygroundError("Try a text of 1 to 64 tokens that fits in the model's context.")
        reason, prob = None, 1.0
        rows = self.model.context().logits(self.tokens + tokens[:-1], len(tokens))
        for index, (token, logits) in enumerate(zip(tokens, rows, strict=True)):
            menu = Menu(cursor, Distribution.of(logits, cursor.guide.allowed()), ()) if index else self.menu
            prob *= menu.distribution.prob(token)
            if not (reason := reason or menu.reason_against(token, vocabulary)):
                cursor.advance(token, vocabulary.tokens[token])
        return Trial([vocabulary.piece(token) for token in tokens], prob, reason)
