"""Multiply out `$ref`, `allOf`, `anyOf` and conditions, until each way to meet a schema is a list of plain nodes."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from playground.constraints.schema.document import Document
from playground.constraints.schema.subschemas import ALSO, DRAFT, IS_NEGATION, Condition, Node, Note

Alternative = tuple[Node, ...]  # a value must meet every one of them, leaving aside the keywords that combine

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_MOST_ADDED = 48  # alternatives that conditions may add to one value
_LOOK_DEPTH = 3
_ABOUT_THE_VALUE_ITSELF = {
    *("type", "enum", "not", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "format"),
    *("minLength", "maxLength", "pattern", "minItems", "maxItems", "uniqueItems"),
    *("required", "minProperties", "maxProperties"),
}


def each(nodes: Iterable[Node], keyword: str | Note) -> list[Any]:
    return [node[keyword] for node in nodes if keyword in node]


def types_of(nodes: Alternative) -> list[str]:
    """An integer is a number, so the list has at most one of the two."""
    lists = [{*names, *["integer"] * ("number" in names)} for names in each(nodes, "type")]
    shared = [name for name in TYPES if all(name in names for names in lists)]
    return [name for name in shared if name != "integer" or "number" not in shared]


def listed_names(nodes: Alternative, with_negations: bool = True) -> list[str]:
    """The keys that an object's schemas name, in the order in which they are written."""
    naming = [node for node in nodes if with_negations or IS_NEGATION not in node]
    return list(
        dict.fromkeys(name for key in ("properties", "required") for names in each(naming, key) for name in names)
    )


def required_names(nodes: Alternative) -> set[str]:
    return {name for names in each(nodes, "required") for name in names}


def property_schemas(nodes: Alternative, name: str | None, matches: Callable[[str], Any] | None = None) -> list[Node]:
    """What a key's value must meet. For a key that is not listed, `matches` says which patterns it matches."""
    found = []
    for node in nodes:
        by_pattern = node.get("patternProperties", {}).items()
        own = [
            child for pattern, child in by_pattern if (matches(pattern) if matches else re.search(pattern, name or ""))
        ]
        own += [node["properties"][name]] if name in node.get("properties", ()) else []
        found += own or each([node], "additionalProperties")
    return found


def item_schemas(nodes: Alternative, index: int) -> list[Node]:
    return [child for node in nodes for child in node.get("prefixItems", [])[index:][:1] or each([node], "items")]


