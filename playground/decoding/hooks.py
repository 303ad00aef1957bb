"""The seams of a step. Whatever a step does besides mask, sample and advance is a hook."""

from typing import TYPE_CHECKING, NamedTuple

from playground.decoding.mask import TokenMask
from playground.decoding.sampling import Distribution
from playground.results.trace import Cause

if TYPE_CHECKING:
    from playground.decoding.sequence import Sequence


class Pick(NamedTuple):
    """A token, and why it was not left to the model if it wasn't."""

    token: int
    cause: Cause | None = None


class Hook:
    """One lives for a round. A fork makes a shallow copy, so a hook replaces its values and never changes them."""

    def narrow(self, sequence: "Sequence", mask: TokenMask) -> TokenMask:
        return mask

    def choose(self, sequence: "Sequence", distribution: Distribution, pick: Pick) -> Pick | None:
        """The sampled token, or another that the mask allows.

        None puts the step off: the hook has set `sequence.scorer`, and is asked again once `take_scores` has them.
        """
        return pick

    def advanced(self, sequence: "Sequence") -> None:
        """Called once a token has been written."""

    def draft(self, sequence: "Sequence") -> list[int]:
        """The tokens that are likely to come next."""
        return []
