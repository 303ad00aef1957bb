"""How a token is chosen: mask, sample, advance. Thinking and answering both come through here.

A round is a stretch of text under one constraint, and a plain run has just one (rounds.py). Hooks add the extras, such
as a budget or thinking (hooks.py). On a first reading, take the list of hooks to be empty.
"""

from playground.decoding.distribution import Distribution
from playground.decoding.hooks import Hook, NeedsScores
from playground.decoding.mask import TokenMask
from playground.decoding.record import chosen_step
from playground.decoding.sampler import Sampler
from playground.decoding.state import Pick, RunState
from playground.models.protocol import Logits


def step(state: RunState, hooks: list[Hook], logits: Logits) -> NeedsScores | None:
    """Write one token, or end the round. If a hook needs scores first, do neither and return its request."""
    round_ = state.round
    settings = state.plan.settings

    # Mask: which tokens may come next?
    mask = token_mask(state, hooks)
    if not mask.allowed.any():
        round_.finish_reason = "dead_end"
        return None

    # Sample one of them. A hook may put another in its place.
    distribution = Distribution.of(logits, mask.allowed)
    sampler = Sampler.of(distribution, logits, settings, state.seen)
    pick = Pick(sampler.draw(settings.seed, len(state.steps)))
    for hook in hooks:
        chosen = hook.choose(state, distribution, pick)
        if isinstance(chosen, NeedsScores):
            return chosen
        pick = chosen
    if pick.token in round_.stops:
        round_.finish_reason = "complete"
        if not round_.writes_stop:
            return None  # the continuation, or the answer, takes the end token's place

    # Advance: record the step, and move the constraint's cursor past the token.
    record = chosen_step(state, mask, distribution, sampler, pick)
    round_.cursor.advance(pick.token)
    state.append(record, round_.cursor.pointer)
    for hook in hooks:
        hook.advanced(state)
    return None


def token_mask(state: RunState, hooks: list[Hook]) -> TokenMask:
    """The tokens that the constraint allows next, less those that a hook rules out."""
    mask = TokenMask.of(state.round.cursor, state.round.special_stops)
    for hook in hooks:
        mask = hook.narrow(state, mask)
    return mask
