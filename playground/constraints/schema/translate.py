"""Turn a schema in normal form into an expression, if an allow-list of keywords shows that a finite machine is sound.

The machine may write fewer documents than the schema accepts (keys in the order listed, and as a rule no unlisted
ones), but never one that the schema rejects.
"""

import json
from typing import Any

from playground.constraints.expression import EMPTY, NOTHING, Expression, choice, literal, optional, repeat, sequence
from playground.constraints.language import Unsuitable
from playground.constraints.schema import numbers, strings
from playground.constraints.schema.subschemas import AT, Node, is_false, keywords_of

_ALLOWED = {
    *("type", "enum", "$ref", "anyOf", "minLength", "maxLength", "pattern"),
    *numbers.BOUNDS,
    *("items", "prefixItems", "minItems", "maxItems", "properties", "required", "additionalProperties"),
}
_SPACE = optional(literal(" "))  # all the white space that may stand between two parts of a document
_COMMA = sequence(_SPACE, literal(","), _SPACE)
_COLON = sequence(_SPACE, literal(":"), _SPACE)
_MOST_DIGITS = 20  # in a bound, on either side of the point


def to_expression(schema: Node, to_the_letter: bool) -> Expression:
    """`to_the_letter` keeps the standard's default, that an object may hold properties it doesn't list."""
    return _Translator(schema["$defs"], to_the_letter).value(schema, "")


class _Translator:
    def __init__(self, definitions: dict[str, Node], to_the_letter: bool) -> None:
        self.definitions, self.to_the_letter = definitions, to_the_letter
        self.done: dict[str, Expression | None] = {}

    def value(self, node: Node, parent: str) -> Expression:
        at = node.get(AT, parent)
        if others := keywords_of(node) - _ALLOWED:
            what = "a combination of schemas" if "allOf" in others else f"`{min(others)}`"
            raise Unsuitable(f"the state machine doesn't cover {what}", pointer=at)
        if "$ref" in node:
            return self.reference(node["$ref"].split("/")[-1], at)
        if "enum" in node:
            return choice(map(_constant, node["enum"]))
        if "anyOf" in node:
            return choice(self.value(branch, at) for branch in node["anyOf"])
        if "type" not in node and "properties" not in node:
            raise Unsuitable("any JSON value may stand here, nested to any depth, which takes a stack", pointer=at)
        return choice(self.of_type(name, node, at) for name in node.get("type", ["object"]))

    def reference(self, name: str, at: str) -> Expression:
        if name not in self.done:
            self.done[name] = None
            self.done[name] = self.value(self.definitions[name], at)
        if (expression := self.done[name]) is None:
            raise Unsuitable("the schema is recursive, which takes a stack", pointer=at)
        return expression

    def of_type(self, name: str, node: Node, at: str) -> Expression:
        match name:
            case "object":
                return self.object(node, at)
            case "array":
                return self.array(node, at)
            case "string":
                return _string(node, at)
            case "integer" | "number":
                return _number(name, node, at)
        return choice(map(literal, ["true", "false"] if name == "boolean" else ["null"]))

    def array(self, node: Node, at: str) -> Expression:
        least, most = node.get("minItems", 0), node.get("maxItems")
        if most is not None and least > most:
            return NOTHING
        first = [self.value(item, at) for item in node.get("prefixItems", [])[:most]]
        item = NOTHING if len(first) == most else self.value(node.get("items", {}), at)
        first = first or [item]
        rest = repeat(sequence(_COMMA, item), max(0, least - len(first)), most and most - len(first))
        for index in reversed(range(len(first))):
            rest = sequence(_COMMA if index else EMPTY, first[index], rest, _SPACE if not index else EMPTY)
            rest = rest if index < least else optional(rest)
        return sequence(literal("["), _SPACE, rest, literal("]"))

    def object(self, node: Node, at: str) -> Expression:
        properties, required = node.get("properties", {}), node.get("required", [])
        others = node.get("additionalProperties")
        is_open = not is_false(others) if others is not None else self.to_the_letter or not properties
        if set(required) - properties.keys() or (is_open and properties):
            raise Unsuitable("an object may hold properties that it doesn't list, of any depth", pointer=at)
        if is_open:
            entry = sequence(strings.string(), _COLON, self.value(others or {}, at))
            body = sequence(entry, repeat(sequence(_COMMA, entry)))
        else:
            entries = {name: sequence(_constant(name), _COLON, self.value(v, at)) for name, v in properties.items()}
            body = _some_of([(entry, name in required) for name, entry in entries.items()])
        body = sequence(body, _SPACE)
        return sequence(literal("{"), _SPACE, body if required else optional(body), literal("}"))


def _some_of(members: list[tuple[Expression, bool]]) -> Expression:
    """One or more members in order, the required ones among them. Halving keeps the size at n log n, not n squared."""
    if len(members) < 2:
        return members[0][0] if members else NOTHING
    split = 1 if members[0][1] else len(members) // 2
    left, right = members[:split], members[split:]
    after = [sequence(_COMMA, member) if needed else optional(sequence(_COMMA, member)) for member, needed in right]
    return choice([sequence(_some_of(left), *after), NOTHING if any(needed for _, needed in left) else _some_of(right)])


def _constant(value: Any) -> Expression:
    if not isinstance(value, list | dict):
        return literal(json.dumps(value, ensure_ascii=False))
    if isinstance(value, list):
        brackets, entries = "[]", [_constant(item) for item in value]
    else:
        brackets, entries = "{}", [sequence(_constant(key), _COLON, _constant(item)) for key, item in value.items()]
    body = [part for entry in entries for part in (_COMMA, entry)][1:]
    return sequence(literal(brackets[0]), _SPACE, *body, _SPACE if body else EMPTY, literal(brackets[1]))


def _string(node: Node, at: str) -> Expression:
    least, most = node.get("minLength", 0), node.get("maxLength")
    if "pattern" not in node:
        return strings.string(least, most)
    shortest, longest = node["pattern"].width
    if shortest < least or (most is not None and longest > most):
        raise Unsuitable("the state machine doesn't cover a pattern together with a length", pointer=at)
    return strings.string_matching(node["pattern"])


def _number(kind: str, node: Node, at: str) -> Expression:
    low, high = numbers.bounds_of(node)
    for value in (bound.value for bound in (low, high) if bound):
        scaled = value * 10**_MOST_DIGITS
        if abs(value) > 10**_MOST_DIGITS or (kind == "number" and scaled != int(scaled)):
            raise Unsuitable("the state machine doesn't cover a bound with so many digits", pointer=at)
    return numbers.integers(low, high) if kind == "integer" else numbers.decimals(low, high)
