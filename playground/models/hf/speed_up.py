"""Move a freshly loaded model to our own forward pass, if a trial finds that this gives transformers' logits.

The weights are read twice, so that they are never in memory twice. transformers maps the file, runs a few tokens and
lets go of it. Then our decoder reads the file a layer at a time, and has to give the same logits.
"""

import logging

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

from playground.models.hf.batched import BatchedModel
from playground.models.hf.checkpoint import READ_ERRORS, Checkpoint
from playground.models.hf.decoder import Decoder, Rotary
from playground.models.hf.decoder_weights import DecoderWeights
from playground.models.hf.model import HfModel
from playground.models.hf.runner import TRIAL_ERRORS, are_close
from playground.models.hub import Progress

_LOG = logging.getLogger(__name__)


def on_our_own_pass(model: HfModel, checkpoint: Checkpoint, dtype: torch.dtype, say: Progress) -> BatchedModel | None:
    """None if the trial fails. The model that is given loses its weights either way.

    Both compute in `dtype`, though the given one may hold its weights in the checkpoint's 16 bits.
    """
    network = model.network
    device = network.device
    tokens = model.runner.trial_tokens
    # A weight that the checkpoint lacks under this name comes from the network. A tied one is listed once.
    weights = {name: checkpoint.weights.get(name, loaded.detach()) for name, loaded in network.named_parameters()}
    try:
        try:
            rotary = Rotary(network.model.rotary_emb)
            if network.dtype != dtype:
                _compute_in(dtype, network)
            expected, _ = model.runner.forward(tokens, cache=False, last=5)
        finally:
            network.to_empty(device="meta")
        decoder = Decoder(DecoderWeights(network.config, weights, device, dtype, say), rotary)
        batched = BatchedModel(model, decoder)
        context = batched.context(private=True)
        found = np.concatenate([context.logits(tokens[:end], last) for end, last in ((3, 2), (4, 1), (6, 2))])
    except (*TRIAL_ERRORS, *READ_ERRORS) as error:
        _LOG.info("%s stays on transformers' forward pass, since ours failed: %s", model.info.name, repr(error))
        return None
    if not are_close(found, expected, dtype):
        _LOG.info("%s stays on transformers' forward pass, since ours gave other logits", model.info.name)
        return None
    return batched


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
