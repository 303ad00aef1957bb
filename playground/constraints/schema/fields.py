"""Probability fields: places in a schema where every option is scored, and the best one written."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from playground.constraints.schema.problems import Problem
from playground.constraints.schema.subschemas import FIELD, Node, pointer_to, with_referenced
from playground.limits import Limits, past_limit

_LISTED_IN = {"choice_probs": "enum", "p_enum": "values", "enum": "values"}


@dataclass(frozen=True)
class Field:
    """`result` is what `trace.value` holds here: the whole distribution, its mean, or just the option written."""

    result: Literal["distribution", "mean", "option"]
    options: tuple[Any, ...]
    figures: int | None = None  # the significant ones that `round` asks for

    def rounded(self, number: float | None) -> float | None:
        return float(f"{number:.{min(self.figures, 17)}g}") if number and self.figures else number


def expand_fields(schema: Any, limits: Limits) -> tuple[dict[str, Field], list[Problem]]:
    """Rewrite each probability field, in place, as a standard schema. Returns the fields by pointer."""
    fields, problems = {}, []
    for pointer, node in with_referenced(schema):
        kind = node.get("type")
        if kind not in ("p_integer", *_LISTED_IN):
            continue
        if kind == "p_integer":
            options: Any = _integers(node)
            node["type"] = "integer"
        else:
            del node["type"]
            options = node["enum"] = node.pop("values", node.get("enum"))
        if problem := _problem_with(kind, options, limits):
            problems.append(Problem("error", problem, pointer_to(pointer, "type")))
            node.clear()
        elif kind != "enum":
            if (figures := node.get("round")) is not None and not (type(figures) is int and figures > 0):
                message = "`round` is the number of significant figures to keep: a whole number, 1 or more."
                problems.append(Problem("error", message, pointer_to(pointer, "round")))
            fields[pointer] = Field("mean" if kind == "p_integer" else "distribution", tuple(options), figures)
    return fields, problems


def _integers(node: Node) -> range | None:
    if all(type(node.get(bound)) in (int, float) and node[bound] % 1 == 0 for bound in ("minimum", "maximum")):
        return range(int(node["minimum"]), int(node["maximum"]) + 1)
    return None


def _problem_with(kind: str, options: Any, limits: Limits) -> str | None:
    if kind == "p_integer" and not options:
        return "`p_integer` needs a `minimum` and a `maximum`: whole numbers, in that order."
    if not isinstance(options, list | range) or not options:
        return f"`{kind}` needs a list of at least one option in `{_LISTED_IN[kind]}`."
    if kind == "enum":
        return None
    if options[limits.options :]:
        return past_limit("This field has too many options", "options", limits)
    if any(isinstance(option, list | dict) for option in options):
        return f"The options of `{kind}` must be strings, numbers, booleans or null."
    if len(set(map(option_label, options))) < len(options):
        return f"`{kind}` lists an option twice."
    return None


def option_label(option: Any) -> str:
    return option if isinstance(option, str) else json.dumps(option)


def ordinary_field(node: Node, limits: Limits) -> Field | None:
    """The field that a plain enum or boolean in normal form becomes when those are scored too."""
    types = node.get("type", [])
    is_boolean = "boolean" in types and set(types) <= {"boolean", "null"}
    options = node.get("enum", [True, False, *([None] if "null" in types else [])] if is_boolean else [])
    is_scorable = len(options) > 1 and not _problem_with("p_enum", options, limits)
    return Field("option", tuple(options)) if is_scorable else None


@dataclass(frozen=True)
class FieldMap:
    """Finds the fields that may stand at a place in a document. `schema` is in normal form."""

    schema: Node
    fields: tuple[Field, ...]

    def at(self, path: tuple[str | int, ...]) -> list[Field]:
        return [self.fields[node[FIELD]] for node in self._nodes_at(path) if FIELD in node]

    def listed_at(self, path: tuple[str | int, ...]) -> list[Any]:
        """The values of every enum that may stand at this place."""
        return [value for node in self._nodes_at(path) for value in node.get("enum", ())]

    def named(self, path: tuple[str, ...] = (), above: frozenset[int] = frozenset()) -> dict[tuple[str, ...], Field]:
        """The fields that property names alone lead to, in the schema's order. Arrays and recursion are not entered."""
        nodes = [node for node in self._nodes_at(path) if id(node) not in above]
        here = [self.fields[node[FIELD]] for node in nodes if FIELD in node]
        found = {path: here[0]} if here else {}
        for name in dict.fromkeys(name for node in nodes for name in node.get("properties", ())):
            found |= self.named((*path, name), above | {id(node) for node in nodes})
        return found

    def _nodes_at(self, path: tuple[str | int, ...]) -> list[Node]:
        nodes = list(self._alternatives(self.schema, frozenset()))
        for key in path:
            inside = [child for node in nodes for child in _inside(node, key)]
            nodes = list({id(n): n for child in inside for n in self._alternatives(child, frozenset())}.values())
        return nodes

    def _alternatives(self, node: Node, entered: frozenset[str]) -> Iterator[Node]:
        yield node
        if (reference := node.get("$ref")) and reference not in entered:
            yield from self._alternatives(self.schema["$defs"][reference.split("/")[-1]], entered | {reference})
        for child in (*node.get("allOf", ()), *node.get("anyOf", ())):
            yield from self._alternatives(child, entered)


def _inside(node: Node, key: str | int) -> list[Node]:
    if isinstance(key, int):
        return list(node.get("prefixItems", [])[key : key + 1]) or [node.get("items", {})]
    if key in node.get("properties", {}):
        return [node["properties"][key]]
    # Matching a user's pattern here could hang. Decoding drops any field whose options the guide doesn't allow.
    return [*node.get("patternProperties", {}).values(), node.get("additionalProperties", {})]
