"""Take the text, and the evidence beside it, out of a server's whole reply."""

import ast
import json
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

from playground.constraints.requests.fields import looked_up
from playground.errors import PlaygroundError

_AT_THE_LIMIT = {"length", "limit", "max_tokens", "max_output_tokens"}
_FINISH = (
    *("finish_reason", "done_reason", "stop_type", "meta_info.finish_reason.type", "incomplete_details.reason"),
    "stop_reason",
)
_STOP_STRING = ("stop_reason", "matched_stop", "stopping_word", "stop_sequence", "meta_info.finish_reason.matched")


@dataclass
class Reply:
    """`finish` is "length" at the token limit, None if it isn't known, and else the server's own word."""

    text: str = ""
    finish: str | None = None
    reasoning: str = ""
    calls: dict[Any, list[str]] = field(default_factory=dict)  # each tool call's name and arguments
    stop_string: str | None = None
    logprobs: list[Any] = field(default_factory=list)


def read_reply(text: str, own_keys: tuple[str, ...] = ()) -> Reply:
    """The shapes are OpenAI's three, Anthropic's, and Ollama's, llama-server's and SGLang's own, whole or streamed.
    Any other text is the output itself, and so is one whose telling key is among the constraint's `own_keys`."""
    chunks = _chunks(text)
    if len(chunks) == 1 and (error := _error_in(chunks[0])) and not {"error", "message"} & set(own_keys):
        raise PlaygroundError(f"This is the server's error, and not an output. It says: {error[:600]}")
    if not any((key := _telling_key(chunk)) and key not in own_keys for chunk in chunks):
        return Reply(text)
    reply = Reply()
    for chunk in chunks:
        _add(reply, next(iter(_dicts(chunk.get("choices"))), {}) if "choices" in chunk else chunk)
    return reply


def _chunks(text: str) -> list[dict[str, Any]]:
    text = text.strip().removeprefix("\ufeff")
    lines = [line.removeprefix("data:") for line in text.splitlines() if line.strip() not in ("", "data: [DONE]")]
    for parts in ([text], lines) if re.match(r"data:|\{", text) else ():
        values = [_loaded(part) for part in parts[:100_000]]
        if all(isinstance(value, dict) for value in values):
            return values
    return []


def _loaded(text: str) -> Any:
    for read in (json.loads, ast.literal_eval) if len(text) < 200_000 else (json.loads,):
        try:
            with warnings.catch_warnings(action="ignore"):
                return read(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _error_in(chunk: dict[str, Any]) -> str:
    if chunk.get("object") == "error":
        return str(chunk.get("message"))
    error = chunk.get("error") if chunk.keys() <= {"error", "type", "request_id"} else None
    return str(error.get("message", "")) if isinstance(error, dict) and error.keys() & {"code", "type"} else ""


def _telling_key(chunk: dict[str, Any]) -> str | None:
    if any(choice.keys() & {"message", "delta", "finish_reason"} for choice in _dicts(chunk.get("choices"))):
        return "choices"
    pairs = [("done", "message"), ("done", "response"), ("stop_type", "content"), ("tokens_predicted", "content")]
    pairs += [("meta_info", "text"), ("stop_reason", "content"), ("finish_reason", "message")]
    found = next((key for key, other in pairs if key in chunk and other in chunk), None)
    return "output" if chunk.get("object") == "response" else found


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _first_text(value: Any, paths: tuple[str, ...]) -> str:
    return next((text for path in paths if isinstance(text := looked_up(value, path)[0], str) and text), "")


def _add(reply: Reply, part: dict[str, Any]) -> None:
    message = next((part[key] for key in ("message", "delta") if isinstance(part.get(key), dict)), part)
    reply.text += _first_text(message, ("content", "text", "response"))
    reply.reasoning += _first_text(message, ("reasoning_content", "reasoning", "thinking"))
    blocks = _dicts(message.get("content")) + _dicts(part.get("output"))
    for block in blocks:
        text = "".join(_first_text(inner, ("text", "thinking")) for inner in [block, *_dicts(block.get("content"))])
        if block.get("type") in ("reasoning", "thinking"):
            reply.reasoning += text
        else:
            reply.text += text
    calls = _dicts(message.get("tool_calls")) + [b for b in blocks if b.get("type") in ("function_call", "tool_use")]
    for call in calls:
        function = call["function"] if isinstance(call.get("function"), dict) else call
        arguments = function.get("arguments", function.get("input", ""))
        known = reply.calls.setdefault(str(call.get("index", -len(reply.calls) - 1)), ["", ""])
        known[0] += _first_text(function, ("name",))
        known[1] += arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
    finish = _first_text(part, _FINISH) or ("stop" if part.get("status") == "completed" else "")
    reply.finish = "length" if finish in _AT_THE_LIMIT else finish or reply.finish
    stop_string = _first_text(part, _STOP_STRING)
    reply.stop_string = stop_string if stop_string and stop_string != finish else reply.stop_string
    reply.logprobs += _dicts(looked_up(part, "logprobs.content")[0]) or _dicts(part.get("logprobs"))
