"""`generate`, `stream` and `generate_many`: run a model under a constraint and record every step."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from playground.arguments import checked
from playground.constraints.kinds import as_constraint
from playground.decoding.batching import generate_all
from playground.decoding.driver import Stream
from playground.decoding.plan import Plan
from playground.decoding.settings import DEFAULT_MAX_TOKENS, Continuation, Settings, Thinking
from playground.errors import PlaygroundError
from playground.models.protocol import Model
from playground.progress import meter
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


@checked
def generate_many(
    model: Model,
    prompts: Any,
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
    *,
    progress: bool | Callable[[int], None] = True,
) -> list[Trace]:
    """`generate` for each prompt, in order, with many sequences in each forward pass.

    `constraint` may be a list with one for each prompt. A job that lasts some seconds shows a bar; `progress` may also
    be False, or a function that is told how many are done.
    """
    if isinstance(prompts, str | bytes | Mapping) or not isinstance(prompts, Iterable):
        raise PlaygroundError(
            f"prompts must be a list of prompts, not {type(prompts).__name__}. For one, use generate."
        )
    prompts = list(prompts)
    if not isinstance(constraint, list | tuple):
        constraints = [as_constraint(constraint)] * len(prompts)
    elif len(constraints := list(map(as_constraint, constraint))) != len(prompts):
        raise PlaygroundError(f"constraint is a list of {len(constraints):,}, and there are {len(prompts):,} prompts.")
    options = (max_tokens, temperature, top_p, seed, chat, prefix, continuation, thinking, finish_in_budget)
    shared = Settings("", None, *options)
    runs = [replace(shared, prompt=p, constraint=c) for p, c in zip(prompts, constraints, strict=True)]
    for number, settings in enumerate(runs):  # a bad prompt is refused now, and not after hours of the others
        try:
            Plan(model, settings)
        except PlaygroundError as error:
            raise PlaygroundError(f"prompts[{number}]: {error}") from error
    traces: list[Trace] = []
    with meter(len(runs), "prompt", progress) as report:
        for result in generate_all(model, runs):
            if isinstance(result, PlaygroundError):
                raise PlaygroundError(f"prompts[{len(traces)}]: {result}") from result
            traces.append(result)
            report(len(traces))
    return traces
