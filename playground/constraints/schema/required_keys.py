"""Rules about which properties are present, rewritten exactly as `anyOf`.

All take and give schemas in normal form.
"""

from playground.constraints.schema.subschemas import AT, Node


def lacking(names: list[str]) -> Node:
    """Lacks at least one of the names, or is no object."""
    return {"anyOf": [{"properties": {name: {"enum": []}}} for name in names]}


def negated(required: list[str]) -> Node:
    """The opposite of a schema that only requires these properties."""
    return {"type": ["object"], **lacking(required)}


def exactly_one(branches: list[Node]) -> Node | None:
    """A `oneOf` whose branches only require properties. None for any other."""
    if any(branch.keys() - {AT} != {"required"} for branch in branches):
        return None
    opposites = [negated(branch["required"]) for branch in branches]
    return {"anyOf": [{"allOf": [*opposites[:i], branch, *opposites[i + 1 :]]} for i, branch in enumerate(branches)]}


def depending_on(name: str, consequence: Node) -> Node:
    return {"anyOf": [lacking([name]), consequence]}
