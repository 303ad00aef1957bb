"""Keywords that llguidance enforces only sometimes: ask it about each, and give up the others with a warning."""

from typing import Any

from playground.constraints.engines.llguidance import grammar_error, schema_grammar
from playground.constraints.schema.normal_form import unenforced
from playground.constraints.schema.problems import Problem
from playground.constraints.schema.subschemas import AT, STANDS_FOR, Node, subschemas

_DOUBTFUL = ("oneOf", "format", "multipleOf", "minProperties", "maxProperties", "patternProperties")
_Doubt = tuple[Node, str]


def relax(schema: Node) -> list[Problem]:
    """Change a schema in normal form, in place. Afterwards each `oneOf` is an `anyOf`, proved the same or warned of."""
    doubts = [(node, keyword) for _, node in subschemas(schema) for keyword in _doubtful(node) if keyword in node]
    removed = {(id(node), keyword): _give_up(node, keyword) for node, keyword in doubts}

    def refused(group: list[_Doubt]) -> list[_Doubt]:
        """Put the group back. If llguidance objects, take it out again and try each half."""
        for node, keyword in group:
            node.update(removed[id(node), keyword])
            if keyword == "oneOf":
                del node["anyOf"]
        if not group or grammar_error(schema_grammar(schema)) is None:
            return []
        for node, keyword in group:
            _give_up(node, keyword)
        return group if len(group) == 1 else refused(group[: len(group) // 2]) + refused(group[len(group) // 2 :])

    problems = [unenforced(node.get(STANDS_FOR, keyword), node[AT]) for node, keyword in refused(doubts)]
    for node, _ in doubts:
        if "oneOf" in node:
            _give_up(node, "oneOf")
    return problems


def _doubtful(node: Node) -> tuple[str, ...]:
    if STANDS_FOR in node:
        return ("allOf",)
    return _DOUBTFUL + (("minLength", "maxLength") if "pattern" in node else ())


def _give_up(node: Node, keyword: str) -> dict[str, Any]:
    """Loosen the node, and return what it takes to undo that."""
    removed = {keyword: node.pop(keyword)}
    if keyword == "oneOf":
        node["anyOf"] = removed["oneOf"]
    elif keyword == "patternProperties" and "additionalProperties" in node:
        removed["additionalProperties"] = node.pop("additionalProperties")
    return removed
