"""`generate` and `stream`: run a model under a constraint and record every step."""

from typing import Any

from playground.arguments import checked
from playground.constraints.kinds import as_constraint
from playground.decoding.driver import Stream
from playground.decoding.settings import DEFAULT_MAX_TOKENS, Continuation, Settings, Thinking
from playground.models.protocol import Model
from playground.results.trace import Trace


@checked
def stream(
    model: Model,
    prompt: Any,
    constraint: Any = None,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temperature: float = 0,
    top_p: float = 1,
    seed: int | None = None,
    chat: bool | None = None,
    prefix: str = "",
    continuation: Continuation | None = None,
    thinking: Thinking | None = None,
    finish_in_budget: bool = False,
) -> Stream:
    """Like `generate`, one step at a time. Bad arguments are refused at once, before the first step."""
    options = (max_tokens, temperature, top_p, seed, chat, prefix, continuation, thinking, finish_in_budget)
    return Stream.start(model, Settings(prompt, as_constraint(constraint), *options))


@checked
def generate(
    model: Model,
    prompt: Any,
    constraint: Any = None,
    max_tokens: int = DEFAULT_MAX_TOKENS,
    temperature: float = 0,
    top_p: float = 1,
    seed: int | None = None,
    chat: bool | None = None,
    prefix: str = "",
    continuation: Continuation | None = None,
    thinking: Thinking | None = None,
    finish_in_budget: bool = False,
) -> Trace:
    """Generate under a constraint, or freely under None.

    `prompt` is a string or a list of chat messages, and `chat=None` applies the model's template if it has one.
    `prefix` is text that the answer starts with, outside the constraint. `max_tokens` covers all rounds and their
    injections, but not the thinking. `finish_in_budget` masks tokens after which the text could not end in time.
    """
    options = (max_tokens, temperature, top_p, seed, chat, prefix, continuation, thinking, finish_in_budget)
    return stream(model, prompt, constraint, *options).finish()
