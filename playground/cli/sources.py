"""Flags whose value is a file or its text, and the constraint that they give."""

import os
import re
from argparse import Namespace
from pathlib import Path

from playground.constraints.constraint import Constraint
from playground.constraints.grammar.kind import Grammar
from playground.constraints.regex.kind import Regex
from playground.constraints.schema.kind import JsonSchema
from playground.errors import PlaygroundError
from playground.files import decode, read_bytes

_LAYOUT = ("whitespace", "any_order", "extra_keys")


def constraint_of(options: Namespace) -> Constraint | None:
    is_given = [options.regex, options.schema, options.grammar].count(None) < 3
    return compiled(source_of(options), options) if is_given else None


def source_of(options: Namespace) -> str:
    if options.grammar is not None:
        return text_or_file(options.grammar, options.encoding, "grammar", r':(?![\\/])|["\n]')
    return str(options.regex) if options.schema is None else schema_text(options)


def compiled(source: str, options: Namespace) -> Constraint:
    layout = {name: value for name in _LAYOUT if (value := getattr(options, name, None)) is not None}
    if options.schema is not None:
        return JsonSchema(source, getattr(options, "strict", False), **layout)
    if layout:
        raise PlaygroundError("--whitespace, --any-order and --extra-keys apply only with --schema.")
    return Regex(source) if options.grammar is None else Grammar(source)


def schema_text(options: Namespace) -> str:
    return text_or_file(options.schema, options.encoding, "schema", r"\{|\A(?:true|false)\Z")


def text_or_file(value: str, encoding: str | None, noun: str = "", sign_of_text: str = "") -> str:
    """A value with no such sign in it can only be meant as a file."""
    if os.path.exists(value):
        return decode(read_bytes(Path(value)), value, encoding).replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
    if not re.search(sign_of_text, value):
        raise PlaygroundError(f"There is no {noun} file {value}.")
    return value
