"""Run one forward pass of a transformers network, and try out what its cache can do."""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from playground.errors import PlaygroundError
from playground.models.hf.architecture import Reach
from playground.models.hf.prefixes import PrefixStore
from playground.models.protocol import Logits
from playground.models.scheduler import SCHEDULER, Cost
from playground.models.vocabulary import Vocabulary

# What a shortcut may raise on an architecture that it doesn't suit.
TRIAL_ERRORS = (RuntimeError, TypeError, ValueError, LookupError, AttributeError, AssertionError)


@contextmanager
def enough_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise PlaygroundError("The device ran out of memory. Use a shorter prompt or smaller model.") from error


def are_close(found: Logits, expected: Logits, dtype: torch.dtype) -> bool:
    """Whether two sets of logits differ by no more than the rounding of arithmetic in `dtype`."""
    tolerance = max(1e-4, 8 * torch.finfo(dtype).eps) * np.abs(expected).max()
    return bool(np.allclose(found, expected, rtol=0, atol=tolerance))


def copied(cache: Any) -> Any:
    """A recurrent state is changed in place, so a fork needs its own."""
    with torch.inference_mode():
        return copy.deepcopy(cache)


class Runner:
    """What all the contexts of one model share.

    A network that `is_ours` was loaded here. Another may be in training, so its dropout is turned off for each pass,
    and no prefix of it is kept.
    """

    def __init__(self, network: Any, vocabulary: Vocabulary, is_ours: bool) -> None:
        config = network.config.get_text_config(decoder=True)
        self.network = network
        self.vocabulary = vocabulary
        self.reach = Reach.of(config)
        self.prefixes: PrefixStore[Any] = PrefixStore(enabled=is_ours)

        parameters = network.num_parameters()
        # For each token that it attends to, a token takes two products of a layer's width in every layer.
        attention = 2 * getattr(config, "num_hidden_layers", 1) * getattr(config, "hidden_size", 1)
        is_on_cpu = network.device.type == "cpu"
        self.cost = Cost(parameters, is_on_cpu, attention_tokens=max(1_000, parameters / attention))

        layers = DynamicCache(config=network.config).layers
        self.can_rewind = all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
        self._arguments = set(inspect.signature(network.forward).parameters)
        self._modules = [] if is_ours else list(network.modules())

    def forward(
        self, tokens: list[int], cache: Any, last: int, seen: int = 0, **extra: torch.Tensor
    ) -> tuple[Logits, Any]:
        """The logits of the last positions, and the cache of `seen` tokens grown by these. False means no cache."""
        if seen and not self.can_rewind and "position_ids" in self._arguments:  # Bamba would count from 0 again
            extra["position_ids"] = torch.arange(seen, seen + len(tokens))[None]
        work = self.cost.of(len(tokens), seen)
        return SCHEDULER.run(lambda: self._forward(tokens, cache, last, extra), work, self.cost)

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
    def longest_stride(self) -> float:
        """How many tokens a recurrent state can be moved on by in one pass. Some of Mamba's kin take only one."""
        tokens = self.trial_tokens

        def agrees(count: int) -> bool:
            def onward() -> Logits:
                cache = copied(self.forward(tokens[:-count], None, 1)[1])
                return self.forward(tokens[-count:], cache, count, len(tokens) - count)[0]

            return self.agree(onward, lambda: self.forward(tokens, None, count)[0])

        if not agrees(1):
            return 0
        return np.inf if agrees(3) else 1

    @cached_property
    def trial_tokens(self) -> list[int]:
        """Six text tokens. A vocabulary with fewer has them repeated."""
        text_tokens = [token for token, data in enumerate(self.vocabulary.tokens[:400]) if data]
        return (text_tokens * 6)[-6:]

    def agree(self, shortcut: Callable[[], Logits], plain: Callable[[], Logits]) -> bool:
        """Whether a shortcut runs, and gives the plain way's logits to within rounding."""
        try:
            found = shortcut()
            expected = plain()
        except TRIAL_ERRORS:
            return False
        return are_close(found, expected, self.network.dtype)
