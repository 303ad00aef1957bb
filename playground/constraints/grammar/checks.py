"""What is wrong with a grammar as a whole, whichever syntax it is in."""

import difflib
from collections.abc import Iterator

from playground.constraints import charsets
from playground.constraints.expression import Box, Call, Chars, Expression, Repeat
from playground.constraints.grammar.reader import Reader
from playground.constraints.regex.problems import Edit, Problem, replacing
from playground.constraints.rules.rules import Rules, outside_boxes

_MOST_UNDEFINED = 20
_ENDLESS = "any amount of white space, and a model may write it until the token limit."


def missing_rules(reader: Reader) -> Iterator[Problem]:
    undefined = [name for name in reader.used_at if name not in reader.bodies]
    for name in undefined[:_MOST_UNDEFINED]:
        advice, edit = reader.remedy_for(name) or _nearest(reader, name)
        yield Problem("error", f"No rule is named `{name}`. {advice}", reader.used_at[name][0], edit)
    if reader.start not in reader.bodies and (reader.bodies or not reader.errors):
        yield _no_start(reader)


def _nearest(reader: Reader, name: str) -> tuple[str, Edit | None]:
    known = {other.lower(): other for other in reader.bodies}
    if not (close := difflib.get_close_matches(name.lower(), known, 1)):
        return f'Define it, or write `"{name}"` if it is text.', None
    meant = known[close[0]]
    return f"Did you mean `{meant}`?", Edit(f"Write {meant}", tuple((span, meant) for span in reader.used_at[name]))


def _no_start(reader: Reader) -> Problem:
    message = f"There is no start rule: a text must match the rule named `{reader.start}`."
    if not reader.bodies:
        return Problem("error", f'{message} Try `{reader.start}{reader.defines} "yes" | "no"`.', (0, len(reader.text)))
    first = min(reader.bodies, key=lambda name: (name in reader.used_at, name in reader.spared))
    end = len(reader.text.rstrip())
    edit = replacing((end, end), f"\n{reader.start}{reader.defines} {first}", f"Start at {first}")
    return Problem("error", message, reader.defined_at[first], edit)


def endless_rules(reader: Reader, rules: Rules) -> Iterator[Problem]:
    """Those that only call such a rule are not to blame."""
    endless = [name for name in rules.reached_from([rules.start]) if name not in rules.productive]
    for name in endless:
        if not set(rules.callees[name]) - rules.productive:
            yield Problem("error", f"No text matches `{name}`.", reader.defined_at[name])
        elif all(name in rules.reached_from([other]) for other in rules.reached_from([name]) if other in endless):
            message = f"`{name}` can never end: every way through it leads to it again. Give it one that doesn't."
            yield Problem("error", message, reader.defined_at[name])


def unused_rules(reader: Reader, rules: Rules) -> Iterator[Problem]:
    used = {*rules.reached_from([rules.start]), *reader.spared}
    for name in (name for name in rules.bodies if name not in used):
        message = f"`{name}` is never reached from `{rules.start}`, so it has no effect."
        yield Problem("warning", message, reader.defined_at[name])


def endless_space(reader: Reader, rules: Rules) -> Iterator[Problem]:
    def has_text(node: Expression, textual: set[str]) -> bool:
        return any(
            part.rule in textual if isinstance(part, Call) else isinstance(part, Chars) and _is_text(part.chars)
            for part in node.walk()
        )

    def is_endless(node: Expression) -> bool:
        return isinstance(node, Repeat) and node.most is None and not has_text(node, textual)

    textual = rules.meeting(has_text)
    for name in rules.reached_from([rules.start]):
        if name not in textual and rules.is_recursive(name):
            yield Problem("warning", f"`{name}` calls itself, and so allows {_ENDLESS}", reader.defined_at[name])
        for node in outside_boxes(reader.bodies[name]):
            if any(map(is_endless, node.walk() if isinstance(node, Box) else [node])):
                span, edit = reader.spans.get(node, reader.defined_at[name]), None
                if (sign := reader.text[span[1] - 1]) in "*+" and isinstance(node, Repeat):
                    count = reader.counted.format(int(sign == "+"), 20)
                    edit = replacing((span[1] - 1, span[1]), count, f"Write {count}")
                yield Problem("warning", f"This allows {_ENDLESS}", span, edit)


def _is_text(chars: charsets.CharSet) -> bool:
    return bool(charsets.without(chars, charsets.matched_by(r"\s")))
