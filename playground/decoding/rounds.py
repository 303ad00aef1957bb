"""How a round opens, which hooks it has, when it ends, and what follows it.

A plain run has one round. With `Continuation(" But wait,", tries=2)` it has three, and the later two start with that
text. With `Thinking`, the tries are rounds of thinking, and one round of answer follows them.
"""

from playground.constraints.kinds import start_cursor
from playground.constraints.tags.tools import Tools
from playground.decoding.hooks import EndAtMarker, FinishInBudget, Hook, KeepBlocked
from playground.decoding.json_values import LengthCaps, ProbabilityFields
from playground.decoding.plan import Plan
from playground.decoding.state import OpenRound, Pick, RunState
from playground.decoding.thinking import thinking_hooks, thinking_round, tokens_to_close_thought
from playground.decoding.tool_choices import ToolChoices
from playground.errors import PlaygroundError
from playground.results.trace import FinishReason


def first_round(plan: Plan) -> OpenRound:
    if plan.settings.thinking:
        return thinking_round(plan, attempt=0, step_count=0)
    return _answer_round(plan, attempt=0, step_count=0, limit=plan.max_tokens, injection=[])


def hooks_of(state: RunState) -> list[Hook]:
    """New hooks for the round that has just opened, in the order in which a step asks them."""
    if state.round.kind == "thinking":
        return thinking_hooks(state)
    plan = state.plan
    constraint = state.round.constraint
    if constraint is None:
        return []
    hooks: list[Hook] = []
    if plan.budgets:
        hooks.append(FinishInBudget(plan.budgets[state.round.attempt]))
    if constraint.fields:
        hooks.append(ProbabilityFields(constraint.fields))
    has_caps = plan.settings.string_tokens is not None or plan.settings.number_tokens is not None
    if constraint.writes_json and has_caps:
        hooks.append(LengthCaps())
    if state.round.cursor.vocabulary.end_ids != plan.vocabulary.end_ids:
        hooks.append(EndAtMarker())
    if isinstance(constraint, Tools):
        hooks.append(ToolChoices(constraint, state.round.cursor.fork()))
    if constraint.subset_note:
        hooks.append(KeepBlocked())
    return hooks


def end_if_due(state: RunState) -> None:
    """Give the round its `finish_reason` if it is over without another step."""
    round_ = state.round
    if round_.finish_reason:
        return
    is_at_limit = len(state.steps) >= round_.limit
    # When the constraint allows only an end token, the model is asked for it only if it would be written.
    would_write_end = round_.writes_stop and not is_at_limit
    if round_.kind == "answer" and not would_write_end and round_.cursor.only_end_is_left:
        round_.finish_reason = "complete"
    elif is_at_limit:
        round_.finish_reason = "max_tokens"


def following(state: RunState) -> OpenRound | FinishReason:
    """The round that follows the one that has just ended or, if none does, the reason why the run is over."""
    if state.round.kind == "thinking":
        return _after_thinking(state)
    return _after_answer(state)


def draft(state: RunState) -> list[int]:
    """A guess at the round's next tokens: those that are settled already, or else text that the constraint fixes."""
    round_ = state.round
    if round_.injection:
        return [pick.token for pick in round_.injection]
    if round_.unwritten_option:
        return round_.unwritten_option
    try:
        guess = round_.cursor.likely_next(may_choose=True)
        return round_.cursor.vocabulary.spell(guess) if guess else []
    except PlaygroundError:  # the model can't spell the guess
        return []


def _after_thinking(state: RunState) -> OpenRound:
    plan = state.plan
    ended = state.round
    step_count = len(state.steps)
    model_stopped = ended.finish_reason == "complete"
    if model_stopped and ended.attempt < plan.settings.tries and step_count < ended.limit:
        return thinking_round(plan, ended.attempt + 1, step_count)
    if not model_stopped and ended.limit:
        state.notes.append(f"The thinking was cut off at its limit of {ended.limit:,} tokens.")

    injection = [Pick(token, "answer_prefix") for token in tokens_to_close_thought(state) + plan.answer_prefix]
    limit = step_count + len(injection) + plan.max_tokens  # this injection doesn't count towards max_tokens
    return _answer_round(plan, attempt=0, step_count=step_count, limit=limit, injection=injection)


def _after_answer(state: RunState) -> OpenRound | FinishReason:
    ended = state.round
    step_count = len(state.steps)
    assert ended.finish_reason
    if ended.finish_reason != "complete" or ended.writes_stop:
        return ended.finish_reason
    if step_count >= ended.limit:
        return "max_tokens"
    injection = [Pick(token, "continuation") for token in state.plan.injection]
    attempt = ended.attempt + 1
    return _answer_round(state.plan, attempt=attempt, step_count=step_count, limit=ended.limit, injection=injection)


def _answer_round(plan: Plan, *, attempt: int, step_count: int, limit: int, injection: list[Pick]) -> OpenRound:
    """A round under the constraint, which opens when the run has `step_count` steps."""
    settings = plan.settings
    constraint = settings.constraint_of(attempt)
    drops_space = plan.prompt.drops_space and step_count == 0 and not injection
    tokens_left = limit - step_count
    return OpenRound(
        kind="answer",
        attempt=attempt,
        limit=limit,
        constraint=constraint,
        writes_stop=attempt == settings.answer_tries,
        is_probed=len(injection) < tokens_left and not settings.thinking,
        cursor=start_cursor(constraint, plan.vocabulary, drops_space),
        injection=injection[:tokens_left],
        finish_reason="max_tokens" if len(injection) > tokens_left else None,
    )
