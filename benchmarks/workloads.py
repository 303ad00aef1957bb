"""The model, prompts and constraints that peers.py and limits.py share. Each round's number gives it its own prompt.

The variable MODEL names another model than the tests'.
"""

import os

from tests import support

NAME = os.environ.get("MODEL", support.SMOL)
PEOPLE = [
    "Maya Chen, 34, nurse, Leeds",
    "Omar Diaz, 51, pilot, Lima",
    "Ida Berg, 28, chef, Oslo",
    "Raj Patel, 45, teacher, Pune",
    "Lena Roth, 62, judge, Bonn",
    "Tom Hale, 39, farmer, Perth",
]
TOPICS = ["rivers", "bread", "trains", "bees", "clocks", "glass"]
# No model writes the tilde unasked, so every run lasts its 64 tokens.
LOOSE = r"[A-Za-z0-9 ,.'\n-]+~"
TYPES = {
    "first_name": "string",
    "last_name": "string",
    "age": "integer",
    "occupation": "string",
    "city": "string",
    "is_employed": "boolean",
}
SIX_FIELDS = {
    "type": "object",
    "properties": {name: {"type": kind} for name, kind in TYPES.items()},
    "required": list(TYPES),
    "additionalProperties": False,
}
# With three optional keys the schema still has a state machine. With five it goes to llguidance.
OPTIONAL_FIELDS = {
    "three": SIX_FIELDS | {"required": ["first_name", "last_name", "age"]},
    "five": SIX_FIELDS | {"required": ["first_name"]},
}


def extraction(number):
    return f"Extract this person as JSON: {PEOPLE[number]}."


def extraction_with_keys(number):
    """Unless the prompt names the optional keys, the order that the mask allows decides which of them get written."""
    return f"Extract this person as JSON with the keys {', '.join(TYPES)}: {PEOPLE[number]}."


def essay(number):
    return f"Write a long essay about {TOPICS[number % 6]}."


def essays(number, count=16):
    return [f"Write essay {n + 1} about {TOPICS[(number + n) % 6]}." for n in range(count)]
