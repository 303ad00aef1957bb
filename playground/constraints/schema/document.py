"""A schema that has passed its metaschema, and the independent verdict of `jsonschema` on a text."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from typing import Any

import jsonschema
from jsonschema.exceptions import ValidationError, best_match, relevance
from pydantic_core import from_json
from referencing import Registry

from playground.constraints.constraint import Violation
from playground.constraints.schema.position import JsonPosition
from playground.constraints.schema.subschemas import pointer_to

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

    def validator(self) -> Any:
        # An explicit, empty registry keeps jsonschema from fetching a `$ref`.
        kind = jsonschema.validators.extend(DRAFTS[self.draft], {"multipleOf": _multiple_of})
        return kind(self.schema, registry=Registry(), format_checker=DRAFTS["2020-12"].FORMAT_CHECKER)

    def violation(self, text: str) -> Violation | None:
        try:
            value = parse_json(text)
        except OverflowError as error:
            return Violation(str(error), keyword="type")
        except (ValueError, RecursionError) as error:
            return Violation(f"It is not JSON: {error}")
        return _violation(self.validator().iter_errors(value))

    def violation_so_far(self, text: str) -> Violation | None:
        """For the start of a document: a rule that one of its finished values breaks, which no more text can mend."""
        try:
            value, open_at = from_json(text, allow_partial=True), JsonPosition().after(text.encode()).pointer + "/"
        except ValueError:
            return None
        errors = self.validator().iter_errors(value)
        return _violation(e for e in errors if not open_at.startswith(pointer_to("", *e.absolute_path) + "/"))


def _violation(errors: Iterable[ValidationError]) -> Violation | None:
    if (worst := max(errors, key=relevance, default=None)) is None:
        return None
    if worst.context and worst.validator in ("anyOf", "oneOf"):
        meant = _branches_meant(worst)
        if len(meant) == 1:
            return _violation(meant[0])
        worst = best_match([worst]) if meant else worst
    return Violation(worst.message[:300], pointer_to("", *worst.absolute_path), str(worst.validator or "false"))


def _branches_meant(union: ValidationError) -> list[list[ValidationError]]:
    """The errors of each branch that fits the value's type and its tag. `best_match` alone would blame the tag."""

    def is_wrong_tag(error: Any) -> bool:
        has_one_value = error.validator == "const" or (error.validator == "enum" and len(error.validator_value) == 1)
        return has_one_value and len(error.relative_path) == 1

    branches = [list(errors) for _, errors in groupby(union.context, lambda e: list(e.relative_schema_path)[:1])]
    typed = [errors for errors in branches if all(e.validator != "type" or e.relative_path for e in errors)]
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
