"""Signs, in a reply and its request, of faults that the text alone doesn't prove."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playground.constraints.constraint import Constraint
from playground.constraints.isolation import WorkerLost
from playground.diagnosis.faults import Faults
from playground.diagnosis.reply import Reply
from playground.diagnosis.request import Request

_LONGEST_RESTART = 40
_CONTEXT_SIZES = {2**power + off for power in range(11, 19) for off in (-1, 0)}


@dataclass(frozen=True)
class Evidence:
    """`is_applied` is what a control showed of `server`."""

    constraint: Constraint
    reply: Reply
    request: Request | None = None
    is_applied: bool | None = None
    server: str = "The server"

    @property
    def used_every_token(self) -> bool:
        limit, used = self.request and self.request.max_tokens, self.reply.written_tokens
        return bool(limit and used and isinstance(limit, int) and used >= limit)


def on_a_valid_answer(text: str, evidence: Evidence) -> Iterator[str]:
    reply, request = evidence.reply, evidence.request
    if evidence.is_applied is False:
        yield f"That is luck: {evidence.server} failed the control, so it didn't apply the constraint."
    elif reply.finish == "length":
        yield "The server stopped at its token limit all the same, so the model may have had more to write."
    if request and request.wants_thinking and reply.is_whole and not reply.reasoning:
        yield (
            "Thinking was asked for, and none came back. With no reasoning parser, a server applies the mask from the "
            "first token, and the model can't think."
        )
    if (
        reply.calls
        and request
        and any(name in reply.text for name in request.tools)
        and re.search(r"[{(<]", reply.text)
    ):
        yield f"Its content seems to hold a further call, which the server's parser lost.{unstreamed(reply)}"
    if request and not reply.calls:
        yield from request.caveats
    if not evidence.constraint.writes_json:
        return
    bare = re.sub(r'"(?:\\.|[^"\\])*+"', '""', text)
    if digits := re.search(r"\d{25,}", bare):
        yield f"A number runs on for {len(digits[0]):,} digits, as when a model loops. Bound it."
    with suppress(ValueError, RecursionError):
        leaves = list(_leaves(json.loads(text)))
        if all(leaf in ("", [], {}, None) for leaf in leaves):
            yield (
                "Every value in it is empty. A mask can cause that, when it allows none of the white space or keys "
                "that the model wants and it closes instead. To tell, ask again with no constraint."
            )
        if any(isinstance(leaf, str) and re.search(r"\\u[0-9a-fA-F]{4}", leaf) for leaf in leaves):
            yield "A string holds the text of a `\\u` escape. The schema or prompt may have been escaped twice."


def unstreamed(reply: Reply) -> str:
    return " To tell, ask again with `stream` off." * reply.is_streamed


def on_a_parsed_call(faults: Faults, evidence: Evidence) -> str:
    """A call's arguments are rebuilt by the server's parser, so some faults in them are not the model's."""
    reply = evidence.reply
    if (
        reply.calls
        and faults.verdict == "cut_off"
        and reply.finish not in ("length", None)
        and not evidence.used_every_token
    ):
        return f"The server took the call as finished, so its parser most likely lost the end.{unstreamed(reply)}"
    for problem in faults.problems if reply.calls else ():
        with suppress(ValueError, RecursionError):
            leaves = [leaf for leaf in _leaves(json.loads(faults.answer)) if isinstance(leaf, str)]
            if problem.keyword == "type" and any(
                _is_json_text(leaf) and repr(leaf)[:40] in problem.message for leaf in leaves
            ):
                return (
                    f"The value at {problem.pointer} is JSON inside a string. A tool-call parser leaves it so when it "
                    "can't find its type, as behind `$ref` or `oneOf`. Give it a plain `type`, under `properties`."
                )
    return ""


def _is_json_text(text: str) -> bool:
    with suppress(ValueError):
        return not isinstance(json.loads(text), str)
    return False


def _leaves(value: Any) -> Iterator[Any]:
    if not value or not isinstance(value, dict | list):
        yield value
        return
    for item in value.values() if isinstance(value, dict) else value:
        yield from _leaves(item)


def full_context(evidence: Evidence) -> str:
    """The limit that was reached may not be the request's."""
    total = evidence.reply.total_tokens
    if evidence.used_every_token or total not in _CONTEXT_SIZES:
        return ""
    return (
        f"The prompt and the answer come to {total:,} tokens, so it is most likely the context that is full. Raise the "
        "server's context size: in Ollama that is `num_ctx`, which a request under `/v1/` can't set."
    )


def restart(text: str, constraint: Constraint) -> str:
    """A false start, and then a whole answer that begins the same way."""
    starts = [at for at in range(1, _LONGEST_RESTART) if text[:at].strip() and text.startswith(text[:at].strip(), at)]
    with suppress(WorkerLost):
        if any(constraint.violation(text[at:]) is None for at in starts[:3]):
            return (
                "The answer starts twice, and the second is valid. The mask seems to have come on a few tokens late, "
                "as can happen at the end of reasoning under speculative decoding. To tell, turn one of the two off."
            )
    return ""


def on_the_servers_side(evidence: Evidence) -> Iterator[str]:
    """Why a server might not apply a constraint, though the request has no fault that is sure."""
    if evidence.reply.reasoning:
        yield (
            "The mask waits for the reasoning to end, and the reasoning parser may never have said so. To tell, turn "
            "thinking or that parser off."
        )
    if request := evidence.request:
        yield from request.doubts
    yield (
        "The server may have failed to compile the constraint and gone on without it, or this version or backend may "
        "lack the feature. To tell, read its log, and try a one-key schema."
    )
