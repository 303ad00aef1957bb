"""Rewrite `not`, `if` and a `oneOf` whose branches overlap as plain schemas, by working out their opposites."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import jsonschema

from playground.constraints.schema.alternatives import TYPES, Alternatives
from playground.constraints.schema.normal_form import NormalForm
from playground.constraints.schema.problems import Problem, unenforced
from playground.constraints.schema.subschemas import (
    ALSO,
    AT,
    CONDITIONS,
    IS_LOOSE,
    IS_NEGATION,
    IS_ONE_OF,
    Condition,
    Node,
    is_false,
    keywords_of,
)

_BOUNDS = {"minimum": "exclusiveMaximum", "maximum": "exclusiveMinimum"}
_BOUNDS |= {opposite: bound for bound, opposite in _BOUNDS.items()}
_COUNTED = {"Length": "string", "Items": "array", "Properties": "object"}
_MOST_BRANCHES = 200  # each pair of them is compared


class _NoOpposite(Exception):
    """Its text names the keyword."""


def rewrite_conditions(normal: NormalForm) -> list[Problem]:
    """Give each node its `ALSO`, in place. The problems are the conditions that can't be enforced."""
    problems, definitions = [], normal.schema["$defs"]
    for node in {id(node): node for node in normal.conditional}.values():
        for condition in node[CONDITIONS]:
            try:
                node.setdefault(ALSO, []).append(_rewritten(condition, _Opposites(definitions)))
            except _NoOpposite as error:
                problems.append(unenforced(condition.keyword, condition.pointer, f"because it holds {error}"))
    alternatives = Alternatives(normal.schema, is_closed=lambda nodes: False, with_conditions=False)
    exclusions = []
    for union, beside in normal.unions:
        try:
            exclusions.append((union, _exclusions(union, beside, alternatives, _Opposites(definitions))))
        except _NoOpposite as error:
            problems.append(unenforced("oneOf", union[AT], f"because its branches may overlap and it holds {error}"))
    # Only now, and beside each branch: the opposite of a `oneOf` needs its branches as they were written.
    for union, found in exclusions:
        union["anyOf"] = [{"anyOf": [b], ALSO: found[id(b)]} if id(b) in found else b for b in union["anyOf"]]
    return problems


def _rewritten(condition: Condition, opposites: "_Opposites") -> Condition:
    node = condition.node
    if condition.keyword == "not":
        node = opposites.of(node)
    elif condition.keyword == "if" and not (keywords_of(node["then"]) or keywords_of(node["else"])):
        node = {}
    elif condition.keyword == "if":
        node = {"anyOf": [{"allOf": [node["if"], node["then"]]}, {"allOf": [opposites.of(node["if"]), node["else"]]}]}
    return Condition(condition.keyword, condition.pointer, node)


def _exclusions(
    union: Node, beside: Node, alternatives: Alternatives, opposites: "_Opposites"
) -> dict[int, list[Condition]]:
    """By a branch's id, the opposites of the other branches that a value might also meet."""
    if len(union["anyOf"]) > _MOST_BRANCHES and not all("enum" in branch for branch in union["anyOf"]):
        raise _NoOpposite(f"over {_MOST_BRANCHES} branches")
    found = defaultdict(list)
    for first, second in _candidates(union["anyOf"]):
        if any(map(alternatives.may_hold, alternatives.flattened([beside, first, second]))):
            found[id(first)].append(Condition("oneOf", union[AT], opposites.of(second)))
            found[id(second)].append(Condition("oneOf", union[AT], opposites.of(first)))
    return found


def _candidates(branches: list[Node]) -> Iterator[tuple[Node, Node]]:
    """The pairs, less those that list different strings. A long `oneOf` is mostly a list of constants with titles."""
    listed = [set(b["enum"]) if "enum" in b and all(isinstance(v, str) for v in b["enum"]) else None for b in branches]
    for (first, one), (second, other) in combinations(zip(branches, listed, strict=True), 2):
        if one is None or other is None or not one.isdisjoint(other):
            yield first, second


