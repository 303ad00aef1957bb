"""A schema that has passed its metaschema, and the independent verdict of `jsonschema` on a text."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, islice
from typing import Any

import jsonschema
import regex
from jsonschema.exceptions import ValidationError, best_match, relevance
from pydantic_core import from_json
from referencing import Registry

from playground.constraints.constraint import Violation
from playground.constraints.schema.position import JsonPosition
from playground.constraints.schema.subschemas import pointer_to

_MOST_ERRORS = 200
# Newest first: a schema that names no draft is read as the first one whose metaschema it passes.
DRAFTS: dict[str, Any] = {
    "2020-12": jsonschema.Draft202012Validator,
    "2019-09": jsonschema.Draft201909Validator,
    "draft-07": jsonschema.Draft7Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-04": jsonschema.Draft4Validator,
}


@dataclass(frozen=True)
class Document:
    """`schema` is standard JSON Schema: wrappers are off, and probability fields are plain enums."""

    schema: Any
    draft: str

    def validator(self, types_as_in: str | None = None) -> Any:
        types = DRAFTS[types_as_in or self.draft].TYPE_CHECKER  # in draft 4, 1.0 is no integer
        # An explicit, empty registry keeps jsonschema from fetching a `$ref`.
        kind = jsonschema.validators.extend(DRAFTS[self.draft], {"multipleOf": _multiple_of}, type_checker=types)
        return kind(self.schema, registry=Registry(), format_checker=DRAFTS["2020-12"].FORMAT_CHECKER)

    def violations(self, text: str) -> list[Violation]:
        try:
            value = parse_json(text)
        except OverflowError as error:
            return [Violation(str(error), keyword="type")]
        except (ValueError, RecursionError) as error:
            return [Violation(f"It is not JSON: {error}")]
        return _violations(self.validator().iter_errors(value))

    def violations_so_far(self, text: str) -> list[Violation]:
        """For the start of a document: the rules that it breaks however it goes on."""
        try:
            value, position = from_json(text, allow_partial="trailing-strings"), JsonPosition().after(text.encode())
        except ValueError:
            return []
        is_closed = position.mode == "after" and text[-1:] in '"]} \t\r\n'
        open_at = pointer_to("", *position.path[:-1]) if is_closed else position.pointer

        def is_final(error: Any) -> bool:
            if {"then", "else", "dependentSchemas", "dependencies"} & set(error.absolute_schema_path):
                return False  # whether it applies may yet change
            if not f"{open_at}/".startswith(pointer_to("", *error.absolute_path) + "/"):
                return True
            if error.validator in ("anyOf", "oneOf"):
                return bool(error.context) and all(any(map(is_final, errors)) for errors in _by_branch(error))
            return _is_past_mending(error)

        return _violations(filter(is_final, self.validator().iter_errors(value)), is_final)


def _is_past_mending(error: Any) -> bool:
    """For a value that is still being written."""
    value, rule = error.instance, error.validator_value
    if error.validator in ("enum", "const") and isinstance(value, str):
        listed = rule if error.validator == "enum" else [rule]
        return not any(isinstance(option, str) and option.startswith(value) for option in listed)
    if error.validator == "pattern":
        return not regex.search(rule, value, partial=True)
    if error.validator in ("maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum"):
        return bool(value > 0 if "aximum" in error.validator else value < 0)  # more digits only take it further out
    if error.validator == "type":
        return not (isinstance(value, float) and "integer" in rule)
    return error.validator in (None, "additionalProperties", "maxLength", "maxItems", "maxProperties")


def _violations(errors: Iterable[ValidationError], counts: Callable[[Any], bool] = bool) -> list[Violation]:
    found = []
    for error in sorted(islice(errors, _MOST_ERRORS), key=relevance, reverse=True):
        meant = _branches_meant(error) if error.context and error.validator in ("anyOf", "oneOf") else []
        if len(meant) == 1:
            found += _violations(filter(counts, meant[0]), counts)
        else:
            error = best_match([error]) if meant and counts is bool else error
            found.append(
                Violation(error.message[:300], pointer_to("", *error.absolute_path), str(error.validator or "false"))
            )
    return list(dict.fromkeys(found))


def _by_branch(union: ValidationError) -> list[list[ValidationError]]:
    return [list(errors) for _, errors in groupby(union.context, lambda e: list(e.relative_schema_path)[:1])]


def _branches_meant(union: ValidationError) -> list[list[ValidationError]]:
    """The errors of each branch that fits the value's type and its tag. `best_match` alone would blame the tag."""

    def is_wrong_tag(error: Any) -> bool:
        has_one_value = error.validator == "const" or (error.validator == "enum" and len(error.validator_value) == 1)
        return has_one_value and len(error.relative_path) == 1

    typed = [errors for errors in _by_branch(union) if all(e.validator != "type" or e.relative_path for e in errors)]
    return typed if len(typed) == 1 else [errors for errors in typed if not any(map(is_wrong_tag, errors))]


def parse_json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON number")

    def finite(number: str) -> float:
        if math.isinf(float(number)):
            raise OverflowError(f"{number[:40]} is too large a number to read")
        return float(number)

    return json.loads(text, parse_constant=refuse, parse_float=finite)


def _multiple_of(validator: Any, step: float, value: Any, _: Any) -> Iterator[ValidationError]:
    """In decimals, as the standard says. jsonschema divides floats, and finds that 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")
