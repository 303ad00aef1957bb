"""Two hooks that have a say in a JSON value: one writes a probability field's best option, one closes a long value."""

from dataclasses import dataclass
from typing import cast

from playground.constraints.schema.cursor import JsonCursor
from playground.constraints.schema.fields import FieldMap
from playground.decoding.distribution import Distribution
from playground.decoding.hooks import Hook, NeedsScores
from playground.decoding.mask import Narrowing, TokenMask, only
from playground.decoding.state import Pick, RunState
from playground.results.scores import Scores
from playground.scoring.fields import BegunField, ScoredField, field_begun
from playground.scoring.terminators import CLOSING_QUOTE, DELIMITERS, json_terminator


@dataclass
class ProbabilityFields(Hook):
    """Scores a field when the model begins its value, and writes the best option. The model then closes the value."""

    fields: FieldMap
    in_field: bool = False

    def narrow(self, state: RunState, mask: TokenMask) -> TokenMask:
        """The value is closed after the option, so that `1` can't grow into `10`."""
        if self.in_field:
            return _only_closers(state, mask, "the field's best option has been written")
        return mask

    def choose(self, state: RunState, distribution: Distribution, pick: Pick) -> Pick | NeedsScores:
        if _option_can_go_on(state, distribution):
            return _next_of_option(state)

        begun = field_begun(self.fields, _json_cursor(state), pick.token)
        scores = state.take_scores()
        if begun is None:
            self._leave_field(state)
            return pick
        if scores is None:
            return NeedsScores(begun.scorer(state.plan.model, state.transcript(begun.given)))
        self._leave_field(state)
        return self._begin_option(state, distribution, pick, begun, scores)

    def _begin_option(
        self, state: RunState, distribution: Distribution, pick: Pick, begun: BegunField, scores: Scores
    ) -> Pick:
        round_ = state.round
        vocabulary = state.plan.vocabulary
        best = begun.texts[scores.best]
        round_.fields += (ScoredField(begun.path, begun.field, scores),)

        if vocabulary.tokens[pick.token] == begun.given:  # the pick, such as ` "`, only leads up to the options
            round_.unwritten_option = vocabulary.spell(best)
            self.in_field = True
            return pick
        if pick.cause is not None:  # a user's branch into the option itself stands
            return pick

        round_.unwritten_option = vocabulary.spell(begun.given + best)
        self.in_field = True
        if _option_can_go_on(state, distribution):
            return _next_of_option(state)
        if round_.unwritten_option:
            self._leave_field(state)
        return pick

    def _leave_field(self, state: RunState) -> None:
        """If some of the option is still unwritten, the budget has masked it, and the run gets a note."""
        round_ = state.round
        if round_.unwritten_option:
            field = round_.fields[-1]
            place = field.pointer or "/"
            state.notes.append(f"The best option for {place}, `{field.scores.best}`, did not fit in the budget.")
        round_.unwritten_option = []
        self.in_field = False


@dataclass
class LengthCaps(Hook):
    """Closes a string or a number that has as many tokens as the settings allow."""

    place: object = None  # the cursor's path and mode, which stay the same while one value is being written
    token_count: int = 0

    def advanced(self, state: RunState) -> None:
        cursor = _json_cursor(state)
        place = (cursor.position.path, cursor.position.mode)
        if place == self.place:
            self.token_count += 1
        elif cursor.written.endswith(b'"'):  # an opening quote is not part of the value
            self.token_count = 0
        else:
            self.token_count = 1
        self.place = place

    def narrow(self, state: RunState, mask: TokenMask) -> TokenMask:
        cap = _cap_here(state)
        if cap is None or self.token_count < cap:
            return mask
        return _only_closers(state, mask, "the value has reached its length limit")


def _json_cursor(state: RunState) -> JsonCursor:
    return cast(JsonCursor, state.round.cursor)


def _option_can_go_on(state: RunState, distribution: Distribution) -> bool:
    """Whether an option is being written, and the mask allows its next token."""
    unwritten = state.round.unwritten_option
    return bool(unwritten) and bool(distribution.mask[unwritten[0]])


def _next_of_option(state: RunState) -> Pick:
    token, *state.round.unwritten_option = state.round.unwritten_option
    return Pick(token, "choice")


def _cap_here(state: RunState) -> int | None:
    """The most tokens that the value being written may have, if it has a cap."""
    cursor = _json_cursor(state)
    if cursor.position.mode == "in_string":
        return state.plan.settings.string_tokens
    if cursor.position.mode == "after" and cursor.written[-1:].isdigit():
        return state.plan.settings.number_tokens
    return None


def _only_closers(state: RunState, mask: TokenMask, why: str) -> TokenMask:
    """The mask with only the tokens that end the value. If the value can't end here, the mask is left as it is."""
    position = _json_cursor(state).position
    if position.escaped or state.round.unwritten_option:
        return mask
    vocabulary = state.plan.vocabulary
    marks = CLOSING_QUOTE if position.mode == "in_string" else DELIMITERS
    terminator = json_terminator(vocabulary, marks, may_stop=True)
    closers = only(terminator(b""), len(vocabulary))
    narrowed = mask.narrowed(Narrowing(closers, f"{why}, so it must end here"))
    return narrowed if narrowed.allowed.any() else mask
