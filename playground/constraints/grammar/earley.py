"""The independent check: the Earley parser of the lark package, which shares nothing with either engine."""

from typing import Any

from playground.constraints import charsets
from playground.constraints.expression import Call, Chars, Choice, Expression, Repeat
from playground.constraints.rules.saved import rules_from_dict


def parses(saved_rules: dict[str, Any], text: str) -> bool:
    """Every character is a token of its own, so no lexer has a say."""
    import lark

    rules = rules_from_dict(saved_rules)
    terminals = {character: f"C{number}" for number, character in enumerate(dict.fromkeys(text))}
    names: dict[Expression, str] = {}
    pending = [rules.whole]

    def name(node: Expression) -> str:
        node = rules.bodies[node.rule] if isinstance(node, Call) else node
        if node not in names:
            names[node] = f"r{len(pending)}"
            pending.append(node)
        return names[node]

    def body(node: Expression, own_name: str) -> str:
        match node:
            case Call():
                return name(node)
            case Chars(chars):
                return " | ".join(t for c, t in terminals.items() if charsets.contains(chars, c)) or "NEVER"
            case Choice(branches):
                return " | ".join(dict.fromkeys(map(name, branches))) or "NEVER"
            case Repeat(item, least, most) if most is None or most > len(text):  # no text this long needs more
                return f"{own_name} {name(item)} | {name(item)}~{min(least, len(text) + 1)}"
            case Repeat(item, least, most):
                return f"{name(item)}~{least}..{most}"
        return " ".join(map(name, node.children))

    class Characters(lark.lexer.Lexer):
        def __init__(self, configuration: object) -> None:
            pass

        def lex(self, data: str) -> Any:  # type: ignore[override]
            return (lark.Token(terminals[character], character) for character in data)

    lines = [f"r{number}: {body(node, f'r{number}')}" for number, node in enumerate(pending)]
    grammar = "\n".join([*lines, "%declare NEVER " + " ".join(terminals.values())])
    try:
        lark.Lark(grammar, start="r0", parser="earley", lexer=Characters, ambiguity="forest").parse(text)
    except lark.UnexpectedInput:
        return False
    return True
