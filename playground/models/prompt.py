"""From what the user typed to the exact text and tokens that the model gets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from playground.arguments import check_text
from playground.errors import PlaygroundError
from playground.models.protocol import Message, Model, Tokenizer


@dataclass(frozen=True)
class Prompt:
    """`start` holds the tokens before the text: a BOS token for plain text, none when a chat template has its own."""

    text: str
    start: tuple[int, ...]

    def extended(self, more: str) -> "Prompt":
        return Prompt(self.text + more, self.start)

    def tokens(self, model: Model) -> list[int]:
        tokens = model.vocabulary.encode(self.text)
        if tokens[: len(self.start)] != list(self.start):
            tokens = [*self.start, *tokens]
        if len(tokens) >= model.context_length:
            raise PlaygroundError(
                f"The prompt is too long: it has {len(tokens):,} tokens, and the model's context holds "
                f"{model.context_length:,} for prompt and output together."
            )
        # A model needs something to follow. With no BOS token, documents start after an end token.
        return tokens or [model.vocabulary.end_ids[0]]


def as_messages(prompt: Any) -> list[Message]:
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    is_chat = isinstance(messages, list | tuple) and all(isinstance(m, Mapping) and "role" in m for m in messages)
    if not is_chat or not messages:
        raise PlaygroundError('A prompt is a string, or a list of messages such as {"role": "user", "content": "Hi"}.')
    for message in messages:
        check_text("The prompt", message.get("content"))
    return [dict(message) for message in messages]


def render_prompt(
    tokenizer: Tokenizer, prompt: Any, chat: bool | None, prefix: str = "", thinking: bool = False
) -> Prompt:
    messages = as_messages(prompt)
    check_text("prefix", prefix)
    if chat and not tokenizer.has_chat_template:
        raise PlaygroundError("This model has no chat template. Turn chat off to give it plain text.")
    if tokenizer.has_chat_template if chat is None else chat:
        return Prompt(tokenizer.render(messages, thinking) + prefix, ())
    return Prompt("\n\n".join(message["content"] for message in messages) + prefix, tuple(tokenizer.start_tokens))
