"""Write down what happened: a `Step` for each token, a verdict for each round, and the `Trace` that they add up to."""

import copy
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from playground.constraints.constraint import Constraint
from playground.constraints.cursor import Cursor
from playground.constraints.isolation import WorkerLost
from playground.decoding.distribution import Distribution
from playground.decoding.mask import TokenMask, only
from playground.decoding.sampler import Sampler
from playground.decoding.stacks import TOO_AMBIGUOUS, StepStacks
from playground.decoding.state import OpenRound, Pick, RunState
from playground.models.protocol import Logits
from playground.results.trace import Candidate, ConstraintRecord, Kind, Round, Step, Trace
from playground.scoring.fields import with_distributions

# A step shows this many of the model's likeliest tokens, and this many of the likeliest that were allowed.
CANDIDATES = 6


def chosen_step(state: RunState, mask: TokenMask, distribution: Distribution, sampler: Sampler, pick: Pick) -> Step:
    """The record of a token that was picked under the mask. Call it before the cursor moves on."""
    step = _step(state, distribution, pick, _kind_of(pick, mask.cursor), mask.reason_against)
    if state.plan.settings.uses_sampler:
        step = replace(step, candidates=_with_stages(state, step.candidates, distribution, sampler))
    constraint = state.round.constraint
    if constraint is None:
        return step
    path = mask.cursor.guide.path(step.text)
    return replace(
        step,
        constraint=state.plan.constraints.index(constraint),
        budget_masked=mask.budget_masked,
        path=path,
        state=path[0] if path else None,
        next_state=path[-1] if path else None,
    )


def injected_step(state: RunState, logits: Logits, pick: Pick) -> Step:
    """The record of a token that is written outside any constraint. It still shows what the model thought of it."""

    def reason_against(token: int) -> str | None:
        return None if token == pick.token else "the playground writes its own text here"

    distribution = Distribution.of(logits, only([pick.token], len(logits)))
    return _step(state, distribution, pick, "injected", reason_against)


def _kind_of(pick: Pick, cursor: Cursor) -> Kind:
    """A token is "forced" if the constraint fixed its text, even if other tokens could have spelled that text."""
    if pick.cause:
        return "injected"
    data = cursor.tokens[pick.token]
    is_forced = cursor.guide.forced().startswith(data) if data else cursor.only_end_is_left
    return "forced" if is_forced else "sampled"


def _step(
    state: RunState, distribution: Distribution, pick: Pick, kind: Kind, reason_against: Callable[[int], str | None]
) -> Step:
    vocabulary = state.plan.vocabulary
    shown = {pick.token, *distribution.top_allowed(CANDIDATES), *distribution.top(CANDIDATES)}
    candidates = [
        candidate(distribution, token, vocabulary.piece(token), reason_against(token))
        for token in distribution.ranked(shown)
    ]
    text, _ = state.decoded(pick.token)
    return Step(
        token_id=pick.token,
        text=text,
        kind=kind,
        round=len(state.rounds),
        allowed=len(distribution.allowed_ids),
        allowed_mass=distribution.allowed_mass,
        prob=distribution.prob(pick.token),
        masked_prob=distribution.masked_prob(pick.token),
        state=None,
        next_state=None,
        candidates=tuple(candidates),
        piece=vocabulary.piece(pick.token),
        is_end=pick.token in state.round.cursor.vocabulary.end_ids,
        cause=pick.cause,
    )


def _with_stages(
    state: RunState, candidates: tuple[Candidate, ...], distribution: Distribution, sampler: Sampler
) -> tuple[Candidate, ...]:
    """The candidates, and any that a penalty brought to the top, with what the sampler did to each."""
    shown = {each.token_id: each for each in candidates}
    if state.plan.settings.has_penalty:
        for token in sampler.top(CANDIDATES):
            shown.setdefault(token, candidate(distribution, token, state.plan.vocabulary.piece(token)))
    return tuple(
        replace(
            shown[token],
            logit=sampler.logit(token),
            in_prompt=token in sampler.seen.prompt,
            in_output=sampler.seen.output.count(token),
            final_prob=sampler.final_prob(token),
            dropped_by=sampler.dropped_by(token),
        )
        for token in distribution.ranked(shown)
    )


