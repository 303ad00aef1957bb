"""Read the address and the body of a curl command. It is only ever parsed."""

import re
import shlex
from dataclasses import dataclass
from functools import lru_cache

from playground.errors import ConstraintError, Diagnostic
from playground.limits import current_limits, past_limit

_COMMAND = re.compile(
    r"\ufeff?\s*(?:```\w*+\s*+)?(?:(?:#|export |\w++=)[^\n]*+\n\s*+)*+"
    r"(?:\w++=\S*+ ++)*+(?:[$%>] +)?(?=curl(?:\.exe)?\s)"
)
_HERE_DOCUMENT = re.compile(r"""\A[^{]*?(?P<start><<)-?\s*['"]?(\w++)['"]?[^\n]*+\n(.*?)\r?\n[ \t]*\2\b""", re.DOTALL)
_ANSI_QUOTED = re.compile(r"(?<=\s)\$'((?:\\.|[^'\\])*+)'", re.DOTALL)
_DATA_FLAG = re.compile(r"(?:--json|--data(?:-raw|-binary|-ascii)?)(?:=|\Z)|-[a-zA-Z]{0,3}?d(?=\Z|[{@])")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Curl:
    url: str | None
    body: str


@lru_cache(maxsize=1)
def read_curl(text: str) -> Curl | None:
    """None if the text is not such a command."""
    if not (start := _COMMAND.match(text)):
        return None
    if len(text) > current_limits().schema_bytes:
        raise _error(past_limit(f"This curl command has {len(text):,} characters", "schema_bytes"), text)
    command = text[start.end() :].rstrip().removesuffix("```")
    if document := _HERE_DOCUMENT.match(command):
        command = command[: document.start(1)] + " " + command[document.end(2) + 1 : document.start(3)]
    command = _ANSI_QUOTED.sub(lambda found: shlex.quote(_unescaped(found[1])), command)
    if re.search(r'\^(?:"|\r?\n)', command) and "'{" not in command:  # as Windows' cmd quotes it
        command = re.sub(r"\^(?:\r?\n|(.))", lambda found: found[1] or "", command)
    try:
        words = [word for word in shlex.split(re.sub(r"[\\`][ \t]*\r?\n", " ", command)) if word.strip()]
    except ValueError:
        raise _error("A quote in this curl command is never closed. Is there a `'` in its prompt?", text) from None
    url = next((word for word in words if re.match(r"(?:https?://|localhost[:/]|[\d.]+:\d)\S*\Z", word)), None)
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if flag := _DATA_FLAG.match(word):
            body = document[3] if document else word[flag.end() :] or following
            if body.startswith(("@", "$")):
                raise _error(f"The body comes from `{body[:60]}`, which is never read here. Paste that instead.", text)
            return Curl(url, body)
    raise _error("This curl command sends no body: it has no `-d`, `--data` or `--json`.", text)


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return chr(int(found[1][1:], 16)) if len(found[1]) > 1 else _ESCAPES.get(found[1], found[1])

    return re.sub(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[nrt'\"\\])", character, text)


def _error(message: str, text: str) -> ConstraintError:
    start = text.index("curl")
    return ConstraintError([Diagnostic("error", message, (start, start + 4), "")])
