"""Random texts, derived from the rules. Each wanders for a while, and then takes the shortest way to an end."""

import random
from functools import cache
from math import inf
from typing import Any

from playground.constraints.expression import Call, Chars, Choice, Expression, Repeat
from playground.constraints.rules.saved import rules_from_dict

_FREE_CHOICES = 14
_MOST_STEPS = 5_000


def derived(saved_rules: dict[str, Any], rng: random.Random, count: int) -> list[str]:
    """Empty if even the shortest text is very long."""
    rules = rules_from_dict(saved_rules)
    steps = dict.fromkeys(rules.bodies, inf)
    callees_first = list(reversed(rules.reached_from([rules.start])))

    def fewest(node: Expression) -> float:
        if isinstance(node, Call):
            return 1 + steps[node.rule]
        if isinstance(node, Repeat):
            return 1 + (node.least and node.least * fewest(node.item))
        inner = list(map(fewest, node.children))
        return 1 + (min(inner, default=inf) if isinstance(node, Choice) else sum(inner))

    is_settled = False
    while not is_settled:
        before = dict(steps)
        for name in callees_first:
            steps[name] = fewest(rules.bodies[name])
        is_settled = steps == before

    @cache
    def shortest(node: Choice) -> Expression:
        return min(node.branches, key=fewest)

    def text() -> str | None:
        written, pending, choices = list[str](), [rules.whole], 0
        for _ in range(_MOST_STEPS):
            if not pending:
                return "".join(written)
            node = pending.pop()
            choices += isinstance(node, Choice | Repeat)
            is_free = choices <= _FREE_CHOICES
            if isinstance(node, Chars):
                written.append(_plain_member(node, rng))
            elif isinstance(node, Call):
                pending.append(rules.bodies[node.rule])
            elif isinstance(node, Choice):
                pending.append(rng.choice(node.branches) if is_free else shortest(node))
            elif isinstance(node, Repeat):
                wanted = node.least + is_free * rng.randint(0, 2)
                pending += [node.item] * min(wanted, node.most or wanted, _MOST_STEPS)
            else:
                pending += reversed(node.children)
        return None

    return [found for _ in range(3 * count) if (found := text()) is not None]


def _plain_member(node: Chars, rng: random.Random) -> str:
    """A letter or a digit if the set has any."""
    printable = [chr(point) for low, high in node.chars for point in range(max(low, 0x20), min(high, 0x7E) + 1)]
    return rng.choice([c for c in printable if c.isalnum()] or printable or [chr(node.chars[0][0])])
