"""Where a request holds its constraint, and which servers read each place."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from playground.constraints.schema.metaschema import KEYWORDS
from playground.constraints.schema.subschemas import pointer_to

Holds = Literal["schema", "regex", "choice", "grammar", "any_json", "tools", "structural_tag"]

VLLM, SGLANG, LLAMA, OLLAMA = SERVERS = ("vLLM", "SGLang", "llama-server", "Ollama")
_VLLM_KINDS: dict[str, Holds] = {"json": "schema", "regex": "regex", "choice": "choice", "grammar": "grammar"}
_SGLANG_KINDS: dict[str, Holds] = {"json_schema": "schema", "regex": "regex", "ebnf": "grammar"}
# A path, what it holds, and the servers that read it. None stands for any that has the API.
_PLACES: list[tuple[str, Holds, tuple[str, ...] | None]] = [
    ("response_format.json_schema.schema", "schema", None),
    ("response_format.schema", "schema", (LLAMA,)),
    ("response_format.json_schema", "schema", ()),
    ("response_format", "schema", ()),
    ("text.format.schema", "schema", None),
    ("output_format.schema", "schema", None),
    ("output_config.format.schema", "schema", None),
    *((f"structured_outputs.{name}", holds, (VLLM,)) for name, holds in _VLLM_KINDS.items()),
    ("structured_outputs.json_object", "any_json", (VLLM,)),
    ("structured_outputs.structural_tag", "structural_tag", (VLLM,)),
    *((f"guided_{name}", holds, ()) for name, holds in _VLLM_KINDS.items()),
    ("json_schema", "schema", (SGLANG, LLAMA)),
    ("regex", "regex", (SGLANG,)),
    ("ebnf", "grammar", (SGLANG,)),
    *((f"sampling_params.{name}", holds, (SGLANG,)) for name, holds in _SGLANG_KINDS.items()),
    ("sampling_params.structural_tag", "structural_tag", (SGLANG,)),
    ("structural_tag", "structural_tag", None),
    ("grammar", "grammar", (LLAMA,)),
    ("format", "schema", (OLLAMA,)),
    ("options.format", "schema", ()),
    ("options.grammar", "grammar", ()),
    ("schema", "schema", ()),
    ("tools", "tools", None),
    ("functions", "tools", None),
]
_SETTINGS = {"max_tokens", "n_predict", "sampling_params", "temperature", "stream"}
_MODES: dict[str, Holds] = {"json_object": "any_json", "structural_tag": "structural_tag"}


@dataclass(frozen=True)
class Found:
    """`readers` are the servers that read this field, or None if it is standard."""

    field: str
    pointer: str
    holds: Holds
    value: Any
    readers: tuple[str, ...] | None


def looked_up(request: Any, path: str) -> tuple[Any, str]:
    """A value and its pointer. It may stand in `extra_body`, as for OpenAI's client, or in a batch's `body`."""
    for keys in (path.split("."), ["extra_body", *path.split(".")], ["body", *path.split(".")]):
        value = request
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return value, pointer_to("", *keys)
    return None, ""


def is_request(value: Any) -> bool:
    """A schema has its properties under `properties`, so one that lists `model` or `messages` is no request."""
    if not isinstance(value, dict) or (KEYWORDS - {"format"}) & value.keys():
        return False
    has_model, has_text = (
        isinstance(value.get("model"), str) or bool(_SETTINGS & value.keys()),
        any(key in value for key in ("prompt", "input", "text")),
    )
    messages = value.get("messages")
    has_messages = isinstance(messages, list) and any(isinstance(m, dict) and "role" in m for m in messages)
    # Alone, `regex` or `format` is more likely a slip in a schema.
    is_telling = [
        found for found in constraints_in(value) if found.field not in ("regex", "format", "grammar", "schema")
    ]
    has_field = bool(is_telling) or isinstance(value.get("format"), dict) or (has_text and any(constraints_in(value)))
    return has_messages or (has_model and has_text) or has_field


def constraints_in(request: dict[str, Any]) -> Iterator[Found]:
    """Each one, with the likeliest to decide the answer first."""
    for path, holds, readers in _PLACES:
        value, pointer = looked_up(request, path)
        if value is None or value is False or value in ("", []):
            continue
        if path == "response_format" and not (isinstance(value, dict) and (KEYWORDS - {"type"}) & value.keys()):
            continue
        if isinstance(value, dict) and path.endswith("json_schema") and not KEYWORDS & value.keys():
            if path.startswith("response_format"):
                continue
            if "schema" in value:  # only the inner part of a `response_format` was pasted
                value, pointer = value["schema"], pointer_to(pointer, "schema")
        if holds == "schema" and value == "json":
            yield Found(path, pointer, "any_json", value, readers)
        elif holds != "schema" or isinstance(value, dict) or (isinstance(value, str) and "{" in value):
            yield Found(path, pointer, holds, value, readers)
    for path in ("response_format.type", "text.format.type"):
        mode, pointer = looked_up(request, path)
        if isinstance(mode, str) and mode in _MODES:
            yield Found(path, pointer, _MODES[mode], mode, None)
