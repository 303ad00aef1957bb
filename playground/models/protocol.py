"""What decoding needs from a model, whatever runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from playground.models.vocabulary import Vocabulary

Logits = NDArray[np.float32]
Message = dict[str, str]


@dataclass(frozen=True)
class ModelInfo:
    name: str
    revision: str | None
    parameters: int
    dtype: str
    device: str

    def __str__(self) -> str:
        size = f"{self.parameters / 1e9:.1f}B" if self.parameters >= 1e9 else f"{self.parameters / 1e6:.0f}M"
        return f"{size} parameters, {self.dtype}, {self.device}"


@dataclass(frozen=True)
class TokenTree:
    """Node 0 is the root. Nodes come in depth-first order, so `parents[i] < i`; the root's parent is -1."""

    tokens: Sequence[int]
    parents: Sequence[int]

    def ancestry(self, node: int) -> list[int]:
        """The nodes from the root down to this one."""
        nodes = []
        while node >= 0:
            nodes.append(node)
            node = self.parents[node]
        return nodes[::-1]


class Tokenizer(Protocol):
    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def has_chat_template(self) -> bool: ...

    @property
    def start_tokens(self) -> list[int]:
        """What the model expects before plain text: its BOS token, or nothing."""

    def render(self, messages: list[Message], thinking: bool) -> str:
        """The chat as the model reads it, ready for the assistant's turn."""


class Context(Protocol):
    """One sequence's KV cache. Each call names all the tokens, and pays only for those that it hasn't seen."""

    @property
    def can_rewind(self) -> bool:
        """Whether tokens can be taken back cheaply."""

    def logits(self, tokens: list[int], last: int = 1) -> Logits:
        """[last, vocabulary]: the logits that follow each of the last tokens."""

    def tree_logits(self, before: list[int], tree: TokenTree, nodes: range) -> Logits:
        """[len(nodes), vocabulary]: the logits after each of these nodes, given `before` and the node's ancestors."""

    def fork(self) -> "Context": ...

    def share(self) -> None:
        """Offer what has been computed to later sequences that start the same way."""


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


def walk_tree(context: Context, before: list[int], tree: TokenTree, nodes: range) -> Logits:
    """`tree_logits` for a model that takes no attention mask: one pass for each unbranched run of nodes."""
    rows, first = [], nodes.start
    for node in nodes:
        if node + 1 == nodes.stop or tree.parents[node + 1] != node:
            path = [tree.tokens[ancestor] for ancestor in tree.ancestry(node)]
            rows.append(context.logits(before + path, last=node - first + 1))
            first = node + 1
    return np.concatenate(rows)


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two sequences have in common at the start."""
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return next((i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), length)
