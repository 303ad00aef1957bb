"""Rewrite a schema of any draft into one small dialect of JSON Schema.

In normal form every schema is an object (`false` is an empty `enum`), `type` is a list, an `enum` stands alone, and
each `$ref` stands alone and points into one flat `$defs`. A keyword that is never enforced is left out, with a warning.
"""

from collections.abc import Iterator
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from playground.constraints.schema import required_keys
from playground.constraints.schema.document import DRAFTS, Document
from playground.constraints.schema.fields import Field, ordinary_field
from playground.constraints.schema.numbers import BOUNDS
from playground.constraints.schema.patterns import pattern_problem
from playground.constraints.schema.problems import Problem, unenforced
from playground.constraints.schema.subschemas import (
    AT,
    CONDITIONS,
    DRAFT,
    FIELD,
    IS_LOOSE,
    IS_ONE_OF,
    NAME,
    STANDS_FOR,
    Condition,
    Node,
    children,
    keywords_of,
    pointer_to,
)
from playground.limits import Limits

_COPIED = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_NUMERIC = (*BOUNDS, "multipleOf")
_UNENFORCED = ("contains", "unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$recursiveRef")
_DEPENDENT = ("dependencies", "dependentRequired", "dependentSchemas")
_RANGES = (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems"))


class NormalForm:
    """`contradictions` are the parts that no value meets. They are errors only if that sinks the whole schema."""

    def __init__(self, document: Document, fields: dict[str, Field], score_enums: bool, limits: Limits) -> None:
        self.draft, self.declared, self.score_enums, self.limits = document.draft, fields, score_enums, limits
        self.validator = document.validator()
        self.known = {*DRAFTS[self.draft].VALIDATORS, "const", "exclusiveMinimum", "exclusiveMaximum"}
        self.specification = specification_with(self.validator.META_SCHEMA["$schema"])
        self.pointers = {id(value): pointer for pointer, value in _objects(document.schema, "")}
        self.problems: list[Problem] = []
        self.contradictions: list[Problem] = []
        self.fields: list[Field] = []
        self.conditional: list[Node] = []  # the nodes with conditions
        self.unions: list[tuple[Node, Node]] = []  # each `oneOf`, and the keywords that stand beside it
        self.numbers: dict[int, str] = {}
        self.pending: list[tuple[Any, Any]] = []
        resolver = Registry().resolver_with_root(self.specification.create_resource(document.schema))
        self.schema: Node = self.define(document.schema, resolver) | {"$defs": {}, DRAFT: self.draft}
        for target, its_resolver in self.pending:
            name = self.pointers.get(id(target), "").rpartition("/")[2].replace("~1", "/").replace("~0", "~")
            self.schema["$defs"][self.numbers[id(target)]] = node = self.node(target, its_resolver, entered=True)
            node |= {NAME: name} if name else {}

    def define(self, target: Any, resolver: Any) -> Node:
        if id(target) not in self.numbers:
            self.numbers[id(target)] = f"d{len(self.numbers)}"
            self.pending.append((target, resolver))
        return {"$ref": f"#/$defs/{self.numbers[id(target)]}"}

    def node(self, schema: Any, resolver: Any, entered: bool = False) -> Node:
        if isinstance(schema, bool):
            return {} if schema else {"enum": []}
        pointer = self.pointers.get(id(schema), "")
        if not entered:
            try:
                resolver = resolver.in_subresource(self.specification.create_resource(schema))
            except ValueError as error:
                self.problems.append(Problem("error", f"This schema's `$id` makes no valid address: {error}.", pointer))
        parts = [self.reference(schema["$ref"], pointer, resolver)] if "$ref" in schema else []
        if parts and self.draft.startswith("draft"):
            return parts[0]  # before 2019, whatever stands beside `$ref` is ignored
        given = {keyword: value for keyword, value in schema.items() if keyword in self.known}
        if "enum" in given or "const" in given:
            return self.with_field(self.enum(schema, pointer, resolver))
        node = {AT: pointer} | self.scalar_rules(given, pointer) | self.containers(given, pointer, resolver)
        node |= self.string_rules(given, pointer)
        parts += self.combinations(given, pointer, resolver)
        self.unions += [(part, dict(node)) for part in parts if IS_ONE_OF in part and part[AT] == pointer]
        if len(parts) == 1 and not keywords_of(node):
            parts[0] |= {IS_LOOSE: True} if IS_LOOSE in node else {}
            node = parts[0]
        elif parts:
            # Properties are written in the order in which they are first met, so the order of keywords is kept.
            first = next((key for key in given if key in ("properties", "$ref", "allOf", "anyOf", "oneOf")), None)
            node = self.with_field(node | {"allOf": parts} if first == "properties" else {"allOf": parts} | node)
        else:
            node = self.with_field(node)
        if conditions := self.conditions(schema, given, pointer, resolver):
            node[CONDITIONS] = [*node.get(CONDITIONS, ()), *conditions]
            self.conditional.append(node)
        if self.report_unenforced(schema, pointer, resolver):
            node[IS_LOOSE] = True
        return node

    def conditions(self, schema: Node, given: Node, pointer: str, resolver: Any) -> list[Condition]:
        found: dict[str, Node] = {"uniqueItems": {AT: pointer, "uniqueItems": True}} if given.get("uniqueItems") else {}
        if "propertyNames" in given:
            found["propertyNames"] = {AT: pointer, "propertyNames": self.node(given["propertyNames"], resolver)}
        if "not" in given and not _only_requires(given["not"], self.known):
            found["not"] = self.node(given["not"], resolver)
        if "if" in given:
            found["if"] = {key: self.node(schema.get(key, True), resolver) for key in ("if", "then", "else")}
        return [Condition(keyword, pointer, node) for keyword, node in found.items()]

    def combinations(self, given: Node, pointer: str, resolver: Any) -> list[Node]:
        """The schemas that must hold besides the node's own keywords."""

        def each(keyword: str) -> list[Node]:
            return [self.node(child, resolver) for child in given.get(keyword, ())]

        def rewritten(keyword: str, rule: Node) -> Node:
            return {AT: pointer, STANDS_FOR: keyword, "allOf": [rule]}

        parts = each("allOf")
        if branches := each("anyOf"):
            parts.append({AT: pointer, "anyOf": branches})
        if branches := each("oneOf"):
            rule = required_keys.exactly_one(branches)
            parts.append(rewritten("oneOf", rule) if rule else {AT: pointer, IS_ONE_OF: True, "anyOf": branches})
        if _only_requires(given.get("not"), self.known):
            parts.append(rewritten("not", required_keys.negated(given["not"]["required"])))
        for keyword in _DEPENDENT:
            for name, needs in given.get(keyword, {}).items():
                consequence = {"required": needs} if isinstance(needs, list) else self.node(needs, resolver)
                parts.append(rewritten(keyword, required_keys.depending_on(name, consequence)))
        return parts

    def reference(self, address: Any, pointer: str, resolver: Any) -> Node:
        try:
            found = resolver.lookup(address)
        except (Unresolvable, ValueError, TypeError, AttributeError):
            if str(address).startswith("#"):
                problem = "points at nothing in this schema."
            else:
                problem = "is outside this schema, and files and URLs are never fetched. Copy it into `$defs`."
        else:
            is_new = id(found.contents) not in self.numbers
            # A `$ref` can point at a place that the metaschema didn't look at.
            if not is_new or DRAFTS[self.draft](self.validator.META_SCHEMA).is_valid(found.contents):
                return self.define(found.contents, found.resolver)
            problem = "points at something that is not a valid schema."
        self.problems.append(Problem("error", f"`{address}` {problem}", pointer_to(pointer, "$ref")))
        return {}

    def enum(self, schema: Node, pointer: str, resolver: Any) -> Node:
        """The listed values that also pass the keywords beside them, whatever those are."""
        is_const = "const" in schema and ("enum" not in schema or "const" in self.validator.VALIDATORS)
        keyword = "const" if is_const else "enum"
        listed = [schema["const"]] if keyword == "const" else schema["enum"]
        others = {key: value for key, value in schema.items() if key not in (keyword, "$id", "id", "$schema")}
        for _, child in children(others):
            self.node(child, resolver)
        if any(problem.severity == "error" for problem in self.problems):
            return {AT: pointer}
        values = [v for v in listed if next(self.validator.descend(v, others, resolver=resolver), None) is None]
        if not values:
            problem = "No listed value passes the keywords beside it." if listed else "An empty `enum` allows no value."
            self.contradictions.append(Problem("warning", problem, pointer_to(pointer, keyword)))
        return {AT: pointer, "enum": values}

    def with_field(self, node: Node) -> Node:
        field = self.declared.get(node[AT]) or (ordinary_field(node, self.limits) if self.score_enums else None)
        if field:
            node[FIELD] = len(self.fields)
            self.fields.append(field)
        return node

    def scalar_rules(self, given: Node, pointer: str) -> Node:
        node: Node = {keyword: int(given[keyword]) for keyword in _COPIED if keyword in given}
        node |= {k: given[k] for k in _NUMERIC if k in given and not isinstance(given[k], bool)}
        for bound, flag in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if given.get(flag) is True and bound in node:
                node[flag] = node.pop(bound)
        if "type" in given:
            node["type"] = [given["type"]] if isinstance(given["type"], str) else given["type"]
        for low, high in _RANGES:
            if low in node and high in node and node[low] > node[high]:
                message = f"`{low}` ({node[low]}) is above `{high}` ({node[high]}), so no value meets both."
                self.contradictions.append(Problem("warning", message, pointer_to(pointer, low)))
        if node.get("minProperties", 0) <= len(given.get("required", ())):
            node.pop("minProperties", None)
        return node

    def string_rules(self, given: Node, pointer: str) -> Node:
        if "string" not in given.get("type", "string"):
            return {}
        node: Node = {keyword: given[keyword] for keyword in ("pattern", "format") if keyword in given}
        if "pattern" in node and (why := pattern_problem(node["pattern"], self.limits)):
            self.problems.append(unenforced("pattern", pointer, why))
            node[IS_LOOSE] = node.pop("pattern")
        return node

    def containers(self, given: Node, pointer: str, resolver: Any) -> Node:
        node: Node = {}
        first, rest = "prefixItems", "items"
        if isinstance(given.get("items"), list):
            first, rest = "items", "additionalItems"
        if first in given:
            node["prefixItems"] = [self.node(item, resolver) for item in given[first]]
        for source, keyword in ((rest, "items"), ("additionalProperties", "additionalProperties")):
            if source in given:
                node[keyword] = self.node(given[source], resolver)
        if "properties" in given:
            node["properties"] = {name: self.node(child, resolver) for name, child in given["properties"].items()}
        if given.get("required"):
            node["required"] = list(given["required"])
        for pattern, child in given.get("patternProperties", {}).items():
            by_pattern, value = node.setdefault("patternProperties", {}), self.node(child, resolver)
            if why := pattern_problem(pattern, self.limits):
                self.problems.append(unenforced("patternProperties", pointer, why))
                node.pop("additionalProperties", None)
                node[IS_LOOSE] = True
            else:
                by_pattern[pattern] = value
        return node

    def report_unenforced(self, schema: Node, pointer: str, resolver: Any) -> bool:
        found = [
            k for k in _UNENFORCED if k in self.known and k in schema and (schema[k] is not True or k == "contains")
        ]
        self.problems += [unenforced(keyword, pointer) for keyword in found]
        # What these hold is not enforced, but a bad `$ref` in it must still be found before a result is checked.
        for _, child in children({keyword: schema[keyword] for keyword in found}):
            self.node(child, resolver)
        return bool(found)


def _only_requires(schema: Any, keywords: set[str]) -> bool:
    return isinstance(schema, dict) and keywords & schema.keys() == {"required"} and bool(schema["required"])


def _objects(value: Any, pointer: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield pointer, value
    for key, child in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        yield from _objects(child, pointer_to(pointer, key))
