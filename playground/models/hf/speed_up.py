"""Move a freshly loaded model to our own forward pass, if a trial finds that this gives transformers' logits."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

from playground.models.hf.batched import BatchedModel
from playground.models.hf.checkpoint import Checkpoint
from playground.models.hf.decoder import Decoder, Rotary
from playground.models.hf.decoder_weights import DecoderWeights
from playground.models.hf.model import HfModel
from playground.models.hf.runner import TRIAL_ERRORS, are_close


def on_our_own_pass(model: HfModel, checkpoint: Checkpoint | None, dtype: torch.dtype) -> BatchedModel | None:
    """None if the trial fails. The model that is given loses its weights either way.

    Both compute in `dtype`. With a `checkpoint`, the given model has its weights in the checkpoint's 16 bits.
    """
    network = model.network
    device = network.device
    tokens = model.runner.trial_tokens
    try:
        weights = checkpoint.weights if checkpoint else _weights_of(network)
        if network.dtype != dtype:
            _compute_in(dtype, network)
        expected, _ = model.runner.forward(tokens, cache=False, last=5)

        # transformers lets go of its weights before ours are laid out, so the two never add up.
        rotary = Rotary(network.model.rotary_emb)
        network.to_empty(device="meta")
        decoder = Decoder(DecoderWeights(network.config, weights, device, dtype), rotary)

        batched = BatchedModel(model, decoder)
        context = batched.context(private=True)
        found = np.concatenate([context.logits(tokens[:end], last) for end, last in ((3, 2), (4, 1), (6, 2))])
        return batched if are_close(found, expected, dtype) else None
    except TRIAL_ERRORS:
        return None


def _weights_of(network: Any) -> dict[str, Tensor]:
    """A weight that is tied to another is listed once, as in a checkpoint."""
    return {name: parameter.detach() for name, parameter in network.named_parameters()}


class _Converted(nn.Module):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, weight: Tensor) -> Tensor:
        return weight.to(self.dtype)


def _compute_in(dtype: torch.dtype, network: nn.Module) -> None:
    """Each weight is converted when it is used, and the copy is dropped again."""
    for module in list(network.modules()):
        for name, _ in list(module.named_parameters(recurse=False)):
            register_parametrization(module, name, _Converted(dtype), unsafe=True)
