"""Decide which optional properties get written: all of them under `strict`, and always the probability fields.

Both change a schema in normal form, in place. A property that can contain its own object again stays optional, since
the document could otherwise never end.
"""

import copy
from collections.abc import Callable, Iterator

from playground.constraints.schema.fields import Field
from playground.constraints.schema.subschemas import FIELD, STANDS_FOR, Node, children, is_false, subschemas


def require_fields(schema: Node, fields: list[Field]) -> None:
    def holds_field(nodes: list[Node]) -> bool:
        return any(FIELD in node and fields[node[FIELD]].result != "option" for node in nodes)

    if fields:
        _require(schema, holds_field)


def make_strict(schema: Node, closes: bool) -> None:
    _require(schema, lambda nodes: True)
    if not closes:
        return
    definitions = schema["$defs"]
    unclosed = copy.deepcopy(definitions)
    for definition in list(definitions.values()):
        _close(definition, unclosed, frozenset())


def _require(schema: Node, wanted: Callable[[list[Node]], bool]) -> None:
    definitions = schema["$defs"]
    for owner in definitions.values():
        for _, node in subschemas(owner):
            ruled = _ruled_names(node)
            for name, child in node.get("properties", {}).items():
                below = _reachable(child, definitions)
                required = node.get("required", [])
                has_room = len(required) < node.get("maxProperties", len(required) + 1)
                is_possible = has_room and not is_false(child) and not any(other is owner for other in below)
                if name not in required and name not in ruled and is_possible and wanted(below):
                    node["required"] = [*required, name]


def _ruled_names(node: Node) -> set[str]:
    """The properties that a rule such as "exactly one of these" may forbid. They can't all be required."""
    rules = [rule for part in node.get("allOf", ()) if STANDS_FOR in part for _, rule in subschemas(part)]
    return {name for rule in rules for name, child in rule.get("properties", {}).items() if is_false(child)}


def _reachable(start: Node, definitions: dict[str, Node]) -> list[Node]:
    nodes, entered = [start], set()
    for node in nodes:
        nodes += [child for _, child in children(node)]
        if "$ref" in node and node["$ref"] not in entered:
            entered.add(node["$ref"])
            nodes.append(_target(node, definitions))
    return nodes


def _target(node: Node, definitions: dict[str, Node]) -> Node:
    return definitions[node["$ref"].split("/")[-1]]


def _close(node: Node, unclosed: dict[str, Node], entered: frozenset[str], is_part: bool = False) -> None:
    """Forbid unlisted properties. An `allOf` is closed as a whole, or each part would forbid the others' names."""
    if is_part and "$ref" in node and node["$ref"] not in entered:
        entered |= {node["$ref"]}
        node.update(copy.deepcopy(_target({"$ref": node.pop("$ref")}, unclosed)))
        _close(node, unclosed, entered, is_part)
        return
    shares_names = sum(bool(list(_listed(part, unclosed, frozenset()))) for part in _own_parts(node)) > 1
    combined = [*node.get("allOf", ()), *node.get("anyOf", ())]
    for _, child in children(node):
        _close(child, unclosed, entered, (is_part or shares_names) and any(child is part for part in combined))
    if not is_part and (shares_names or "properties" in node):
        others = node.get("additionalProperties", {})
        names = _listed(node, unclosed, frozenset())
        node["properties"] = {name: node.get("properties", {}).get(name, others) for name in names}
        node["additionalProperties"] = {"enum": []}


def _own_parts(node: Node) -> list[Node]:
    return [{key: node[key] for key in ("properties", "required") if key in node}, *node.get("allOf", ())]


def _listed(node: Node, definitions: dict[str, Node], entered: frozenset[str]) -> Iterator[str]:
    """The property names that a schema and its parts mention."""
    yield from node.get("properties", ())
    if "$ref" in node and node["$ref"] not in entered:
        yield from _listed(_target(node, definitions), definitions, entered | {node["$ref"]})
    for part in (*node.get("allOf", ()), *node.get("anyOf", ())):
        yield from _listed(part, definitions, entered)
    yield from node.get("required", ())