def candidate(distribution: Distribution, token: int, piece: str, reason: str | None = None) -> Candidate:
    """`reason` says why the token was blocked, if it was."""
    return Candidate(
        token_id=token,
        text=piece,
        prob=distribution.prob(token),
        masked_prob=distribution.masked_prob(token),
        allowed=not reason,
        reason=reason,
    )


def judge(round_: OpenRound, notes: list[str]) -> tuple[bool, Any]:
    """Whether the round's text is valid, and its value as data. Whatever is amiss is added to `notes`."""
    constraint = round_.constraint
    is_complete = round_.finish_reason == "complete"
    if constraint is None:
        return is_complete, None
    text = round_.text
    notes.extend([note for note in constraint.narrowing_notes(text, round_.blocked) if note not in notes])
    if not is_complete:
        return False, None

    is_valid = _passes_independent_check(constraint, text, notes)
    try:
        value = constraint.value_of(text)
    except ValueError:
        notes.append("Python can't read this JSON, so the run has no value.")
        return is_valid, None
    if round_.fields:
        value = with_distributions(value, round_.fields)
    return is_valid, value


def calls_in(round_: OpenRound, notes: list[str]) -> tuple[dict[str, Any], ...]:
    """The round's whole tool calls, even if it was cut off after them."""
    try:
        return tuple(round_.constraint.tool_calls(round_.text)) if round_.constraint else ()
    except WorkerLost as lost:
        notes.append(f"Reading the tool calls {lost}, so they are only in the text.")
        return ()


def _passes_independent_check(constraint: Constraint, text: str, notes: list[str]) -> bool:
    """The engine that made the masks is not trusted to judge its own output."""
    try:
        violation = constraint.violation(text)
    except WorkerLost as lost:
        notes.append(f"The independent check {lost}, so the verdict is the engine's own.")
        return True
    if violation is None:
        return True
    where = f" at {violation.where}" if violation.where else ""
    rule = f"The output breaks `{violation.keyword}`{where}: " if violation.keyword else ""
    notes.append(f"{rule}{violation.message}.")
    return False


def trace_of(state: RunState, step_count: int | None = None, seconds: float = 0) -> Trace:
    """The run so far, or its first `step_count` steps. A run that is not over counts as cancelled."""
    plan = state.plan
    reason = state.finish_reason or "cancelled"
    is_complete = reason == "complete"
    steps = state.steps[:step_count]
    rounds = list(state.rounds)
    if reason == "cancelled":
        rounds.append(_unfinished_round(state, steps))

    notes = [*plan.notes, *state.notes]
    if reason == "max_tokens" and plan.is_short_of_context:
        length = plan.model.context_length
        notes.append(f"The model's context of {length:,} tokens left room for only {plan.max_tokens:,}.")
    stacks = StepStacks(plan.constraints)
    steps_with_stacks = stacks.settled(steps)
    if stacks.run.gave_up:
        notes.append(TOO_AMBIGUOUS)

    return Trace(
        text="".join(step.text for step in steps),
        value=state.value if is_complete else None,
        finish_reason=reason,
        valid=is_complete and all(round_.valid for round_ in rounds if round_.kind == "answer"),
        steps=steps_with_stacks,
        rounds=tuple(rounds),
        choices={field.pointer: field.scores for field in state.round.fields} | state.tool_choices,
        prompt=plan.prompt.text,
        model=asdict(plan.model.info),
        settings=copy.deepcopy(plan.settings.to_dict()),
        constraints=tuple(ConstraintRecord.of(constraint) for constraint in plan.constraints),
        notes=tuple(notes),
        seconds=seconds,
        tool_calls=list(state.tool_calls),
    )


def _unfinished_round(state: RunState, steps: list[Step]) -> Round:
    """The open round as far as these steps go, without the text that was injected at its start."""
    text = ""
    for step in steps:
        if step.round == len(state.rounds) and step.cause not in ("continuation", "answer_prefix"):
            text += step.text
    return Round(text, kind=state.round.kind)
