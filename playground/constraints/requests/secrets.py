"""Blank out the keys in a pasted request, before the text is kept. ui/assets/secrets.js does the same on the page.

A schema or a prompt may hold anything, so of the body only a top-level key and the headers are touched.
"""

import re
from collections.abc import Callable

_NAME = r"(?:authorization|cookie|key|token|secret|password)"
PATTERNS = {
    "command": r"\bcurl(?:\.exe)?\s|authorization\s{0,9}:|^\s{0,9}https?://",
    "variable": r"\$\{\w{1,99}\}",
    # Outside the body. In each, the first group stays and the second is the secret.
    "outside": [
        rf"({_NAME}[ \t]{{0,9}}:)((?:(?!\s-|\shttp|\slocalhost)[^\n])+)",
        r"((?:\s-[a-z]{0,3}[ub]\s|\s-u|--user|--cookie|--oauth2-bearer)[ =]{0,9})(\S+)",
        rf"({_NAME}=)([^\s&]+)",
        r"(https?://)([^\s/@]{1,999})(?=@)",
    ],
    "hidden": r"""[^\s'"\\^]""",
    "token": r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[{}:]""",
    "top_key": r"^.(?:x-)?(?:api[-_]?key|authorization).$",
    "header": rf"{_NAME}.$",
}


def without_secrets(text: str) -> str:
    """The same length, so that every offset stays."""
    plain = _sub("variable", lambda found: " " * len(found[0]), text)
    start = plain.find("{") if "{" in plain else len(text)
    end = max(start, plain.rfind("}") + 1)
    before, after = text[:start], text[end:]
    if _has("command", before + " " + after):
        for pattern in PATTERNS["outside"]:
            before, after = (re.sub(pattern, _blank, part, flags=re.IGNORECASE) for part in (before, after))
    return before + _in_body(text[start:end]) + after


def _in_body(body: str) -> str:
    opened: list[str] = []  # the key of each object that is open
    recent = ["", ""]

    def token(found: re.Match[str]) -> str:
        key = recent[0] if recent[1] == ":" else ""
        recent[:] = recent[1], found[0]
        if found[0] == "{":
            opened.append(key)
        elif found[0] == "}":
            del opened[-1:]
        elif len(found[0]) > 1 and key and opened:
            in_headers = len(opened) == 2 and "headers" in opened[1] and _has("header", key)
            if in_headers or (len(opened) == 1 and _has("top_key", key)):
                return _sub("hidden", "*", found[0])
        return found[0]

    return _sub("token", token, body)


def _blank(found: re.Match[str]) -> str:
    return found[1] + _sub("hidden", "*", found[2])


def _has(name: str, text: str) -> bool:
    return bool(re.search(str(PATTERNS[name]), text, re.IGNORECASE))


def _sub(name: str, change: str | Callable[[re.Match[str]], str], text: str) -> str:
    return re.sub(str(PATTERNS[name]), change, text)