class Alternatives:
    """`is_closed` says whether an object is held to the keys that it lists. `given_up` collects the conditions that
    would have made too many alternatives."""

    def __init__(self, schema: Node, is_closed: Callable[[Alternative], bool], with_conditions: bool = True) -> None:
        self.definitions, self.is_closed, self.with_conditions = schema["$defs"], is_closed, with_conditions
        self.given_up: list[Condition] = []
        self._validator = Document({}, "2020-12").validator(types_as_in=schema[DRAFT])
        self.with_added_keys: set[tuple[int, ...]] = set()  # the alternatives in which only a condition names some key
        self._depth = 0  # how many objects deep `may_hold` is looking
        self._known: dict[tuple[int, ...], list[Alternative]] = {}

    def of(self, nodes: list[Node]) -> list[Alternative]:
        if (key := tuple(map(id, nodes))) not in self._known:
            # Until the conditions are in, a recursive schema that asks again gets more than it should, which is safe.
            self._known[key] = self.flattened(nodes)
            if self.with_conditions:
                self._known[key] = self._with_conditions(self._known[key])
        return self._known[key]

    def flattened(self, nodes: Iterable[Node], above: frozenset[int] = frozenset()) -> list[Alternative]:
        found: list[Alternative] = [()]
        for node in nodes:
            found = self._crossed(found, self._of_one(node, above))
        return found

    def _of_one(self, node: Node, above: frozenset[int]) -> list[Alternative]:
        if id(node) in above:
            return []  # it leads to itself with no value in between
        found: list[Alternative] = [()]
        above |= {id(node)}
        for keyword, value in node.items():  # in this order, since it is the order of the keys
            if keyword == "properties":
                found = [(*nodes, node) for nodes in found]
            elif keyword == "$ref":
                found = self._crossed(found, self._of_one(self.definitions[value.split("/")[-1]], above))
            elif keyword == "allOf":
                found = self._crossed(found, self.flattened(value, above))
            elif keyword == "anyOf":
                found = self._crossed(found, [nodes for branch in value for nodes in self._of_one(branch, above)])
        return found if "properties" in node else [(*nodes, node) for nodes in found]

    def _crossed(self, first: list[Alternative], second: list[Alternative]) -> list[Alternative]:
        joined = [tuple({id(node): node for node in left + right}.values()) for left in first for right in second]
        if len(first) > 1 or any(first):
            joined = [nodes for nodes in joined if types_of(nodes)]
        return list(filter(self.may_hold, joined)) if len(first) > 1 and len(second) > 1 else joined

    def _with_conditions(self, plain: list[Alternative]) -> list[Alternative]:
        done, pending = [], [(nodes, frozenset(self.given_up), nodes) for nodes in reversed(plain)]
        while pending:
            nodes, applied, base = pending.pop()
            if (condition := next((c for n in nodes for c in n.get(ALSO, ()) if c not in applied), None)) is None:
                done.append(nodes)
                if set(listed_names(nodes)) - set(listed_names(base)):
                    self.with_added_keys.add(tuple(map(id, nodes)))
                continue
            crossed = self._crossed([nodes], self.flattened([condition.node]))
            pending += [
                (more, applied | {condition}, base) for more in reversed(crossed) if self.may_hold(more, is_whole=True)
            ]
            if len(done) + len(pending) > len(plain) + _MOST_ADDED:
                self.given_up.append(condition)
                return self._with_conditions(plain)
        return done

    def may_hold(self, nodes: Alternative, is_whole: bool = False) -> bool:
        """False only if no value can meet the nodes. `is_whole` promises that no other node lists more keys."""
        if (values := self.listed_values(nodes)) is not None:
            return bool(values)
        if (types := types_of(nodes)) != ["object"] or self._depth == _LOOK_DEPTH:
            return bool(types)
        required = required_names(nodes)
        if is_whole and self.is_closed(nodes) and not required <= set(listed_names(nodes, with_negations=False)):
            return False
        self._depth += 1
        holds = all(any(map(self.may_hold, self.flattened(property_schemas(nodes, name)))) for name in required)
        self._depth -= 1
        return holds

    def listed_values(self, nodes: Alternative) -> list[Any] | None:
        """The values of an enum among the nodes that the others allow too, or None if there is no enum."""
        if (enum := next((node for node in nodes if "enum" in node), None)) is None:
            return None
        others = tuple(node for node in nodes if node is not enum)
        return [value for value in enum["enum"] if self.admits(others, value)]

    def admits(self, nodes: Alternative, value: Any) -> bool:
        own = [{key: node[key] for key in _ABOUT_THE_VALUE_ITSELF & node.keys()} for node in nodes]
        if not all(self._validator.evolve(schema=schema).is_valid(value) for schema in own if schema):
            return False
        inner: list[tuple[list[Node], Any]] = []
        if isinstance(value, dict):
            inner = [(property_schemas(nodes, name), child) for name, child in value.items()]
            inner += [(each(nodes, "propertyNames"), name) for name in value]
        elif isinstance(value, list):
            inner = [(item_schemas(nodes, index), item) for index, item in enumerate(value)]
        return all(self.any_admits(schemas, child) for schemas, child in inner)

    def any_admits(self, schemas: list[Node], value: Any) -> bool:
        return any(self.admits(nodes, value) for nodes in self.of(schemas))
