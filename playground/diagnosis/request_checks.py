"""What in a request makes a server ignore its constraint, or cut a valid answer short."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from playground.constraints.charsets import visible
from playground.constraints.constraint import Constraint
from playground.constraints.requests.fields import LLAMA, OLLAMA, SGLANG, VLLM, Found, looked_up
from playground.constraints.requests.unwrap import ANY_OBJECT
from playground.constraints.schema.reader import Parsed
from playground.constraints.schema.subschemas import subschemas
from playground.errors import Diagnostic, Severity

_USUAL_PORTS = {"8000": VLLM, "30000": SGLANG, "8080": LLAMA, "11434": OLLAMA}
_FREELY = "with no error, and the model writes freely."
# As most tokenizers first split a text. Few tokens cross these lines.
_PIECE = re.compile(r" ?[^\W\d_]+| ?\d{1,3}| ?(?:[^\w\s]|_)+|\s+")
_SAMPLES = 12


@dataclass(frozen=True)
class Remark:
    severity: Severity
    message: str
    pointer: str
    bearing: Literal["sure", "possible"] | None = None  # on whether the constraint is applied
    is_caveat: bool = False  # whether it can also explain a reply that is empty, or valid and wrong

    def placed(self, parsed: Parsed) -> Diagnostic:
        return Diagnostic(self.severity, self.message, parsed.span(self.pointer, at_key=True), self.pointer)


def ignored_fields(found: list[Found], request: dict[str, Any], url: str) -> Iterator[Remark]:
    for each in found:
        if reason := _why_ignored(each, request, url):
            # Clients that talk to several servers send the same thing in several fields.
            has_other = any(not _why_ignored(other, request, url) and other.holds == each.holds for other in found)
            yield Remark("hint" if has_other else "warning", reason, each.pointer, None if has_other else "sure")
        elif each.readers:
            only = " and ".join(each.readers)
            yield Remark(
                "hint",
                f"Only {only} read{'s' * (len(each.readers) == 1)} `{each.field}`. Another server ignores it {_FREELY}",
                each.pointer,
                "possible",
            )
        if each.pointer.startswith("/extra_body") and not url:
            lifted = "`extra_body` is an argument of OpenAI's client, which lifts out what it holds."
            yield Remark(
                "hint", f"{lifted} If it was sent as a key of the JSON, it is ignored.", each.pointer, "possible"
            )
    if request.get("include_reasoning") is False:
        message = (
            "With `include_reasoning` off, an answer that the parser takes for reasoning is dropped. Turn it on to see."
        )
        yield Remark("hint", message, "/include_reasoning", is_caveat=True)
    if "/v1/" in url and (own := [key for key in ("options", "think") if key in request]):
        yield Remark("warning", f"Only Ollama's own API reads `{own[0]}`. Under `/v1/` it is ignored.", f"/{own[0]}")
    holds = {each.holds: each for each in found}
    if "any_json" in holds and "schema" not in holds:
        yield Remark(
            "warning",
            f"`{holds['any_json'].field}` asks for `json_object` mode. {ANY_OBJECT}",
            holds["any_json"].pointer,
            is_caveat=True,
        )
    if "tools" in holds and len(holds) > 1:
        message = (
            "This request has both tools and a constraint on the answer. A server may then apply only one of them."
        )
        yield Remark("warning", f"{message} Try each alone.", holds["tools"].pointer, "sure", True)
    elif "tools" in holds and request.get("tool_choice") in (None, "auto", {"type": "auto"}):
        message = "`tool_choice` is left on auto, so the model may answer in words, and a call may not be constrained."
        yield Remark("hint", f"{message} `required` forces one.", holds["tools"].pointer, "sure")


def _why_ignored(found: Found, request: dict[str, Any], url: str) -> str:
    field = found.field
    if field.startswith("guided_"):
        now = f"`structured_outputs.{field.removeprefix('guided_')}`"
        return f"vLLM has dropped `{field}` for {now}. A recent version ignores the old field {_FREELY}"
    if field.startswith("options."):
        return f"`{field}` is no option of Ollama's, so it is ignored {_FREELY} A schema goes in `format`, at the top."
    if field in ("schema", "response_format", "response_format.json_schema") or (
        field == "response_format.schema" and looked_up(request, "response_format.type")[0] != "json_object"
    ):
        return "The schema belongs in `response_format.json_schema.schema`. From here a server may not read it."
    if found.pointer.startswith("/extra_body") and url:
        return f"`extra_body` means something only to OpenAI's Python client. Sent as it is, it is ignored {_FREELY}"
    if re.search(r"/api/(?:chat|generate)\b", url) and field not in ("format", "tools"):
        return f"Ollama's own API reads a schema from `format`. It ignores `{field}` {_FREELY}"
    if "/v1/" in url and field == "format":
        return f"Under `/v1/` a schema goes in `response_format`. Ollama's own `format` is ignored {_FREELY}"
    if url.rstrip("/").endswith("/responses") and field.startswith("response_format"):
        return "The Responses API reads a schema from `text.format`, and not from `response_format`."
    port = re.search(r":(\d+)(?:/|\Z)", url)
    if found.readers and port and (server := _USUAL_PORTS.get(port[1])) and server not in found.readers:
        return f"Port {port[1]} is {server}'s usual one. If that is the server, it ignores `{field}` {_FREELY}"
    return ""


def bad_messages(request: dict[str, Any]) -> Iterator[Remark]:
    """Faults in the history, for which a server may refuse the whole request."""
    messages = request.get("messages")
    for number, message in enumerate(messages if isinstance(messages, list) else ()):
        if looked_up(message, "content")[0] == []:
            yield Remark(
                "warning",
                "This message's content is an empty list, which some servers refuse.",
                f"/messages/{number}/content",
            )
        calls = looked_up(message, "tool_calls")[0]
        for index, call in enumerate(calls if isinstance(calls, list) else ()):
            arguments, at = looked_up(call, "function.arguments")
            try:
                json.loads(arguments if isinstance(arguments, str) else "{}")
            except (ValueError, RecursionError):
                problem = (
                    "The arguments of this earlier call are not JSON. A server that parses them refuses the request."
                )
                yield Remark("warning", problem, f"/messages/{number}/tool_calls/{index}{at}")


def doubtful_patterns(found: Found, constraint: Constraint) -> Iterator[Remark]:
    """llama.cpp, which Ollama uses too, turns a schema into a grammar, and takes only some patterns."""
    schema = json.loads(constraint.for_servers()[1]) if constraint.writes_json else {}
    for pattern in (node["pattern"] for _, node in subschemas(schema) if isinstance(node.get("pattern"), str)):
        is_anchored = pattern.startswith("^") and pattern.endswith("$")
        if (escape := re.search(r"\\[^.\\()\[\]{}|+*?nrt]|\(\?[=!<]", pattern)) or not is_anchored:
            fault = f"`{escape[0]}`" if escape else "no `^` and `$` round it"
            message = f"The pattern `{visible(pattern[:60])}` has {fault}."
            message += " llama-server and Ollama may refuse or drop that. Take it out to tell."
            yield Remark("hint", message, found.pointer, "possible")
            return


def cutting(
    constraint: Constraint, limit: int | None, limit_at: str, stops: tuple[str, ...], stop_at: str
) -> Iterator[Remark]:
    samples = constraint.samples(_SAMPLES) if limit or stops else []
    if limit and samples:
        # A sample's random words and numbers would be shorter in the shortest answer.
        texts = [_emptied(text) for text in samples] if constraint.writes_json else samples
        fewest, name = min(len(_PIECE.findall(text)) for text in texts), limit_at.rpartition("/")[2]
        if limit < fewest or (fewest > 2 and limit < 2 * fewest):
            message = f"`{name}` is {limit:,}, and even a very short valid answer takes about {fewest:,} tokens."
            yield Remark("warning", f"{message} Reasoning counts against the limit too.", limit_at)
    for stop in stops:
        if text := _answer_with(stop, constraint, samples):
            shown = visible(text[max(0, text.index(stop) - 30) : text.index(stop) + len(stop) + 10])
            message = (
                f"The stop string `{visible(stop)}` can occur in a valid answer, as in `{shown}`, which it would cut."
            )
            yield Remark("warning", message, stop_at)


def _emptied(sample: str) -> str:
    return re.sub(
        r'("(?:\\.|[^"\\])*+")(\s*:)?|-?\d[\d.eE+-]*|\s+',
        lambda f: f[0] if f[2] else '""' if f[1] else f[0][-1].strip(),
        sample,
    )


def _answer_with(stop: str, constraint: Constraint, samples: list[str]) -> str | None:
    """A marker that only a model's template has is left alone: an answer could hold it, and none does."""
    if found := next((text for text in samples if stop in text), None):
        return found
    if re.fullmatch(r"\s*(?:<.*>|\[/?[A-Z_]+\])\s*", stop):
        return None
    if constraint.writes_json and stop.isspace() and samples:
        return samples[0][0] + stop + samples[0][1:] if samples[0][0] in "{[" else None
    is_plain = not constraint.writes_json or json.dumps(stop, ensure_ascii=False)[1:-1] == stop
    for text in samples[:3] if is_plain else ():
        places = [found.end() for found in re.finditer(r':\s*"' if constraint.writes_json else r"(?s).", text)][:4]
        if found := next(filter(constraint.matches, (text[:at] + stop + text[at:] for at in places)), None):
            return found
    return None
