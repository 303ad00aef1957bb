"""What deserves a look in a run, each with the step to look at."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from playground.plural import plural
from playground.results.loops import final_loop
from playground.results.scores import LOW_COVERAGE, OVERLAP, Scores
from playground.results.trace import Trace

_CONFIDENT = 0.5
_MOST_OVERRIDES = 2


@dataclass(frozen=True)
class Finding:
    message: str
    step: int | None = None


def findings(trace: Trace) -> list[Finding]:
    notes = [Finding(note) for note in trace.notes]
    return [*_ending(trace), *notes, *_loops(trace), *_overrides(trace), *_budget(trace), *_changes_of_mind(trace)]


def _ending(trace: Trace) -> Iterator[Finding]:
    last = len(trace.steps) - 1 if trace.steps else None
    if trace.finish_reason == "max_tokens":
        yield Finding("The output was cut off by the token limit, before the model finished.", last)
    elif trace.finish_reason == "dead_end":
        yield Finding("The run hit a dead end: the model has no token that the constraint allows here.", last)


def _loops(trace: Trace) -> Iterator[Finding]:
    if loop := final_loop(trace.text):
        step = bisect_right(list(accumulate(len(step.text) for step in trace.steps)), loop.start)
        yield Finding(f"The output loops: {loop.describe()}.", step)


def _overrides(trace: Trace) -> Iterator[Finding]:
    blocked = [
        (step.candidates[0], index)
        for index, step in enumerate(trace.steps)
        if step.candidates and step.kind != "injected" and not step.candidates[0].allowed
    ]
    confident = sorted((entry for entry in blocked if entry[0].prob >= _CONFIDENT), key=lambda entry: -entry[0].prob)
    for wanted, index in sorted(confident[:_MOST_OVERRIDES], key=lambda entry: entry[1]):
        choice = f"it wanted {_quoted(wanted.text)} ({wanted.prob:.0%}) and wrote {_quoted(trace.steps[index].piece)}"
        yield Finding(f"The mask overrode a confident model: {choice}.", index)


def _budget(trace: Trace) -> Iterator[Finding]:
    if steps := [index for index, step in enumerate(trace.steps) if step.budget_masked]:
        yield Finding(f"Tokens were masked at {plural(len(steps), 'step')} so as to finish in budget.", steps[0])


def _changes_of_mind(trace: Trace) -> Iterator[Finding]:
    probed = [(number, round_.scores) for number, round_ in enumerate(trace.rounds) if round_.scores]
    for (_, before), (number, after) in pairwise(probed):
        if before.best != after.best:
            step = next((index for index, step in enumerate(trace.steps) if step.round == number), None)
            change = f"from `{before.best}` to `{after.best}`"
            yield Finding(f"In round {number + 1} the leading answer changed {change}.", step)


def scores_notes(scores: Scores) -> list[str]:
    notes = list(scores.notes)
    if scores.best != scores.masked_best:
        notes.append(
            f"The winners differ. The model believes `{scores.best}`, but masking token by token favours "
            f"`{scores.masked_best}`: it commits to a first token, then inflates whatever the options leave after it."
        )
    if scores.best != scores.best_per_char and scores.expected_value is None and scores.end != "delimiter":
        longer = f"Per character, `{scores.best_per_char}` wins."
        notes.append(f"`{scores.best}` is the likeliest, but short options have it easier. {longer}")
    if scores.coverage > 1.0005:
        notes.append(OVERLAP)
    if len(scores.options) == 1 and scores.end != "delimiter":
        notes.append(
            "There is only one option, so its `prob` is 100% whatever the model believes. Only coverage tells."
        )
    if scores.coverage < LOW_COVERAGE:
        instead = ", ".join(f"{_quoted(text)} ({prob:.0%})" for text, prob in scores.elsewhere[:3] if prob >= 0.005)
        share = f"{scores.coverage:.1%}" if scores.coverage >= 0.001 else "under 0.1%"
        notes.append(
            f"Coverage is low: the options catch {share} of the model's probability, so these bars rank "
            "answers that it mostly didn't mean to give." + (f" It wanted to write {instead}." if instead else "")
        )
    return notes


def _quoted(piece: str) -> str:
    return "`" + piece.replace(" ", "␣").replace("\n", "↵").replace("`", "ˋ") + "`"
