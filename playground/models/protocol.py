"""What decoding needs from a model, whatever runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from playground.errors import PlaygroundError
from playground.models.vocabulary import Vocabulary

Logits = NDArray[np.float32]
Message = dict[str, Any]  # messages.py has its form
ToolDefinitions = list[dict[str, Any]]  # as OpenAI's chat API takes them


@dataclass(frozen=True)
class ModelInfo:
    name: str
    revision: str | None
    parameters: int
    dtype: str
    device: str

    @property
    def label(self) -> str:
        return f"{self.name.rstrip('/').rpartition('/')[2]}, {self.dtype}"

    def __str__(self) -> str:
        if not self.parameters:  # most servers don't say
            return f"{self.dtype}, {self.device}"
        size = f"{self.parameters / 1e9:.1f}B" if self.parameters >= 1e9 else f"{self.parameters / 1e6:.0f}M"
        return f"{size} parameters, {self.dtype}, {self.device}"


@dataclass(frozen=True)
class TokenTree:
    """Nodes come in depth-first order, so `parents[i] < i`. A root's parent is -1, and node 0 is a root."""

    tokens: Sequence[int]
    parents: Sequence[int]

    def ancestry(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        nodes = []
        while node >= 0:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]

    def leading_to(self, nodes: Sequence[int]) -> list[int]:
        """The other nodes that these descend from, in order."""
        return sorted({ancestor for node in nodes for ancestor in self.ancestry(node)}.difference(nodes))


class Tokenizer(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def has_chat_template(self) -> bool: ...

    @property
    def start_tokens(self) -> list[int]:
        """What the model expects before plain text: its BOS token, or nothing."""

    def render(self, messages: list[Message], thinking: bool, tools: ToolDefinitions | None = None) -> str:
        """The chat as the model reads it, ready for the assistant's turn."""


class Context(Protocol):
    """One sequence's KV cache. Each call names all the tokens, and pays only for those that it hasn't seen."""

    @property
    def can_rewind(self) -> bool:
        """Whether tokens can be taken back cheaply."""

    def logits(self, tokens: list[int], last: int = 1) -> Logits:
        """[last, vocabulary]: the logits that follow each of the last tokens."""

    def tree_logits(self, before: list[int], tree: TokenTree, nodes: Sequence[int]) -> Logits:
        """[len(nodes), vocabulary]: the logits after each of these nodes, given `before` and the node's ancestors.

        The nodes come in order, and none is the ancestor of another except through nodes that are listed too.
        """

    def fork(self) -> "Context": ...

    def share(self) -> None:
        """Offer what has been computed to later sequences that start the same way."""


@dataclass(frozen=True)
class Request:
    """The logits that someone needs: after each of the `last` tokens, or after nodes of a tree that hangs on them."""

    tokens: list[int]
    tree: TokenTree | None = None
    nodes: Sequence[int] = ()
    last: int = 1

    def logits(self, context: Context) -> Logits:
        if self.tree:
            return context.tree_logits(self.tokens, self.tree, self.nodes)
        return context.logits(self.tokens, self.last)


@runtime_checkable
class Model(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def context_length(self) -> int: ...

    def context(self, private: bool = False) -> Context:
        """An empty cache. A private one neither uses shared prefixes nor adds any, so not even its rounding varies."""


@runtime_checkable
class Batching(Protocol):
    """A model whose sequences can share a pass."""

    @property
    def batch_tokens(self) -> int:
        """How many tokens the KV caches of one batch may come to."""

    def spare_tokens(self) -> int:
        """How many tokens could now join a pass of one at next to no cost."""

    def batch_logits(self, requests: Sequence[tuple[Context, Request]]) -> list[Logits]:
        """Each request's logits from its context. No context may come twice."""


def thinking_switches(thinking: bool) -> dict[str, bool]:
    """Templates know the switch by one of these names."""
    return {"enable_thinking": thinking, "thinking": thinking}


def check_tokens(tokens: list[int], last: int, vocabulary: Vocabulary) -> None:
    if not 1 <= last <= len(tokens):
        raise PlaygroundError(f"last must be from 1 to the number of tokens, {len(tokens)}, not {last}.")
    if min(tokens) < 0 or max(tokens) >= len(vocabulary):
        raise PlaygroundError("tokens holds an id that the model lacks. Do it and the tokenizer belong together?")


def walk_tree(context: Context, before: list[int], tree: TokenTree, nodes: Sequence[int]) -> Logits:
    """`tree_logits` for a model that takes no attention mask: one pass for each unbranched run of nodes."""
    rows = []
    done = 0
    for count, node in enumerate(nodes, start=1):
        ends_a_run = count == len(nodes) or tree.parents[nodes[count]] != node
        if ends_a_run:
            path = [tree.tokens[ancestor] for ancestor in tree.ancestry(node)]
            rows.append(context.logits(before + path, last=count - done))
            done = count
    return np.concatenate(rows)


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two sequences have in common at the start."""
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), length)
