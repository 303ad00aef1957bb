"""Rules about which properties are present, rewritten exactly as `anyOf`, which llguidance can enforce.

All take and give schemas in normal form.
"""

from playground.constraints.schema.subschemas import Node, keywords_of


def lacking(names: list[str]) -> Node:
    """Lacks at least one of the names, or is no object."""
    return {"anyOf": [{"properties": {name: {"enum": []}}} for name in names]}


def negated(node: Node) -> Node | None:
    """The opposite of a schema that only requires properties. None for any other schema."""
    if keywords_of(node) != {"required"}:
        return None
    return {"type": ["object"], **lacking(node["required"])}


def exactly_one(branches: list[Node]) -> Node | None:
    """A `oneOf` whose branches only require properties. None for any other."""
    opposites = [negated(branch) for branch in branches]
    if None in opposites:
        return None
    return {"anyOf": [{"allOf": [*opposites[:i], branch, *opposites[i + 1 :]]} for i, branch in enumerate(branches)]}


def depending_on(name: str, consequence: Node) -> Node:
    return {"anyOf": [lacking([name]), consequence]}
