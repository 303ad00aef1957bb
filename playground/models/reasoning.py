"""How a chat template marks the model's thought and its answer, judged by what it renders and by the special tokens."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from playground.errors import PlaygroundError
from playground.models.protocol import Message, Tokenizer

_TAGS = (
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
)
_FINAL_CHANNEL = "<|channel|>final<|message|>"
_QUESTION, _THOUGHT, _ANSWER = "Qx7z", "Tx7z", "Ax7z"


@dataclass(frozen=True)
class Turn:
    """The assistant's turn. `opening` is what the template writes after a question.

    A thought stands between `begin` and `end`, and `handover` follows it. `lead` starts an answer that has no thought.
    `is_spaced` says that the template puts a space before an answer.
    """

    opening: str = ""
    begin: str = ""
    end: str = ""
    handover: str = ""
    lead: str = ""
    is_spaced: bool = False

    def is_open(self, text: str) -> bool:
        """Whether a prompt, as the template rendered it, stops inside a thought."""
        return bool(self.opening and self.begin) and text.rstrip().endswith(self.begin.rstrip())

    def stays_open(self, was_open: bool, text: str) -> bool:
        """Whether a thought is open after more of the assistant's text."""
        begun, ended = text.rfind(self.begin.rstrip()), text.rfind(self.end)
        return was_open if begun == ended else begun > ended

    def is_closed(self, text: str) -> bool:
        return bool(self.opening and self.end) and text.rstrip().endswith(self.end)


_turns: WeakKeyDictionary[Tokenizer, Turn] = WeakKeyDictionary()


def turn_of(tokenizer: Tokenizer) -> Turn:
    if tokenizer not in _turns:
        _turns[tokenizer] = _find_turn(tokenizer)
    return _turns[tokenizer]


def _find_turn(tokenizer: Tokenizer) -> Turn:
    off, on = (_after_question(tokenizer, [], thinking) for thinking in (False, True))
    specials = set(tokenizer.vocabulary.specials.values())
    if {"<|channel|>", "<|message|>"} <= specials and off.endswith("<|start|>assistant"):
        analysis = "<|channel|>analysis<|message|>"
        return Turn(off, analysis, "<|end|>", "<|start|>assistant" + _FINAL_CHANNEL, _FINAL_CHANNEL)
    for begin, end in _TAGS:
        if any(text.rstrip().endswith((begin, end)) for text in (off, on)):
            return Turn(off, begin + "\n" * begin.endswith("thought"), end)

    # The opening shows nothing, so see how the template writes a finished answer.
    answer = {"role": "assistant", "content": _ANSWER}
    lead = _between(_after_question(tokenizer, [answer]), off, _ANSWER)
    if any(name in lead for name in specials) and not any(begin in lead for begin, _ in _TAGS):
        thought = _after_question(tokenizer, [answer | {"reasoning_content": _THOUGHT}], True)
        begin, rest = _between(thought, off, _THOUGHT), _between(thought.partition(_THOUGHT)[2], "", _ANSWER)
        end = next((name for name in specials if begin and rest.startswith(name)), "")
        return Turn(off, begin, end, rest.removeprefix(end), lead) if end else Turn(off, lead=lead)
    for begin, end in _TAGS:
        # A template that cuts a thought out of earlier turns expects the model to write one.
        earlier = [answer | {"content": f"{begin}{_THOUGHT}{end}{_ANSWER}"}, {"role": "user", "content": "And?"}]
        if _ANSWER in (text := _after_question(tokenizer, earlier)) and _THOUGHT not in text:
            return Turn(off, begin + "\n" * begin.endswith("thought"), end)
    return Turn(off, is_spaced=lead == " ")


def _after_question(tokenizer: Tokenizer, later: list[Message], thinking: bool = False) -> str:
    try:
        text = tokenizer.render([{"role": "user", "content": _QUESTION}, *later], thinking)
    except PlaygroundError:  # it may take other conversations
        return ""
    if _QUESTION not in text and not later:
        raise PlaygroundError("The model's chat template leaves the user's text out. Turn chat off to give plain text.")
    return text.partition(_QUESTION)[2]


def _between(text: str, start: str, stop: str) -> str:
    return text.removeprefix(start).partition(stop)[0] if text.startswith(start) and stop in text else ""
