"""Things in a pattern that are legal but probably not meant."""

import re
from collections.abc import Iterator

from playground.constraints import charsets
from playground.constraints.expression import Anchor, Chars, Choice, Expression, Repeat, Sequence
from playground.constraints.regex.parser import Parsed
from playground.constraints.regex.problems import Edit, Problem, escaping, replacing

_FENCE = re.compile(r"\s*```(?:[\w-]*\r?\n)?(.+?)\r?\n?```\s*|\s*`([^`]+)`\s*", re.DOTALL)
_RAW_STRING = re.compile(r"""\s*(?:re\.compile\(\s*)?[rR]("{3}|'{3}|"|')(.*?)\1(?:\s*\))?\s*""", re.DOTALL)
_SLASHES = re.compile(r"\s*/((?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\\[])+)/([gimsuxy]*)\s*")
_STRAIGHT = {"“": '"', "”": '"', "‘": "'", "’": "'"}


def lint(source: str, parsed: Parsed) -> list[Problem]:
    if pasted := wrapping(source):
        return [pasted]
    found = [*_curly_quotes(source), *_spaced_counts(source)]
    if not parsed.verbose:
        found += _outer_space(source)
    if not parsed.errors:
        found += _dead_anchors(source, parsed.expression)
    return found


def wrapping(source: str) -> Problem | None:
    """The quotes, slashes or fence that a pattern was copied with."""
    if found := _FENCE.fullmatch(source):
        what, bare = "backticks of a code block", found[1] or found[2]
    elif found := _RAW_STRING.fullmatch(source):
        what, bare = "quotes of a Python string", found[2]
    elif found := _SLASHES.fullmatch(source):
        flags = "".join(sorted(set(found[2]) & set("imsx")))
        what, bare = "slashes of a JavaScript regex", (f"(?{flags})" if flags else "") + found[1]
    else:
        return None
    whole = (0, len(source))
    message = f"The {what} seem to have been pasted with the pattern. As it stands, the model must write them too."
    return Problem("warning", message, whole, replacing(whole, bare, "Strip the wrapping"))


def _curly_quotes(source: str) -> Iterator[Problem]:
    changes = tuple(((i, i + 1), _STRAIGHT[c]) for i, c in enumerate(source) if c in _STRAIGHT)
    if changes:
        message = "This is a curly quote, as word processors insert. It doesn't match a straight one."
        yield Problem("warning", message, changes[0][0], Edit("Use straight quotes", changes))


def _spaced_counts(source: str) -> Iterator[Problem]:
    for found in re.finditer(r"(?<!\\)\{ ?[0-9]+ ?, ?[0-9]* ?\}", source):
        if " " in found[0]:
            edit = replacing(found.span(), found[0].replace(" ", ""), "Remove the space")
            message = f"With a space in it, `{found[0]}` is plain text, not a count."
            yield Problem("warning", message, found.span(), edit)


def _outer_space(source: str) -> Iterator[Problem]:
    first, last = len(source) - len(source.lstrip()), len(source.rstrip())
    if first and last:
        edit = replacing((0, first), "", "Remove it")
        yield Problem("hint", "The pattern starts with white space, so the output must too.", (0, first), edit)
    if 0 < last < len(source) and source[last - 1] != "\\":
        span = (last, len(source))
        edit = replacing(span, "", "Remove it")
        yield Problem("hint", "The pattern ends with white space, so the output must too.", span, edit)


def _dead_anchors(source: str, expression: Expression) -> Iterator[Problem]:
    for node in expression.walk():
        items = node.items if isinstance(node, Sequence) else ()
        for index, item in enumerate(items):
            if not isinstance(item, Anchor) or (sign := source[slice(*item.span)]) not in "^$":
                continue
            if item.kind == "dollar" and any(map(_needs_more_than_newline, items[index + 1 :])):
                problem = "`$` means the end of the text, so what follows it can never match."
            elif item.kind == "start" and any(before.width[0] for before in items[:index]):
                problem = "`^` means the start of the text, so it can never match after other text."
            else:
                continue
            message = rf"{problem} Write `\{sign}` for a plain {sign}."
            yield Problem("warning", message, item.span, escaping(source, item.span[0]))


def _needs_more_than_newline(expression: Expression) -> bool:
    """Python's `$` also matches before a final newline, so only other text is sure to be in its way."""
    match expression:
        case Chars(chars):
            return not charsets.contains(chars, "\n")
        case Sequence(items):
            return any(map(_needs_more_than_newline, items))
        case Choice(branches):
            return all(map(_needs_more_than_newline, branches))
        case Repeat(item, least):
            return least > 0 and _needs_more_than_newline(item)
    return False
