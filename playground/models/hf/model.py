"""A transformers model behind the `Model` protocol: forward passes on a KV cache that can be cropped and shared."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from playground.arguments import checked
from playground.errors import PlaygroundError
from playground.models.hf.prefixes import Prefix, PrefixStore
from playground.models.hf.tokenizer import HfTokenizer
from playground.models.passes import PASSES
from playground.models.protocol import Logits, ModelInfo, TokenTree, check_tokens, shared_length, walk_tree

_UNKNOWN_CONTEXT = 8192


def end_ids(*configs: Any) -> list[int]:
    found = [getattr(config, "eos_token_id", None) for config in configs]
    return [token for ids in found if ids is not None for token in ([ids] if isinstance(ids, int) else ids)]


class HfModel:
    def __init__(self, network: Any, tokenizer: Any, name: str | None = None, revision: str | None = None) -> None:
        """A model with a `name` is ours alone. Another may be retrained between runs, so no prefix of it is kept."""
        self.network = network
        config = network.config.get_text_config(decoder=True)
        head = network.get_output_embeddings()
        width = getattr(head, "out_features", None) or config.vocab_size
        self.tokenizer = HfTokenizer(tokenizer, width, end_ids(getattr(network, "generation_config", None), config))
        self.vocabulary = self.tokenizer.vocabulary
        self.context_length: int = getattr(config, "max_position_embeddings", None) or _UNKNOWN_CONTEXT
        self.window: int = getattr(config, "sliding_window", None) or self.context_length
        # GPT-Neo's window counts tokens as they are fed, whatever their positions, so a whole tree must fit in it.
        self.longest_pass: float = getattr(config, "window_size", None) or np.inf
        dtype = str(network.dtype).removeprefix("torch.")
        label = name or network.name_or_path or type(network).__name__
        self.info = ModelInfo(label, revision, network.num_parameters(), dtype, network.device.type)
        self.prefixes: PrefixStore[Any] = PrefixStore(enabled=name is not None)
        layers = DynamicCache(config=network.config).layers
        self.can_rewind = all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
        self._arguments = set(inspect.signature(network.forward).parameters)
        self._modules = [] if name else list(network.modules())

    def __repr__(self) -> str:
        return f"<Model {self.info.name}: {self.info}>"

    def context(self, private: bool = False) -> "HfContext":
        return HfContext(self, [], private=private)

    def forward(self, tokens: list[int], cache: Any, last: int, **extra: torch.Tensor) -> tuple[Logits, Any]:
        """The logits of the last positions, and the cache grown by these tokens."""
        check_tokens(tokens, last, self.vocabulary)
        return PASSES.run(lambda: self._forward(tokens, cache, last, extra))

    def _forward(self, tokens: list[int], cache: Any, last: int, extra: dict[str, torch.Tensor]) -> tuple[Logits, Any]:
        inputs = {"input_ids": torch.tensor([tokens]), **extra}
        arguments: dict[str, Any] = {name: tensor.to(self.network.device) for name, tensor in inputs.items()}
        if "logits_to_keep" in self._arguments:
            arguments["logits_to_keep"] = last
        with torch.inference_mode(), self._without_dropout():
            try:
                output = self.network(cache=cache, use_cache=True, **arguments)
            except torch.OutOfMemoryError as error:
                raise PlaygroundError("The device ran out of memory. Use a shorter prompt or smaller model.") from error
            return output.logits[0, -last:].float().cpu().numpy(), getattr(output, "cache", None)

    @contextmanager
    def _without_dropout(self) -> Iterator[None]:
        training = [module for module in self._modules if module.training]
        for module in training:
            module.training = False
        try:
            yield
        finally:
            for module in training:
                module.training = True

    @cached_property
    def takes_tree_mask(self) -> bool:
        """Found by trial, since some architectures accept a 4-D mask and position ids but don't follow them."""
        tokens = [token for token, data in enumerate(self.vocabulary.tokens[:400]) if data][-6:]
        if not self.can_rewind or len(tokens) < 6:
            return False
        tree, nodes = TokenTree(tokens[1:], [-1, 0, 1, 0, 3]), range(5)
        try:
            in_one_pass = self.context(private=True).masked_pass(tokens[:1], tree, nodes)
        except (RuntimeError, TypeError, ValueError, IndexError):
            return False
        walked = walk_tree(self.context(private=True), tokens[:1], tree, nodes)
        tolerance = max(1e-4, 8 * torch.finfo(self.network.dtype).eps) * np.abs(walked).max()
        return bool(np.allclose(in_one_pass, walked, rtol=0, atol=tolerance))


