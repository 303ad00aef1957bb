"""Notice that a text has started going round in circles."""

from dataclasses import dataclass

_LONGEST_PHRASE = 400
_TAIL = 4_000


@dataclass(frozen=True)
class Loop:
    """From `start` on, the text is `phrase` over and over."""

    start: int
    phrase: str
    times: int

    def describe(self) -> str:
        if self.phrase.isspace():
            return f"white space runs on for {len(self.phrase) * self.times:,} characters"
        phrase = " ".join(self.phrase.split())
        return f"`{phrase[:40]}{'…' * (len(phrase) > 40)}` repeats {self.times:,} times"


def final_loop(text: str) -> Loop | None:
    """The repetition that the text ends in, if it is too long to be chance: 3 turns and 24 characters."""
    if (blank := len(text) - len(text.rstrip())) >= 24:
        return Loop(len(text) - blank, " ", blank)
    for period in range(1, min(_LONGEST_PHRASE, len(text) // 3) + 1):
        if text[-_TAIL:].endswith(text[-period:] * max(3, -(-24 // period))):
            start = len(text) - period
            while start and text[start - 1] == text[start - 1 + period]:
                start -= 1
            return Loop(start, text[start : start + period], (len(text) - start) // period)
    return None
