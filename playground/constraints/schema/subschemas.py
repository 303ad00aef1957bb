"""Find the schemas inside a schema, and name places in one with JSON pointers."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any
from urllib.parse import unquote

Node = dict[Any, Any]


class Note(Enum):
    """Keys for our own notes on a node. They are not strings, so they are no keywords and stay out of its JSON."""

    AT = "the pointer of the schema that the node came from"
    FIELD = "the number of its probability field"
    STANDS_FOR = "the keyword that it is a rewriting of"
    NAME = "its name under `$defs`"
    IS_ONE_OF = "whether only one branch of its `anyOf` may hold"
    IS_LOOSE = "whether a keyword of its schema was left out"
    IS_NEGATION = "whether it is part of the opposite of a schema"
    DRAFT = "at the root, the draft that the schema was read as"
    CONDITIONS = "its `not`, `if`, `uniqueItems` and `propertyNames`, as they were written"
    ALSO = "the same conditions, rewritten as plain schemas"


AT, FIELD, STANDS_FOR, NAME, IS_ONE_OF, IS_LOOSE, IS_NEGATION, DRAFT, CONDITIONS, ALSO = Note


@dataclass(frozen=True, eq=False)
class Condition:
    """A schema that a value must meet as well. `strict` leaves it alone, and it makes no schema less plain."""

    keyword: str
    pointer: str
    node: Node


_BY_NAME = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"}
_DIRECT = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}


def keywords_of(node: Node) -> set[str]:
    return {key for key in node if isinstance(key, str) and key != "$defs"}


def is_false(node: Node) -> bool:
    """Whether a node in normal form is the schema that nothing meets."""
    return node.get("enum") == []


def pointer_to(parent: str, *keys: str | int) -> str:
    return parent + "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in keys)


def children(node: Node, pointer: str = "") -> Iterator[tuple[str, Node]]:
    """The schema objects directly inside one. Data, such as `enum` values and property names, is never entered."""
    for keyword, value in node.items():
        here = pointer_to(pointer, keyword)
        if keyword in _BY_NAME and isinstance(value, dict):
            yield from ((pointer_to(here, name), child) for name, child in value.items() if isinstance(child, dict))
        elif keyword in _DIRECT and isinstance(value, list):
            yield from ((pointer_to(here, i), child) for i, child in enumerate(value) if isinstance(child, dict))
        elif keyword in _DIRECT and isinstance(value, dict):
            yield here, value


def subschemas(schema: Any, pointer: str = "") -> Iterator[tuple[str, Node]]:
    """Every schema object with its pointer, parents first."""
    if isinstance(schema, dict):
        yield pointer, schema
        for here, child in list(children(schema, pointer)):
            yield from subschemas(child, here)


def with_referenced(root: Any) -> Iterator[tuple[str, Node]]:
    """`subschemas`, and also those that a `$ref` finds under no keyword, as in OpenAPI's `components`."""
    seen, starts = set(), [("", root)]
    for start, schema in starts:
        for pointer, node in subschemas(schema, start):
            if id(node) not in seen:
                seen.add(id(node))
                yield pointer, node
                if isinstance(address := node.get("$ref"), str) and address.startswith("#/"):
                    starts.append((unquote(address[1:]), _value_at(root, unquote(address[1:]))))


def _value_at(value: Any, pointer: str) -> Any:
    for key in pointer.split("/")[1:]:
        value = value.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(value, dict) else None
    return value
