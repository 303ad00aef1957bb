"""The schema inside a request, a `response_format` or tool definitions."""

import copy
from dataclasses import dataclass, field
from typing import Any

from playground.constraints.requests.fields import Found, constraints_in, is_request, looked_up
from playground.constraints.schema.metaschema import KEYWORDS
from playground.constraints.schema.subschemas import pointer_to, subschemas

ANY_OBJECT = "JSON mode enforces no schema: any object will do, whatever keys the prompt asks for."
_ARGUMENTS = ("parameters", "input_schema", "inputSchema")
_WRAPPERS = ("response_format", "json_schema", "function", "schema", *_ARGUMENTS)
_NO_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": False}


@dataclass(frozen=True)
class Unwrapped:
    """`origins` maps a pointer in `schema` to where that part stands in what was pasted. `said` tells the user."""

    schema: Any
    origins: dict[str, str] = field(default_factory=lambda: {"": ""})
    said: str = ""

    def origin(self, pointer: str) -> str:
        start = max((start for start in self.origins if f"{pointer}/".startswith(f"{start}/")), key=len)
        return self.origins[start] + pointer.removeprefix(start)


class NoSchema(Exception):
    """A request that holds something else, or no constraint at all."""

    def __init__(self, found: Found | None) -> None:
        self.found = found


def unwrap(value: Any) -> Unwrapped:
    if is_request(value):
        found = next(constraints_in(value), None)
        if found is None or found.holds not in ("schema", "tools", "any_json"):
            raise NoSchema(found)
        return schema_of(found, value)
    listed, pointer = looked_up(value, "result.tools") if isinstance(value, dict) else (value, "")  # as MCP lists them
    if isinstance(listed, list) and listed and all(map(_is_tool, listed)):
        return _call_of(listed, pointer)
    schema, pointer = _inside(value, "")
    return Unwrapped(schema, {"": pointer}, f"The schema was taken from `{pointer}`." if pointer else "")


def schema_of(found: Found, request: dict[str, Any]) -> Unwrapped:
    """A schema that was sent as text is still text."""
    if found.holds == "any_json":
        return Unwrapped({"type": "object"}, {"": found.pointer}, ANY_OBJECT)
    if found.holds != "tools":
        return Unwrapped(found.value, {"": found.pointer}, f"The schema was taken from the request's `{found.field}`.")
    if not isinstance(found.value, list) or not any(map(_is_tool, found.value)):
        raise NoSchema(None)
    chosen = next(filter(None, (name_of(request.get(key)) for key in ("tool_choice", "function_call"))), None)
    return _call_of(found.value, found.pointer, chosen)


def _inside(value: Any, pointer: str) -> tuple[Any, str]:
    while isinstance(value, dict) and value.get("type") in (None, "function", "json_schema", "json_object", "custom"):
        key = next((key for key in _WRAPPERS if isinstance(value.get(key), dict)), None)
        if key is None or (KEYWORDS - {"type"}) & value.keys():
            break
        value, pointer = value[key], pointer_to(pointer, key)
    return value, pointer


def name_of(tool: Any) -> str | None:
    name = looked_up(tool, "function.name")[0] or looked_up(tool, "name")[0]
    return name if isinstance(name, str) else None


def _is_tool(value: Any) -> bool:
    return bool(
        _inside(value, "")[1] or (name_of(value) and (value.get("type") == "function" or "description" in value))
    )


def _call_of(tools: list[Any], pointer: str, chosen: str | None = None) -> Unwrapped:
    """One tool is the schema of its arguments. Several are the schema of a call to one of them."""
    numbered = [(number, tool) for number, tool in enumerate(tools) if _is_tool(tool)]
    numbered = [pair for pair in numbered if name_of(pair[1]) == chosen] or numbered
    branches, origins = list[Any](), {"": pointer}
    for number, tool in numbered:
        arguments, at = _inside(tool, pointer_to(pointer, number))
        arguments = copy.deepcopy(arguments if at.endswith((*_ARGUMENTS, "schema")) else _NO_ARGUMENTS)
        if len(numbered) == 1:
            return Unwrapped(arguments, {"": at}, f"The schema is that of the arguments of `{name_of(tool)}`.")
        origins[place := f"/anyOf/{len(branches)}/properties/arguments"] = at
        arguments.pop("$schema", None)
        for _, node in subschemas(arguments):
            if isinstance(node.get("$ref"), str) and (node["$ref"] == "#" or node["$ref"].startswith("#/")):
                node["$ref"] = "#" + place + node["$ref"][1:]
        call = {"properties": {"name": {"const": name_of(tool)}, "arguments": arguments}}
        branches.append({"type": "object", **call, "required": ["name", "arguments"], "additionalProperties": False})
    said = f'These are {len(branches)} tools, so the schema is that of a call to one: `{{"name": …, "arguments": …}}`.'
    return Unwrapped({"anyOf": branches}, origins, said)
