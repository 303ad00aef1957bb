"""A schema that has passed its metaschema, and the independent verdict of `jsonschema` on a text."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import jsonschema
from jsonschema.exceptions import best_match
from referencing import Registry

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
class Violation:
    """`where` points into the value, and `keyword` names the rule that it breaks."""

    message: str
    where: str = ""
    keyword: str | None = None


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
        if (found := best_match(self.validator().iter_errors(value))) is None:
            return None
        return Violation(found.message[:300], pointer_to("", *found.absolute_path), str(found.validator or "false"))


def parse_json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON number")

    def finite(number: str) -> float:
        if math.isinf(float(number)):
            raise OverflowError(f"{number[:40]} is too large a number to read")
        return float(number)

    return json.loads(text, parse_constant=refuse, parse_float=finite)


def _multiple_of(validator: Any, step: float, value: Any, _: Any) -> Iterator[jsonschema.ValidationError]:
    """In decimals, as the standard says. jsonschema divides floats, and finds that 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step}")
