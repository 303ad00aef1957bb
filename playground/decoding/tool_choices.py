"""A hook that scores two questions under `Tools`: whether to call at all, and which tool. It never changes a token."""

from dataclasses import dataclass, replace
from typing import cast

from playground.constraints.cursor import Cursor
from playground.constraints.tags.tools import Tools
from playground.decoding.distribution import Distribution
from playground.decoding.hooks import Hook, NeedsScores
from playground.decoding.state import Pick, RunState
from playground.models.vocabulary import Vocabulary
from playground.results.tool_choices import CALL, TALK, WHETHER, WHICH, answers_to, key_of
from playground.scoring.beginnings import BeginningScorer, Question

_NO_NAME = "\ue000".encode()  # where this is allowed, the text is free, or inside a string
_LOOK_BACK = 32  # in steps; no token reaches across more of them


@dataclass
class ToolChoices(Hook):
    """Scores the answer's opening at its first step, and the names at each step that leads up to one."""

    tools: Tools
    start: Cursor  # at the start of the answer; it is forked and never moved
    offsets: tuple[int, ...] = (0,)  # how many bytes the answer had before each of the last steps, and has now
    asked: tuple[str, ...] = ()  # the questions of this step, the last of which may be with the scorer
    step: int = 0  # at which that question's options begin

    def choose(self, state: RunState, distribution: Distribution, pick: Pick) -> Pick | NeedsScores:
        if scores := state.take_scores():
            asked = self.asked[-1]
            key = key_of(asked, len(answers_to(asked, state.tool_choices)) + 1)
            state.tool_choices = {**state.tool_choices, key: replace(scores, step=self.step)}

        is_first_step = len(self.offsets) == 1
        if is_first_step and WHETHER not in self.asked:
            self.asked += (WHETHER,)
            if scorer := self._whether_scorer(state):
                return NeedsScores(scorer)
        if WHICH not in self.asked:
            self.asked += (WHICH,)
            if scorer := self._which_scorer(state, pick.token):
                return NeedsScores(scorer)
        return pick

    def advanced(self, state: RunState) -> None:
        self.offsets = (*self.offsets[-_LOOK_BACK:], len(state.round.cursor.written))
        self.asked = ()

    def _whether_scorer(self, state: RunState) -> BeginningScorer | None:
        self.step = len(state.steps)
        question = Question(dict.fromkeys(self._through_trigger(), CALL), otherwise=TALK)
        return self._scorer(state, list(state.tokens), self.start, question)

    def _through_trigger(self) -> list[bytes]:
        """The ways in which an answer opens with the trigger. Llama may put `<|python_tag|>` before it."""
        trigger = self.tools.call_style.trigger.encode()
        return [opening.encode().partition(trigger)[0] + trigger for opening in self._openings]

    @property
    def _openings(self) -> list[str]:
        """Each way to start an answer with a call, through the character that ends the name, with the name left out."""
        return self.tools.call_style.openings("")

    def _which_scorer(self, state: RunState, token: int) -> BeginningScorer | None:
        """None unless the token writes the last byte before a tool's name."""
        cursor = state.round.cursor
        data = cursor.tokens[token]
        length = self._length_before_name(cursor, data)
        if length is None:
            return None
        self.step = len(state.steps) if length < len(data) else len(state.steps) + 1
        up_to_name = cursor.written + data[:length]
        closers = tuple(dict.fromkeys(opening[-1].encode() for opening in self._openings))
        question = Question({name.encode(): name for name in self.tools.names}, closers=closers)

        # A token such as ` "se` holds the quote and begins the name. So go back to the first step that had such a
        # choice: after ` "`, the names that are usually begun in that way would seem less likely than they are.
        for index, offset in enumerate(self.offsets):
            given = up_to_name[offset:]
            if _reaches_past(cursor, given):
                earlier = self.start.fork()
                if offset:
                    earlier.skip(up_to_name[:offset])
                steps_back = len(self.offsets) - 1 - index
                tokens = state.tokens[: len(state.tokens) - steps_back]
                return self._scorer(state, tokens, earlier, replace(question, given=given))
        after = cursor.fork()
        after.advance(token)
        return self._scorer(state, [*state.tokens, token], after, question)

    def _length_before_name(self, cursor: Cursor, data: bytes) -> int | None:
        """How many of these bytes come before a name, if they lead up to one. A call's arguments may hold its like."""
        style = self.tools.call_style
        texts_before_name = tuple(text.encode() for text in (style.trigger + style.before_name, style.between) if text)

        def is_allowed(text: bytes) -> bool:
            return cursor.guide.read(text).accepted == len(text)

        for length in range(1, len(data) + 1):
            before = data[:length]
            written = cursor.written + before
            if not written.endswith(texts_before_name) or is_allowed(before + _NO_NAME):
                continue
            opens_the_answer = any(opening.encode().startswith(written) for opening in self._openings)
            calls = (before + (name + style.after_name).encode() for name in self.tools.names)
            if opens_the_answer or any(map(is_allowed, calls)):
                return length
        return None

    def _scorer(self, state: RunState, tokens: list[int], cursor: Cursor, question: Question) -> BeginningScorer | None:
        """None, with a note, if the model's context may be too short."""
        longest = max(map(len, question.whole_texts()))  # at worst, a token for each byte
        if len(tokens) + longest > state.plan.model.context_length:
            state.notes.append(f"The model's context left no room to score `{self.asked[-1]}`.")
            return None
        # Under the choice "none" the trigger is no marker of the constraint's, but the model may still want it.
        vocabulary = state.plan.vocabulary.with_markers((*self.tools.markers, *self._openings))
        prompt = state.transcript().text.removesuffix(state.round.text) + cursor.written.decode(errors="ignore")
        return BeginningScorer(vocabulary, tokens, cursor, question, prompt)


def _reaches_past(cursor: Cursor, text: bytes) -> bool:
    """Whether some token writes this text and more."""
    vocabulary = cast(Vocabulary, cursor.vocabulary)
    return any(len(vocabulary.tokens[token]) > len(text) for token in vocabulary.starting_with(text))
