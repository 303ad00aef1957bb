"""Random grammars as plain trees, written out in either syntax, and their short texts by brute force.

A tree is a literal, ("class", characters), ("call", number), ("seq" | "alt", parts) or ("repeat", part, least, most).
"""

import itertools

LETTERS = "abéè"  # the last two share their first byte
LONGEST = 4
TEXTS = ["".join(text) for length in range(LONGEST + 1) for text in itertools.product(LETTERS, repeat=length)]
_COUNTS = [(0, 1), (0, None), (1, None), (1, None), (2, 2), (1, 3)]


def random_grammar(rng):
    """Often ambiguous, and often recursive at the left, the right or in the middle."""
    count = rng.randint(1, 4)

    def part(depth):
        kind = rng.choice(["text", "class", "call"] + ["seq", "seq", "alt", "repeat", "repeat"] * (depth > 0))
        if kind == "text":
            return "".join(rng.choices(LETTERS, k=rng.choice([0, 1, 1, 1, 2, 2, 3])))
        if kind == "class":
            return "class", "".join(rng.sample(LETTERS, rng.randint(1, 3)))
        if kind == "call":
            return "call", rng.randrange(count)
        if kind == "repeat":
            return "repeat", part(depth - 1), *rng.choice(_COUNTS)
        return kind, [part(depth - 1) for _ in range(rng.randint(2, 3))]

    return [("alt", [("seq", [part(1), part(1)]), part(2)]) for _ in range(count)]


def written(rules, syntax):
    names = ["root" if syntax == "gbnf" else "start", "one", "two", "three"]

    def part(tree):
        match tree:
            case str():
                return f'"{tree}"' if tree or syntax == "gbnf" else "()"
            case "class", characters:
                return f"[{characters}]" if syntax == "gbnf" else f"/[{characters}]/"
            case "call", number:
                return names[number]
            case "repeat", inner, least, most:
                counts = f"{{{least},{most}}}" if syntax == "gbnf" else f"~{least}..{most}"
                return f"({part(inner)})" + {(0, 1): "?", (0, None): "*", (1, None): "+"}.get((least, most), counts)
        return "(" + (" " if tree[0] == "seq" else " | ").join(map(part, tree[1])) + ")"

    defines = " ::=" if syntax == "gbnf" else ":"
    return "\n".join(f"{name}{defines} {part(rule)}" for name, rule in zip(names, rules, strict=False))


def short_texts(rules):
    """For each rule, every text of up to LONGEST letters that it matches."""
    known = [set() for _ in rules]

    def joined(first, second):
        return {a + b for a in first for b in second if len(a) + len(b) <= LONGEST}

    def texts(tree):
        match tree:
            case str():
                return {tree}
            case "class", characters:
                return set(characters)
            case "call", number:
                return known[number]
            case "alt", parts:
                return set().union(*map(texts, parts))
            case "seq", parts:
                return list(itertools.accumulate(map(texts, parts), joined))[-1]
        _, inner, least, most = tree
        return set().union(
            *list(itertools.accumulate([texts(inner)] * (most or LONGEST), joined, initial={""}))[least:]
        )

    while (grown := list(map(texts, rules))) != known:
        known[:] = grown
    return known
