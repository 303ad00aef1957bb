"""A transformers model behind the `Model` protocol: its forward pass, and trials of the shortcuts that it allows."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from playground.errors import PlaygroundError
from playground.models.hf.architecture import TESTED, Reach
from playground.models.hf.context import HfContext, PlainContext, copied
from playground.models.hf.prefixes import PrefixStore
from playground.models.hf.tokenizer import HfTokenizer
from playground.models.protocol import Logits, ModelInfo, TokenTree, walk_tree
from playground.models.scheduler import SCHEDULER, Cost

_UNKNOWN_CONTEXT = 8192


def end_ids(*configs: Any) -> list[int]:
    found = [getattr(config, "eos_token_id", None) for config in configs]
    return [token for ids in found if ids is not None for token in ([ids] if isinstance(ids, int) else ids)]


@contextmanager
def enough_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise PlaygroundError("The device ran out of memory. Use a shorter prompt or smaller model.") from error


class HfModel:
    def __init__(self, network: Any, tokenizer: Any, name: str | None = None, revision: str | None = None) -> None:
        """A model with a `name` is ours alone. Another may be retrained between runs, so no prefix of it is kept."""
        self.network = network
        config = network.config.get_text_config(decoder=True)
        head = network.get_output_embeddings()
        width = getattr(head, "out_features", None) or config.vocab_size
        self.tokenizer = HfTokenizer(tokenizer, width, end_ids(getattr(network, "generation_config", None), config))
        self.vocabulary = self.tokenizer.vocabulary
        self.context_length: int = max(0, getattr(config, "max_position_embeddings", 0) or 0) or _UNKNOWN_CONTEXT
        self.reach = Reach.of(config)
        dtype = str(network.dtype).removeprefix("torch.")
        label = name or network.name_or_path or type(network).__name__
        self.info = ModelInfo(label, revision, network.num_parameters(), dtype, network.device.type)
        # For each token that it attends to, a token takes two products of a layer's width in every layer.
        attention = 2 * getattr(config, "num_hidden_layers", 1) * getattr(config, "hidden_size", 1)
        self.cost = Cost(
            self.info.parameters, network.device.type == "cpu", max(1_000, self.info.parameters / attention)
        )
        self.prefixes: PrefixStore[Any] = PrefixStore(enabled=name is not None)
        layers = DynamicCache(config=network.config).layers
        self.can_rewind = all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
        self._is_tested = config.model_type in TESTED
        self._arguments = set(inspect.signature(network.forward).parameters)
        self._modules = [] if name else list(network.modules())

    def __repr__(self) -> str:
        return f"<Model {self.info.name}: {self.info}>"

    def context(self, private: bool = False) -> HfContext | PlainContext:
        return HfContext(self, [], private=private) if self._can_cache else PlainContext(self)

    @cached_property
    def _can_cache(self) -> bool:
        """False where earlier tokens' states depend on later ones, as in XLNet, or where the cache fails."""
        tokens, context = self.trial_tokens, HfContext(self, [], private=True)
        return self._is_tested or self.agree(
            lambda: np.concatenate([context.logits(tokens[:4], 2), context.logits(tokens, 2)]),
            lambda: PlainContext(self).logits(tokens, 4),
        )

    def forward(
        self, tokens: list[int], cache: Any, last: int, seen: int = 0, **extra: torch.Tensor
    ) -> tuple[Logits, Any]:
        """The logits of the last positions, and the cache of `seen` tokens grown by these. False means no cache."""
        if seen and not self.can_rewind and "position_ids" in self._arguments:  # Bamba would count from 0 again
            extra["position_ids"] = torch.arange(seen, seen + len(tokens))[None]
        return SCHEDULER.run(
            lambda: self._forward(tokens, cache, last, extra), self.cost.of(len(tokens), seen), self.cost
        )

    def _forward(self, tokens: list[int], cache: Any, last: int, extra: dict[str, torch.Tensor]) -> tuple[Logits, Any]:
        inputs = {"input_ids": torch.tensor([tokens]), **extra}
        arguments: dict[str, Any] = {name: tensor.to(self.network.device) for name, tensor in inputs.items()}
        arguments |= {"use_cache": False} if cache is False else {"use_cache": True, "cache": cache}
        if "logits_to_keep" in self._arguments:
            arguments["logits_to_keep"] = last
        with torch.inference_mode(), self._without_dropout(), enough_memory():
            output = self.network(**arguments)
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
        tokens, nodes = self.trial_tokens, range(5)
        tree, walker = TokenTree(tokens[1:], [-1, 0, 1, 0, 3]), HfContext(self, [], private=True)
        return self.can_rewind and self.agree(
            lambda: HfContext(self, [], private=True).masked_pass(tokens[:1], tree, nodes),
            lambda: walk_tree(walker, tokens[:1], tree, nodes),
        )

    @cached_property
    def longest_stride(self) -> float:
        """How many tokens a recurrent state can be moved on by in one pass. Some of Mamba's kin take only one."""
        tokens = self.trial_tokens

        def agrees(count: int) -> bool:
            def onward() -> Logits:
                cache = copied(self.forward(tokens[:-count], None, 1)[1])
                return self.forward(tokens[-count:], cache, count, len(tokens) - count)[0]

            return self.agree(onward, lambda: self.forward(tokens, None, count)[0])

        return 0 if not agrees(1) else np.inf if agrees(3) else 1

    @cached_property
    def trial_tokens(self) -> list[int]:
        return ([token for token, data in enumerate(self.vocabulary.tokens[:400]) if data] * 6)[-6:]

    def agree(self, shortcut: Callable[[], Logits], plain: Callable[[], Logits]) -> bool:
        try:
            found, expected = shortcut(), plain()
        except (RuntimeError, TypeError, ValueError, IndexError, AttributeError, AssertionError):
            return False
        tolerance = max(1e-4, 8 * torch.finfo(self.network.dtype).eps) * np.abs(expected).max()
        return bool(np.allclose(found, expected, rtol=0, atol=tolerance))