@dataclass
class HfContext:
    model: HfModel
    tokens: list[int]
    cache: Any = None
    private: bool = False

    @property
    def can_rewind(self) -> bool:
        return self.model.can_rewind

    @checked
    def logits(self, tokens: list[int], last: int = 1) -> Logits:
        check_tokens(tokens := list(tokens), last, self.model.vocabulary)
        is_first = not self.tokens and not self.private
        known = self.model.prefixes.exactly(tokens, last) if is_first else None
        if known and known.logits is not None:
            self.tokens, self.cache = list(tokens), _cropped(known.cache, len(tokens))
            return known.logits
        if not self.can_rewind and tokens[:-1] != self.tokens:
            self.cache = None  # Mamba's layers go on from their state only one token at a time
        logits = self._feed(tokens[self._seek(tokens[:-last]) :], last)
        if is_first:
            self.share(logits)
        return logits

    def tree_logits(self, before: list[int], tree: TokenTree, nodes: Sequence[int]) -> Logits:
        longest = len(before) + max(len(tree.ancestry(node)) for node in nodes)
        in_all = len(before) + len(tree.leading_to(nodes)) + len(nodes)
        if longest > self.model.window or in_all > self.model.longest_pass or not self.model.takes_tree_mask:
            return walk_tree(self, before, tree, nodes)
        return self.masked_pass(before, tree, nodes)

    def masked_pass(self, before: list[int], tree: TokenTree, nodes: Sequence[int]) -> Logits:
        """Score all the nodes in one pass, in which each sees `before` and its own ancestors and nothing else."""
        cached = self._seek(before)
        fed = [*tree.leading_to(nodes), *nodes]
        column = {node: len(before) + index for index, node in enumerate(fed)}
        positions = list(range(cached, len(before)))
        visible = torch.ones(len(positions) + len(fed), len(before) + len(fed), dtype=torch.bool).tril(cached)
        visible[len(positions) :, len(before) :] = False
        for node in fed:
            ancestry = tree.ancestry(node)
            visible[len(positions), [column[ancestor] for ancestor in ancestry]] = True
            positions.append(len(before) + len(ancestry) - 1)
        dtype = self.model.network.dtype
        mask = torch.zeros(visible.shape, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)  # [query, key]
        tokens = before[cached:] + [tree.tokens[node] for node in fed]
        logits = self._feed(tokens, len(nodes), attention_mask=mask[None, None], position_ids=torch.tensor([positions]))
        self.tokens, self.cache = list(before), self.cache and _cropped(self.cache, len(before))
        return logits

    def fork(self) -> "HfContext":
        if not self.can_rewind or self.cache is None:
            return self.model.context(self.private)
        return HfContext(self.model, list(self.tokens), _cropped(self.cache, len(self.tokens)), self.private)

    def share(self, logits: Logits | None = None) -> None:
        if self.can_rewind and self.cache is not None and self.tokens and not self.private:
            size = sum(2 * layer.keys.untyped_storage().nbytes() for layer in self.cache.layers if layer.is_initialized)
            self.model.prefixes.add(Prefix(list(self.tokens), _cropped(self.cache, len(self.tokens)), size, logits))

    def _seek(self, tokens: list[int]) -> int:
        """Keep as much of `tokens` as this cache or a shared one holds, and return how much that is."""
        kept = shared_length(self.tokens, tokens) if self.cache is not None else 0
        if not self.can_rewind:
            kept = kept if kept == len(self.tokens) else 0
        elif kept < len(tokens) and not self.private and (found := self.model.prefixes.longest(tokens, beyond=kept)):
            self.cache, kept = _cropped(found[0].cache, found[1]), found[1]
        elif 0 < kept < len(self.tokens):
            self.cache = _cropped(self.cache, kept)
        if not kept:
            # With no config every layer keeps all positions, even under a sliding window, and so can be cropped.
            self.cache = DynamicCache() if self.can_rewind else None
        self.tokens = tokens[:kept]
        return kept

    def _feed(self, tokens: list[int], last: int, **extra: torch.Tensor) -> Logits:
        cache, self.cache = self.cache, None  # a pass that fails leaves the cache half grown
        logits, cache = self.model.forward(tokens, cache, last, **extra)
        self.tokens += tokens
        if cache is not None and (not self.can_rewind or cache.get_seq_length() == len(self.tokens)):
            self.cache = cache
        return logits


def _cropped(cache: Any, length: int) -> Any:
    """A cache of the first positions. It shares their memory, which is safe because growing a layer copies it."""
    shorter = copy.copy(cache)
    shorter.layers = [copy.copy(layer) for layer in cache.layers]
    shorter.crop(length - shorter.get_seq_length())
    return shorter
