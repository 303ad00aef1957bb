"""Check what callers pass in. `@checked` holds a public callable to its annotations."""

import inspect
import os
import reprlib
from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin

import numpy as np

from playground.errors import PlaygroundError
from playground.limits import current_limits, past_limit

Function = TypeVar("Function", bound=Callable[..., Any])

# What may stand in for a type: NumPy's numbers, a tuple for a list, and 0, 1 or None for a switch.
_STAND_INS: dict[Any, Any] = {float: Real, bool: (Integral, np.bool_, NoneType), list: (list, tuple), Any: object}
_NOUNS: dict[Any, str] = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    Callable: "a function",
    Iterable: "a list",
}


def checked(function: Function) -> Function:
    """An argument of the wrong type raises a PlaygroundError that names it. One annotated `Any` is left alone."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        bound = signature.bind(*arguments, **named)
        for name, value in bound.arguments.items():
            if (hint := signature.parameters[name].annotation) is inspect.Parameter.empty:
                continue
            kinds = get_args(hint) if isinstance(hint, UnionType) else (hint,)
            if int in kinds and _is_a(value, int):
                bound.arguments[name] = int(value)
            elif not any(_is_a(value, kind) for kind in kinds):
                raise PlaygroundError(f"{name} must be {' or '.join(map(_noun, kinds))}, not {reprlib.repr(value)}.")
        return function(*bound.args, **bound.kwargs)

    if isinstance(function, type):  # a dataclass, whose constructor is written for it
        cast(Any, function).__init__ = checked(cast(Any, function).__init__)
        return function
    return cast(Function, call)


def _is_a(value: Any, kind: Any) -> bool:
    if kind is int:
        return isinstance(value, Integral | float) and not isinstance(value, bool) and value % 1 == 0
    if isinstance(kind, str):  # a class that is not imported, such as "pd.DataFrame"
        return any(base.__name__ == kind.rpartition(".")[2] for base in type(value).__mro__)
    origin = get_origin(kind) or kind
    if not isinstance(value, _STAND_INS.get(origin, origin)):
        return False
    return origin is not list or all(type(item) is int or _is_a(item, *get_args(kind)) for item in value)


def _noun(kind: Any) -> str:
    origin = get_origin(kind) or kind
    if origin is list:
        return f"a list in which each item is {_noun(*get_args(kind))}"
    name = kind if isinstance(kind, str) else origin.__name__
    return _NOUNS.get(origin) or ("a model from load() or from_transformers()" if name == "Model" else f"a {name}")


def whole_number(name: str, value: Any, least: int) -> int:
    if not _is_a(value, int) or value < least:
        raise PlaygroundError(f"{name} must be a whole number, {least} or more, not {reprlib.repr(value)}.")
    return int(value)


def check_text(name: str, value: Any) -> None:
    if not isinstance(value, str):
        raise PlaygroundError(f"{name} must be a string, not {reprlib.repr(value)}.")
    if len(value) > current_limits().text_chars:
        raise PlaygroundError(past_limit(f"{name} has {len(value):,} characters", "text_chars"))
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise PlaygroundError(f"{name} holds half of a character at position {error.start + 1}.") from None
