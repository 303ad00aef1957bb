"""A recursive pattern as a Lark grammar, which follows it to any depth. Each group that is called becomes a rule."""

import re
from itertools import islice, product

from playground.constraints import charsets
from playground.constraints.engines.automaton.alphabet import Alphabet
from playground.constraints.expression import (
    Anchor,
    Call,
    Chars,
    Choice,
    Expression,
    Repeat,
    Sequence,
    assertions,
    sequence,
    text_of,
    with_runs_joined,
)
from playground.constraints.regex.parser import parse
from playground.constraints.regex.problems import apply_changes
from playground.constraints.rules.rules import calls_in
from playground.limits import Limits

_ESCAPES = {point: rf"\x{point:02x}" for point in range(0x20)} | {0x09: r"\t", 0x0A: r"\n", 0x0D: r"\r"}
_TRIALS = 20_000
_SIGNS = {(0, None): "*", (1, None): "+", (0, 1): "?"}


def as_grammar(pattern: str, limits: Limits) -> str | None:
    """None if the pattern has another error, or has a lookaround or an anchor other than `^...$` round the whole."""
    respelled = [p.edit for p in parse(pattern, limits).errors if p.edit and p.edit.translates]
    pattern = apply_changes(pattern, [change for edit in respelled for change in edit.changes])
    loosened = [p.edit for p in parse(pattern, limits).errors if p.edit and "never gives back" in p.message]
    parsed = parse(plain := apply_changes(pattern, [change for edit in loosened for change in edit.changes]), limits)
    called = calls_in(parsed.expression)
    if len(parsed.errors) > parsed.call_count or not all(group in parsed.groups for group in called):
        return None
    if loosened and not _agree(pattern, plain, parsed.expression):
        return None
    whole = parsed.expression if {"R", "0"} & set(called) else _unanchored(parsed.expression)
    names = {whole: "start"}
    for group in called:
        name = group if re.fullmatch(r"(?!start$|group_)[a-z][a-z0-9_]*", group) else f"group_{len(names)}"
        names.setdefault(parsed.groups[group], name)
    if any(map(assertions, names)):
        return None

    def part(node: Expression) -> str:
        if node in names:
            return names[node]
        needs_brackets = isinstance(node, Choice | Sequence) and not text_of(node)
        return f"({body(node)})" if needs_brackets else body(node)

    def body(node: Expression) -> str:
        if text := text_of(node):
            return '"' + re.sub(r'[\\"]', r"\\\g<0>", text).translate(_ESCAPES) + '"'
        match node:
            case Chars():
                return _regex(node)
            case Choice(branches):
                return " | ".join(part(branch) if branch in names else body(branch) for branch in branches)
            case Repeat(item, least, most):
                inner = f"({part(item)})" if isinstance(item, Repeat) else part(item)
                if sign := _SIGNS.get((least, most)):
                    return inner + sign
                return f"({inner}~{least} {inner}*)" if most is None else f"{inner}~{least}..{most}"
            case Call():
                return names[parsed.groups[node.rule]]
        return " ".join(map(part, with_runs_joined(node.children)))

    return "\n".join(f"{name}: {body(node)}" for node, name in names.items())


def _agree(pattern: str, plain: str, expression: Expression) -> bool:
    """Possessive repeats and atomic groups are mostly there for speed. This tries every short text for a difference."""
    import regex

    classes = Alphabet.separating(node.chars for node in expression.walk() if isinstance(node, Chars)).members
    letters = [chr(chars[0][0]) for chars in classes if chars]
    texts = ("".join(text) for length in range(12) for text in product(letters, repeat=length))
    first, second = regex.compile(pattern), regex.compile(plain)
    return all(bool(first.fullmatch(text)) == bool(second.fullmatch(text)) for text in islice(texts, _TRIALS))


def _unanchored(expression: Expression) -> Expression:
    items = list(expression.items) if isinstance(expression, Sequence) else [expression]
    for index, kinds in ((0, ("start",)), (-1, ("dollar", "end"))):
        if items and isinstance(edge := items[index], Anchor) and edge.kind in kinds:
            del items[index]
    return sequence(*items)


def _regex(node: Chars) -> str:
    """As it was typed, unless a flag gave it another meaning."""
    typed = node.label and node.label.isprintable() and charsets.matched_by(node.label) == node.chars and node.label
    text = typed or f"[{charsets.class_body(node.chars)}]"
    return "/" + re.sub(r"(\\.)|/", lambda found: found[1] or r"\/", text) + "/"
