"""The forward pass of Llama and its close kin, for many sequences at once.

It leaves out transformers' Python, which costs a small model as much as its products do. The sequences' tokens stand in
one list with no padding; only attention takes them apart.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from playground.models.hf.attention import Attention, Segment, rows_of
from playground.models.hf.decoder_weights import DecoderWeights
from playground.models.protocol import Logits

_ARCHITECTURES = ("llama", "mistral", "phi3", "qwen2", "qwen3")
# The others change their rotary factors with the length of the pass.
_FIXED_ROPES = ("default", "linear", "llama3", "yarn")


def is_supported(config: Any) -> bool:
    return (
        config.model_type in _ARCHITECTURES
        and config.hidden_act == "silu"
        and config.rope_parameters.get("rope_type") in _FIXED_ROPES
        and len(set(getattr(config, "layer_types", None) or ())) <= 1
    )


class Rotary:
    """The rotary embedding turns pairs of numbers by an angle, which is what multiplying complex numbers does."""

    def __init__(self, module: Any) -> None:
        """transformers' `module` has worked out the frequencies, however the model scales them."""
        self.frequencies = module.inv_freq.float()
        self.length = self.frequencies.new_tensor(module.attention_scaling)

    def turns(self, positions: list[int]) -> Tensor:
        """[token, 1, head size / 2]"""
        angles = self.frequencies.new_tensor(positions).view(-1, 1, 1) * self.frequencies
        return torch.polar(self.length, angles)


class Decoder:
    def __init__(self, weights: DecoderWeights, rotary: Rotary) -> None:
        self.weights = weights
        self.rotary = rotary

    def new_cache(self, columns: int) -> Tensor:
        weights = self.weights
        shape = (len(weights.layers), 1, 2 * weights.key_heads, columns, weights.head_size)
        return torch.empty(shape, device=weights.device, dtype=weights.dtype)

    @torch.inference_mode()
    def forward(self, segments: Sequence[Segment]) -> list[Logits]:
        weights = self.weights
        tokens = [token for segment in segments for token in segment.tokens]
        positions = [position for segment in segments for position in segment.positions]
        hidden = weights.embedding[tokens].to(weights.dtype)  # [token, width]
        attention = Attention(weights, segments, self.rotary.turns(positions))

        # Calling `forward` itself skips torch's hooks, whose cost shows on a small model.
        for number, layer in enumerate(weights.layers):
            qkv = layer.qkv.forward(layer.attention_norm(hidden))
            hidden += layer.out.forward(attention.attend(qkv, number))
            gate, up = layer.gate_up.forward(layer.mlp_norm(hidden)).chunk(2, 1)
            hidden += layer.down.forward(functional.silu(gate, inplace=True).mul_(up))

        wanted_rows: list[int] = []
        for segment, rows in zip(segments, rows_of(segments), strict=True):
            wanted_rows += range(rows.stop - segment.wanted, rows.stop)
        wanted = hidden[wanted_rows]
        logits = weights.head.forward(weights.norm(wanted)) if len(wanted) else wanted
        return [rows.numpy() for rows in logits.float().cpu().split([segment.wanted for segment in segments])]
