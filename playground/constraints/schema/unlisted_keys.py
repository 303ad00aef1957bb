"""Whether a schema's lists of properties are taken as complete, when `extra_keys` doesn't say.

The standard admits properties that an object doesn't list. Schemas written for a model seldom mean that. They also
seldom name a draft, or use more than a few keywords. So a schema that keeps to those is called plain, and gets only the
keys that it lists. This decides the language, so it must stay as it is when the engines learn more.
"""

from playground.constraints.schema import numbers
from playground.constraints.schema.patterns import FORMATS, LLGUIDANCE_FORMATS, format_pattern, searched_for
from playground.constraints.schema.subschemas import Node, is_false, keywords_of
from playground.limits import Limits

_PLAIN = {
    *("type", "enum", "$ref", "anyOf", "minLength", "maxLength", "pattern", "format", *numbers.BOUNDS),
    *("items", "prefixItems", "minItems", "maxItems"),
    *("properties", "required", "additionalProperties", "minProperties", "maxProperties"),
}


def is_plain(schema: Node, names_draft: bool, limits: Limits) -> bool:
    """`schema` is in normal form. A plain one has no recursion, and no place for just any value."""
    verdicts: dict[str, bool] = {}

    def value(node: Node) -> bool:
        if keywords_of(node) - _PLAIN or not _has_plain_counts(node) or node.get("format") in LLGUIDANCE_FORMATS:
            return False
        if "$ref" in node:
            if (name := node["$ref"].split("/")[-1]) not in verdicts:
                verdicts[name] = False
                verdicts[name] = value(schema["$defs"][name])
            return verdicts[name]
        if "enum" in node or "anyOf" in node:
            return all(map(value, node.get("anyOf", ())))
        return bool(node.keys() & {"type", "properties"}) and all(typed(t, node) for t in node.get("type", ["object"]))

    def typed(name: str, node: Node) -> bool:
        if name == "array":
            first = node.get("prefixItems", [])[: node.get("maxItems")]
            return all(map(value, first)) and (len(first) == node.get("maxItems") or value(node.get("items", {})))
        if name == "object":
            listed, others = node.get("properties", {}), node.get("additionalProperties")
            is_open = not is_false(others) if others is not None else names_draft or not listed
            if set(node.get("required", ())) - listed.keys() or (is_open and listed):
                return False
            return value(others or {}) if is_open else all(map(value, listed.values()))
        if name == "string":
            return _is_plain_string(node, limits)
        return name not in ("integer", "number") or numbers.has_short_bounds(name, *numbers.bounds_of(node))

    return value(schema)


def _has_plain_counts(node: Node) -> bool:
    """A count of keys is no sign of an open object if it chooses among the listed ones."""
    if not node.keys() & {"minProperties", "maxProperties"}:
        return True
    asks_for_one = node.get("minProperties", 0) <= 1 and node.get("maxProperties", 1) == 1 and "required" not in node
    has_optional = bool(node.get("properties", {}).keys() - set(node.get("required", ())))
    return has_optional and not (asks_for_one and is_false(node.get("additionalProperties", {})))


def _is_plain_string(node: Node, limits: Limits) -> bool:
    """At most one of a pattern, a lookahead, a format and a length has a say."""
    clause = searched_for(node["pattern"], limits) if "pattern" in node else ""
    patterns = [] if isinstance(clause, str) else list(clause.required)
    patterns += [format_pattern(node["format"])] if node.get("format") in FORMATS else []
    if len(patterns) != 1:
        return not patterns
    shortest, longest = patterns[0].width
    return bool(node.get("minLength", 0) <= shortest <= longest <= node.get("maxLength", longest))
