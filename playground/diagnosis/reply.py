"""Take the text, and the evidence beside it, out of a server's whole reply."""

import ast
import json
import re
import warnings
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from playground.constraints.requests.fields import looked_up
from playground.errors import PlaygroundError

_AT_THE_LIMIT = {"length", "limit", "max_tokens", "max_output_tokens"}
_FINISH = (
    *("finish_reason", "done_reason", "stop_type", "meta_info.finish_reason.type", "incomplete_details.reason"),
    "stop_reason",
)
_STOP_STRING = ("stop_reason", "matched_stop", "stopping_word", "stop_sequence", "meta_info.finish_reason.matched")
_WRITTEN = (
    "usage.completion_tokens",
    "usage.output_tokens",
    "eval_count",
    "tokens_predicted",
    "meta_info.completion_tokens",
)
_READ = (
    "usage.prompt_tokens",
    "usage.input_tokens",
    "prompt_eval_count",
    "tokens_evaluated",
    "meta_info.prompt_tokens",
)
_HTTP_HEAD = re.compile(r"\AHTTP/[\d.]+ \d{3}.*?\n\r?\n", re.DOTALL)
_NO_DATA = re.compile(r"\s*|data: \[DONE\]\s*|(?:event|id|retry)?:.*")


@dataclass
class Reply:
    """`finish` is "length" at the token limit, None if it isn't known, and else the server's own word."""

    text: str = ""
    finish: str | None = None
    reasoning: str = ""
    calls: dict[Any, list[str]] = field(default_factory=dict)  # each tool call's name and arguments
    stop_string: str | None = None
    logprobs: list[Any] = field(default_factory=list)
    is_whole: bool = False
    is_streamed: bool = False
    written_tokens: int | None = None
    total_tokens: int | None = None


class ServerError(PlaygroundError):
    """What was pasted as a reply is the server's refusal."""


def read_reply(text: str, own_keys: tuple[str, ...] = ()) -> Reply:
    """The shapes are OpenAI's three, Anthropic's, and Ollama's, llama-server's and SGLang's own, whole or streamed.
    Any other text is the output itself, and so is an object that has only the constraint's `own_keys`."""
    body = _HTTP_HEAD.sub("", text.strip().removeprefix("\ufeff")).strip()
    chunks = [chunk for chunk in _chunks(body) if not chunk.keys() <= set(own_keys)]
    error = next(filter(None, map(_error_in, chunks)), None)
    if error or re.match(r"(?i)<!doctype html|<html|internal server error", body):
        raise ServerError(
            f"This is the server's error, and not an output. It says: {' '.join((error or body).split())[:600]}"
        )
    if not any(map(_is_a_reply, chunks)):
        return Reply(text)
    reply = Reply(is_whole=True, is_streamed=len(chunks) > 1)
    for chunk in chunks:
        first = [choice for choice in _dicts(chunk.get("choices")) if not choice.get("index")]
        _add(reply, next(iter(first), {}) if "choices" in chunk else chunk)
        reply.written_tokens = _first_count(chunk, _WRITTEN) or reply.written_tokens
        if prompt_tokens := _first_count(chunk, _READ):
            reply.total_tokens = prompt_tokens + (reply.written_tokens or 0)
    return reply


def _chunks(text: str) -> list[dict[str, Any]]:
    if not re.match(r"data:|event:|: |\[?\s*\{", text):
        return []
    if isinstance(whole := _loaded(text), dict | list):
        return [whole] if isinstance(whole, dict) else _dicts(whole)[:1] * any(map(_is_a_reply, _dicts(whole)[:1]))
    lines = [line.removeprefix("data:") for line in text.split("\n") if not _NO_DATA.fullmatch(line)]
    values = list(takewhile(lambda value: isinstance(value, dict), map(_loaded, lines)))
    return values if len(values) >= len(lines) - 1 else []  # the last line of a stream may be cut off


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
    error = (
        chunk.get("error", chunk.get("detail")) if chunk.keys() <= {"error", "detail", "type", "request_id"} else None
    )
    return str(error.get("message", error) if isinstance(error, dict) else error or "")


def _is_a_reply(chunk: dict[str, Any]) -> bool:
    if any(choice.keys() & {"message", "delta", "finish_reason"} for choice in _dicts(chunk.get("choices"))):
        return True
    pairs = [
        ("stop_type", "content"),
        ("tokens_predicted", "content"),
        ("meta_info", "text"),
        ("stop_reason", "content"),
    ]
    is_ollamas = "done" in chunk and chunk.keys() & {"message", "response"} and chunk.keys() & {"model", "done_reason"}
    has_pair = any({*pair} <= chunk.keys() for pair in [*pairs, ("finish_reason", "message")])
    return bool(has_pair or is_ollamas or chunk.get("object") == "response")


def _first_count(chunk: dict[str, Any], paths: tuple[str, ...]) -> int | None:
    return next((count for path in paths if type(count := looked_up(chunk, path)[0]) is int), None)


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
        arguments = function.get("arguments", function.get("input"))
        arguments = "" if arguments is None else arguments
        known = reply.calls.setdefault(str(call.get("index", -len(reply.calls) - 1)), ["", ""])
        known[0] += _first_text(function, ("name",))
        known[1] += (
            arguments
            if isinstance(arguments, str)
            else json.dumps(arguments, ensure_ascii=False, default=str, skipkeys=True)
        )
    finish = _first_text(part, _FINISH) or ("stop" if part.get("status") == "completed" else "")
    reply.finish = "length" if finish in _AT_THE_LIMIT else finish or reply.finish
    stop_string = _first_text(part, _STOP_STRING)
    reply.stop_string = stop_string if stop_string and stop_string != finish else reply.stop_string
    reply.logprobs += _dicts(looked_up(part, "logprobs.content")[0]) or _dicts(part.get("logprobs"))
