"""Make a freshly loaded model as quick as it can be here. Each shortcut is kept only if a trial finds it right."""

import gc

import numpy as np

from playground.models.hf.architecture import TESTED
from playground.models.hf.batched import BatchedModel
from playground.models.hf.cpu_tuning import in_16_bits, tune_for_cpu
from playground.models.hf.decoder import Decoder, is_supported
from playground.models.hf.model import HfModel
from playground.models.memory import release_memory
from playground.models.protocol import Logits


def sped_up(model: HfModel) -> HfModel | BatchedModel:
    """The model given must not be used afterwards."""
    batched = _batched(model) if is_supported(model.network.config) else None
    if batched is None:
        tune_for_cpu(model.network, may_pack=model.network.config.model_type in TESTED)
    else:
        del model.network
        gc.collect()
        tune_for_cpu(decoder := batched.decoder, may_pack=True)
        if decoder.head.weight is None:  # or else it may be the very same tensor
            decoder.embedding = in_16_bits(decoder.embedding)
    release_memory()
    return batched or model


def _batched(model: HfModel) -> BatchedModel | None:
    tokens, made = model.trial_tokens, list[BatchedModel]()

    def in_three_passes() -> Logits:
        made.append(BatchedModel(model, Decoder(model.network)))
        context = made[0].context(private=True)
        return np.concatenate([context.logits(tokens[:end], last) for end, last in ((3, 2), (4, 1), (6, 2))])

    return made[0] if model.agree(in_three_passes, lambda: model.forward(tokens, False, 5)[0]) else None
