"""Tell GBNF from Lark, and either from a regex."""

import re

_FENCE = re.compile(r"\A\s*```[\w-]*(?=[ \t]*\r?\n)|^[ \t]*```\s*\Z|\A\ufeff(?:\s*```[\w-]*)?", re.MULTILINE)
_STATEMENT = re.compile(
    r"^[ \t]*(?:(?P<gbnf><?[\w.-]+>?\s*::=)|[?!]{0,2}[A-Za-z_][\w-]*(?:\.-?[0-9]+)?[ \t]*:(?!=)|%(?:import|ignore)\b)",
    re.MULTILINE,
)
# Stricter, since `name: [a-z]+` is a good pattern.
_GRAMMAR = re.compile(
    r"""^[ \t]*(?:[\w-]+\s*::=\s*[\w"'(\[|]"""
    r"""|[?!]?start[ \t]*:[ \t]*(?:["'/]|\(?[A-Za-z_]+\b[\s\S]*\n[ \t]*[?!%]?\w+[: ]))""",
    re.MULTILINE,
)


def unfenced(text: str) -> str:
    """With a byte order mark and a code fence made blank, so that every offset stays."""
    return _FENCE.sub(lambda found: re.sub(r"\S|\ufeff", " ", found[0]), text)


def syntax_of(text: str) -> str:
    """The first statement decides."""
    found = _STATEMENT.search(unfenced(text))
    return "lark" if found and not found["gbnf"] else "gbnf"


def looks_like_a_grammar(pattern: str) -> bool:
    return bool(_GRAMMAR.search(unfenced(pattern)))
