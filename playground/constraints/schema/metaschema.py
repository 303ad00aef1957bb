"""Check a schema against the metaschema of its draft, and catch what is legal but probably not meant."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from jsonschema.exceptions import ValidationError, best_match

from playground.constraints.schema.document import DRAFTS, Document
from playground.constraints.schema.problems import Problem
from playground.constraints.schema.subschemas import pointer_to, subschemas
from playground.errors import Severity

KEYWORDS = frozenset().union(*(draft.VALIDATORS for draft in DRAFTS.values()), {"then", "else"})
_NOTES = {
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$comment", "$defs", "definitions"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "$vocabulary"),
    *("minContains", "maxContains", "contentEncoding", "contentMediaType", "contentSchema"),
}
_READ_IN_EVERY_DRAFT = {"const", "then", "else", "exclusiveMinimum", "exclusiveMaximum"}
_TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]
_TYPE_ALIASES = {
    "str": "string",
    "text": "string",
    "int": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "none": "null",
    "list": "array",
    "dict": "object",
}
_KEYWORD_ALIASES = {"min": "minimum", "max": "maximum", "regex": "pattern", "choices": "enum"}
_BY_LOWER_CASE = {keyword.lower(): keyword for keyword in KEYWORDS} | _KEYWORD_ALIASES


def check_metaschema(schema: Any) -> tuple[Document, list[Problem]]:
    if isinstance(schema, list) and len(schema) == 1 and isinstance(schema[0], dict) and KEYWORDS & schema[0].keys():
        bare = json.dumps(schema[0], indent=2, ensure_ascii=False)
        problem = Problem(
            "error", "This is a list with a schema in it. A schema stands alone.", "", False, bare, "Unwrap it"
        )
        return Document(schema, "2020-12"), [problem]
    if not isinstance(schema, dict | bool):
        return Document(schema, "2020-12"), [_example_problem("error", schema)]
    named = str(schema.get("$schema", "")) if isinstance(schema, dict) else ""
    if "draft-03" in named:
        problem = Problem("error", "Draft 3 is not supported. Use draft 4 or later.", "/$schema")
        return Document(schema, "draft-04"), [problem]
    drafts = [draft for draft in DRAFTS if draft in named] or list(DRAFTS)
    for draft in drafts:
        if next(_violations(schema, draft), None) is None:
            return Document(schema, draft), list(_suspicious(schema, draft))
    errors = [_explain(error) for error in _violations(schema, drafts[0])]
    return Document(schema, drafts[0]), errors + list(_suspicious(schema, drafts[0]))


def _violations(schema: Any, draft: str) -> Iterator[ValidationError]:
    yield from DRAFTS[draft](DRAFTS[draft].META_SCHEMA).iter_errors(schema)


def _explain(error: ValidationError) -> Problem:
    error = best_match([error])
    path = list(error.absolute_path)
    pointer, keyword = pointer_to("", *path), next((key for key in reversed(path) if isinstance(key, str)), "")
    if keyword == "type" and isinstance(error.instance, str) and error.validator != "type":
        name = error.instance.lower()
        meant = _TYPE_ALIASES.get(name) or next(iter(difflib.get_close_matches(name, _TYPES, 1)), None)
        advice = f'Did you mean `"{meant}"`?' if meant else f"The types are {', '.join(_TYPES)}."
        message = f"`{error.instance}` is not a JSON type. {advice}"
        return Problem("error", message, pointer, False, json.dumps(meant) if meant else None, f'Write "{meant}"')
    if error.validator == "type" and "object" in str(error.validator_value) and isinstance(error.instance, str):
        meant = _TYPE_ALIASES.get(error.instance, error.instance)
        if meant in _TYPES:
            fix = json.dumps({"type": meant})
            return Problem("error", f"A schema belongs here, such as `{fix}`.", pointer, False, fix, f"Write {fix}")
    if keyword == "required" and isinstance(error.instance, bool):
        return Problem("error", 'List the required names beside `properties`, as in `"required": ["name"]`.', pointer)
    return Problem("error", f"This is not a valid value for `{keyword}`: {error.message[:200]}.", pointer)


def _suspicious(schema: Any, draft: str) -> Iterator[Problem]:
    keys = set(schema) if isinstance(schema, dict) else set()
    if keys - _NOTES and not keys & KEYWORDS and not any(map(_near_miss, keys)):
        yield _example_problem("warning", schema)
        return
    for pointer, node in subschemas(schema):
        for key in node:
            here = pointer_to(pointer, key)
            if key not in KEYWORDS and key not in _NOTES and (meant := _near_miss(key)):
                message = f"`{key}` is not a keyword, so it is ignored. Did you mean `{meant}`?"
                fix = None if meant in node else json.dumps(meant)
                yield Problem("warning", message, here, True, fix, f'Write "{meant}"')
            elif key in KEYWORDS - _READ_IN_EVERY_DRAFT and key not in DRAFTS[draft].VALIDATORS:
                yield Problem("warning", f"`{key}` is not a keyword in {draft}, so it is ignored.", here, True)


def _near_miss(key: str) -> str | None:
    """A leading underscore or `x-` is how people switch a keyword off or add their own, so those are left alone."""
    if key.startswith(("_", "x-")) or key.lower() in map(str.lower, _NOTES):
        return None
    close = difflib.get_close_matches(key.lower().replace("_", "").replace("-", ""), _BY_LOWER_CASE, 1, 0.85)
    return _BY_LOWER_CASE[close[0]] if close else None


def _example_problem(severity: Severity, value: Any) -> Problem:
    if isinstance(value, dict) and all(isinstance(v, dict) and v.get("type") in _TYPES for v in value.values()):
        message = "These look like properties with no schema round them. As it stands, any JSON value is allowed."
        schema = {"type": "object", "properties": value, "required": list(value)}
    else:
        effect = "As a schema it allows any JSON value." if severity == "warning" else "A schema is a JSON object."
        message, schema = f"This looks like an example document, not a schema. {effect}", _schema_for(value)
    fix = json.dumps(schema, indent=2, ensure_ascii=False)
    return Problem(severity, message, "", False, fix, "Make a schema from it")


def _schema_for(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {"type": "object", "properties": {k: _schema_for(v) for k, v in value.items()}, "required": list(value)}
    if isinstance(value, list):
        return {"type": "array", "items": _schema_for(value[0] if value else "")}
    return {"type": _TYPE_ALIASES.get(type(value).__name__, "null")}
