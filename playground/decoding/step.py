"""How a token is chosen: mask, sample, advance. Thinking and answering both come through here."""

from typing import TYPE_CHECKING

from playground.decoding.hooks import Pick
from playground.decoding.mask import TokenMask
from playground.decoding.record import chosen_step
from playground.decoding.sampling import Distribution
from playground.models.protocol import Logits

if TYPE_CHECKING:
    from playground.decoding.sequence import Sequence


def step(sequence: "Sequence", logits: Logits) -> None:
    round_, settings = sequence.round, sequence.plan.settings

    # Mask: which tokens may come next?
    mask = token_mask(sequence)
    if not mask.allowed.any():
        round_.finish_reason = "dead_end"
        return

    # Sample one of them. A hook may put another in its place, or put the step off until it has scored some options.
    distribution = Distribution.of(logits, mask.allowed)
    pick = Pick(distribution.sample(settings.temperature, settings.top_p, settings.seed, len(sequence.steps)))
    for hook in round_.hooks:
        if (chosen := hook.choose(sequence, distribution, pick)) is None:
            return
        pick = chosen
    if pick.token in round_.stops:
        round_.finish_reason = "complete"
        if not round_.writes_stop:
            return  # the continuation, or the answer, takes the end token's place

    # Advance: record the step, and move the constraint's cursor past the token.
    record = chosen_step(sequence, mask, distribution, pick)
    round_.cursor.advance(pick.token)
    sequence.append(record, round_.cursor.pointer)
    for hook in round_.hooks:
        hook.advanced(sequence)


def token_mask(sequence: "Sequence") -> TokenMask:
    """The tokens that the constraint allows next, less those that a hook rules out."""
    round_ = sequence.round
    mask = TokenMask.of(round_.cursor, round_.special_stops)
    for hook in round_.hooks:
        mask = hook.narrow(sequence, mask)
    return mask
