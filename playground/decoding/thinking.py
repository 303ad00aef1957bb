"""Think freely, then hand over to the answer. An attempt to stop is replaced, masked or allowed, as the tries stand."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from playground.constraints.kinds import start_cursor
from playground.decoding.hooks import Hook, Pick
from playground.decoding.mask import Narrowing, TokenMask, only
from playground.decoding.rounds import AnswerRound, OpenRound

if TYPE_CHECKING:
    from playground.decoding.sequence import Sequence


@dataclass(kw_only=True)
class ThinkingRound(OpenRound):
    kind = "thinking"
    marker: bytes

    @classmethod
    def start(cls, sequence: "Sequence", attempt: int = 0) -> Self:
        plan, thinking, hooks = sequence.plan, sequence.plan.settings.thinking, list(sequence.hooks)
        assert thinking
        marker, is_last = (thinking.end or "").encode(), attempt == plan.settings.tries
        if marker:
            hooks.append(EndMarker(marker, is_last))
        if is_last and thinking.min_tokens:
            holding_marker = plan.vocabulary.containing(marker) if marker else []
            hooks.append(MinimumThinking(thinking.min_tokens, marker, holding_marker))
        injection = plan.injection[: plan.thinking_tokens - len(sequence.steps)] if attempt else ()
        return cls(
            attempt=attempt,
            limit=plan.thinking_tokens,
            cursor=start_cursor(None, plan.vocabulary, sequence.drops_space and not injection),
            hooks=hooks,
            injection=[Pick(token, "continuation") for token in injection],
            special_stops=tuple(token for token in plan.marker if not plan.vocabulary.tokens[token]),
            marker=marker,
        )

    def texts(self) -> tuple[str, str]:
        written = self.cursor.written
        end = written.index(self.marker) if self.marker and self.marker in written else len(written)
        return written[:end].decode(errors="ignore"), written[end:].decode(errors="ignore")

    def following(self, sequence: "Sequence") -> OpenRound:
        plan, stopped = sequence.plan, self.finish_reason == "complete"
        if stopped and self.attempt < plan.settings.tries and len(sequence.steps) < self.limit:
            return ThinkingRound.start(sequence, self.attempt + 1)
        if not stopped and self.limit:
            sequence.notes.append(f"The thinking was cut off at its limit of {self.limit:,} tokens.")
        is_closed = self.texts()[1] or set(plan.marker) <= set(plan.vocabulary.end_ids)
        lead = () if is_closed else plan.marker
        if (thought := plan.prompt.thought) and thought.end.encode() in self.marker:
            never_began = not sequence.steps and not plan.prompt.is_in_thought
            lead = (() if self.texts()[1] or never_began else plan.marker) + plan.handover
        elif self.before_probe(sequence):  # the user's own marker doesn't close the template's thought
            lead += plan.thought_end + plan.handover
        return AnswerRound.start(sequence, lead=lead + plan.answer_prefix)

    def before_probe(self, sequence: "Sequence") -> str:
        if (thought := (prompt := sequence.plan.prompt).thought) is None:
            return ""
        written = sequence.transcript().text[len(prompt.text) :].removesuffix(self.texts()[1])
        return thought.end + thought.handover if thought.stays_open(prompt.is_in_thought, written) else ""


@dataclass
class EndMarker(Hook):
    """Ends the round once its text holds the marker. While tries are left, the marker's tokens are taken back."""

    marker: bytes
    is_last: bool

    def advanced(self, sequence: "Sequence") -> None:
        round_, vocabulary, written = sequence.round, sequence.plan.vocabulary, sequence.round.cursor.written
        round_.held_back = 0
        if self.marker in written:
            round_.finish_reason = "complete"
            if not self.is_last:
                start, end = written.index(self.marker), len(written)
                while end > start:
                    end -= len(sequence.take_back())
                round_.cursor.written = written[:start]
                round_.injection = [Pick(token, "respelled") for token in vocabulary.spell(written[end:start])]
        elif not self.is_last:
            begun = max(_begun(self.marker, written), default=0)
            while begun > 0:
                round_.held_back += 1
                begun -= len(vocabulary.tokens[sequence.tokens[-round_.held_back]])


@dataclass
class MinimumThinking(Hook):
    """Masks every way to stop, until there are enough tokens."""

    min_tokens: int
    marker: bytes
    holding_marker: list[int]

    def narrow(self, sequence: "Sequence", mask: TokenMask) -> TokenMask:
        if len(sequence.steps) >= self.min_tokens:
            return mask
        vocabulary = sequence.plan.vocabulary
        rests = [self.marker[length:] for length in _begun(self.marker, mask.cursor.written)]
        completing = [token for rest in rests for token in vocabulary.starting_with(rest)]
        stopping = only([*sequence.round.stops, *self.holding_marker, *completing], len(vocabulary))
        return mask.narrowed(Narrowing(~stopping, f"the thinking may not end before {self.min_tokens:,} tokens"))


def _begun(marker: bytes, written: bytes) -> list[int]:
    """Each length at which the text ends with the start of the marker."""
    return [length for length in range(1, len(marker)) if written.endswith(marker[:length])]
