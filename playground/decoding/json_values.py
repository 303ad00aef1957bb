"""The playground's own say in a JSON value: it writes a probability field's best option, and closes a long value."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from playground.constraints.schema.cursor import JsonCursor
from playground.constraints.schema.fields import FieldMap
from playground.decoding.hooks import Hook, Pick
from playground.decoding.mask import Narrowing, TokenMask, only
from playground.decoding.sampling import Distribution
from playground.results.scores import Scores
from playground.scoring.fields import BegunField, ScoredField, field_begun
from playground.scoring.terminators import CLOSING_QUOTE, DELIMITERS, json_terminator

if TYPE_CHECKING:
    from playground.decoding.sequence import Sequence


@dataclass
class ProbabilityFields(Hook):
    """Scores a field when the model begins its value, and writes the best option up to its end mark."""

    fields: FieldMap
    in_field: bool = False

    def narrow(self, sequence: "Sequence", mask: TokenMask) -> TokenMask:
        """The value is closed after the option, so that `1` can't grow into `10`."""
        return _closing(sequence, mask, "the field's best option has been written") if self.in_field else mask

    def choose(self, sequence: "Sequence", distribution: Distribution, pick: Pick) -> Pick | None:
        round_ = sequence.round
        if round_.owed and distribution.mask[round_.owed[0]]:
            return self._next_owed(sequence)
        begun, scores = field_begun(self.fields, cast(JsonCursor, round_.cursor), pick.token), sequence.take_scores()
        if begun and not scores:
            sequence.scorer = begun.scorer(sequence.plan.model, sequence.transcript(begun.given))
            return None
        self._give_up_owed(sequence)
        return self._begin_option(sequence, distribution, pick, begun, scores) if begun and scores else pick

    def _begin_option(
        self, sequence: "Sequence", distribution: Distribution, pick: Pick, begun: BegunField, scores: Scores
    ) -> Pick:
        round_, vocabulary, best = sequence.round, sequence.plan.vocabulary, begun.texts[scores.best]
        round_.fields += (ScoredField(begun.path, begun.field, scores),)
        if vocabulary.tokens[pick.token] == begun.given:  # the pick only leads up to the options, so it stays
            round_.owed, self.in_field = vocabulary.spell(best), True
        elif pick.cause is None:  # a user's branch into the option itself stands
            round_.owed, self.in_field = vocabulary.spell(begun.given + best), True
            if round_.owed and distribution.mask[round_.owed[0]]:
                return self._next_owed(sequence)
            if round_.owed:
                self._give_up_owed(sequence)
        return pick

    def _next_owed(self, sequence: "Sequence") -> Pick:
        token, *sequence.round.owed = sequence.round.owed
        return Pick(token, "choice")

    def _give_up_owed(self, sequence: "Sequence") -> None:
        if sequence.round.owed:
            pointer, best = sequence.round.fields[-1].pointer or "/", sequence.round.fields[-1].scores.best
            sequence.notes.append(f"The best option for {pointer}, `{best}`, did not fit in the budget.")
        sequence.round.owed, self.in_field = [], False


@dataclass
class LengthCaps(Hook):
    """Closes a string or a number that has as many tokens as the settings allow."""

    value: object = None
    tokens: int = 0

    def advanced(self, sequence: "Sequence") -> None:
        cursor = cast(JsonCursor, sequence.round.cursor)
        value = (cursor.position.path, cursor.position.mode)
        self.tokens = self.tokens + 1 if value == self.value else 0 if cursor.written.endswith(b'"') else 1
        self.value = value

    def narrow(self, sequence: "Sequence", mask: TokenMask) -> TokenMask:
        settings, mode = sequence.plan.settings, cast(JsonCursor, mask.cursor).position.mode
        in_number = mode == "after" and mask.cursor.written[-1:].isdigit()
        cap = settings.string_tokens if mode == "in_string" else settings.number_tokens if in_number else None
        if cap is None or self.tokens < cap:
            return mask
        return _closing(sequence, mask, "the value has reached its length limit")


def _closing(sequence: "Sequence", mask: TokenMask, why: str) -> TokenMask:
    """Only the tokens that end the value, if it can end here."""
    position, vocabulary = cast(JsonCursor, mask.cursor).position, sequence.plan.vocabulary
    if position.escaped or sequence.round.owed:
        return mask
    closers = json_terminator(vocabulary, CLOSING_QUOTE if position.mode == "in_string" else DELIMITERS, may_stop=True)
    closed = mask.narrowed(Narrowing(only(closers(b""), len(vocabulary)), f"{why}, so it must end here"))
    return closed if closed.allowed.any() else mask