class _Opposites:
    def __init__(self, definitions: dict[str, Node]) -> None:
        self.definitions = definitions
        self.known: dict[int, Node] = {}

    def of(self, node: Node) -> Node:
        """A value that fails a schema fails one of its keywords. The result may contain itself, as the schema may."""
        if id(node) not in self.known:
            if IS_LOOSE in node:
                raise _NoOpposite("a keyword that isn't enforced")
            opposite: Node = self.known.setdefault(id(node), {"anyOf": []})
            ways = [way for keyword in node if isinstance(keyword, str) for way in self._failing(keyword, node)]
            ways += [way for condition in node.get(CONDITIONS, ()) for way in self._breaking(condition)]
            opposite["anyOf"] += [way | {IS_NEGATION: True} for way in ways]
        return self.known[id(node)]

    def _breaking(self, condition: Condition) -> list[Node]:
        node = condition.node
        if condition.keyword == "not":
            return [{"allOf": [node]}]
        if condition.keyword == "if":
            return [
                {"allOf": [node["if"], self.of(node["then"])]},
                {"allOf": [self.of(node["if"]), self.of(node["else"])]},
            ]
        raise _NoOpposite(f"`{condition.keyword}`")

    def _failing(self, keyword: str, node: Node) -> list[Node]:
        value = node[keyword]
        if keyword in _BOUNDS:
            return [{"type": ["number"], _BOUNDS[keyword]: value}]
        if kind := _COUNTED.get(keyword[3:] if keyword.startswith(("min", "max")) else ""):
            other, step = ("max", -1) if keyword.startswith("min") else ("min", 1)
            return [{"type": [kind], other + keyword[3:]: value + step}] if value + step >= 0 else []
        match keyword:
            case "$ref":
                return [{"allOf": [self.of(self.definitions[value.split("/")[-1]])]}]
            case "allOf":
                return [{"allOf": [self.of(part)]} for part in value]
            case "anyOf":
                two = [{"allOf": list(pair)} for pair in combinations(value, 2)] if IS_ONE_OF in node else []
                return [{"allOf": list(map(self.of, value))}, *two]
            case "type":
                return _of_another_type(value)
            case "enum":
                return [_unlisted(value)]
            case "pattern":
                return [{"type": ["string"], "not": {"pattern": value}}]
            case "required":
                return [{"type": ["object"], "properties": {name: {"enum": []}}} for name in value]
            case "properties":
                return [{"type": ["object"], "required": [n], "properties": {n: self.of(v)}} for n, v in value.items()]
            case "prefixItems":
                failing = [[*({} for _ in range(index)), self.of(item)] for index, item in enumerate(value)]
                return [{"type": ["array"], "minItems": len(items), "prefixItems": items} for items in failing]
            case "items" if is_false(value):
                return [{"type": ["array"], "minItems": len(node.get("prefixItems", ())) + 1}]
            case "items" | "additionalProperties" if not value.keys() - {AT}:
                return []
            case "format" if value not in jsonschema.Draft202012Validator.FORMAT_CHECKER.checkers:
                return []
        raise _NoOpposite(f"`{keyword}`")


def _of_another_type(names: list[str]) -> list[Node]:
    others = [name for name in TYPES if name not in names and (name != "integer" or "number" not in names)]
    if "integer" in names and "number" in others:
        return [{"type": others, "not": {"type": "integer"}}]
    return [{"type": others}]


def _unlisted(values: list[Any]) -> Node:
    if any(isinstance(value, list | dict) and value for value in values):
        raise _NoOpposite("a listed array or object")
    return (
        {"not": {"enum": values}}
        | ({"minItems": 1} if [] in values else {})
        | ({"minProperties": 1} if {} in values else {})
    )
