"""The weights of Llama and its close kin, laid out for `decoder.py`. Each is packed before the next is read."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from playground.models.hf.checkpoint import Weights
from playground.models.hf.cpu_tuning import can_pack, in_16_bits, pack, slice_among_cores
from playground.models.hub import Progress
from playground.models.memory import release_memory


class RmsNorm:
    """Scale each row to a root mean square of 1, and multiply it by the weights."""

    def __init__(self, weight: Tensor, epsilon: float) -> None:
        self.weight = weight
        self.epsilon = epsilon
        # A CPU has no fused kernel for it. Worked out from the rows' lengths, it takes fewer calls than torch's own:
        # x / sqrt(mean(x²) + epsilon) = x * sqrt(width) / hypot(length of x, sqrt(width * epsilon))
        self.uses_lengths = weight.is_cpu and weight.dtype == torch.float32
        width = weight.shape[-1]
        self.weight_for_lengths = weight * width**0.5
        self.least_length = weight.new_tensor((width * epsilon) ** 0.5)

    def __call__(self, rows: Tensor) -> Tensor:
        if not self.uses_lengths:
            return torch.rms_norm(rows, rows.shape[-1:], None, self.epsilon) * self.weight
        lengths = torch.linalg.vector_norm(rows, dim=-1, keepdim=True).hypot_(self.least_length)
        return torch.mul(rows, self.weight_for_lengths).div_(lengths)


@dataclass(frozen=True)
class Layer:
    attention_norm: RmsNorm
    qkv: nn.Linear  # queries, keys and values in one product
    head_norm: RmsNorm | None  # Qwen3 has one, for each head's query or key
    out: nn.Linear
    mlp_norm: RmsNorm
    gate_up: nn.Linear
    down: nn.Linear


class DecoderWeights:
    """It takes each tensor out of the `weights` that it is given, so that none of them is in memory twice."""

    def __init__(self, config: Any, weights: Weights, device: torch.device, dtype: torch.dtype, say: Progress) -> None:
        self.device = device
        self.dtype = dtype
        self.heads: int = config.num_attention_heads
        self.key_heads: int = config.num_key_value_heads
        self.head_size: int = getattr(config, "head_dim", None) or config.hidden_size // self.heads
        self.is_float32_on_cpu = device.type == "cpu" and dtype == torch.float32
        self._epsilon: float = config.rms_norm_eps
        self._unread = weights

        # The output layer is the largest. It comes first, while there is room to expand it.
        embedding = self._read("model.embed_tokens.weight")
        is_tied = "lm_head.weight" not in weights
        self.head = self._linear(embedding if is_tied else self._read("lm_head.weight"), bias=None)
        if self.is_packed:
            self.embedding = in_16_bits(embedding)
        else:
            self.embedding = self.head.weight.data if is_tied else embedding
        del embedding

        self.norm = self._norm("model.norm.weight")
        self.layers: list[Layer] = []
        for number in range(config.num_hidden_layers):
            say(f"Preparing the weights: layer {number + 1} of {config.num_hidden_layers}")
            self.layers.append(self._layer(f"model.layers.{number}."))
            release_memory()  # the copies that packing made
        if self.is_float32_on_cpu:
            slice_among_cores(self.linear_layers)

    @property
    def is_packed(self) -> bool:
        """Whether the largest layer is. Any layer that float16 can't hold is not."""
        return self.head.weight is None

    @property
    def linear_layers(self) -> list[nn.Linear]:
        inner = [linear for each in self.layers for linear in (each.qkv, each.out, each.gate_up, each.down)]
        return [*inner, self.head]

    def _layer(self, prefix: str) -> Layer:
        attention = prefix + "self_attn."
        mlp = prefix + "mlp."
        is_fused = attention + "qkv_proj.weight" in self._unread  # as in Phi-3
        qkv_parts = ["qkv_proj"] if is_fused else ["q_proj", "k_proj", "v_proj"]
        gate_up_parts = ["gate_up_proj"] if is_fused else ["gate_proj", "up_proj"]

        weight, bias = self._fused(attention, qkv_parts)
        order = self._order_of_qkv()
        qkv = self._linear(weight[order], None if bias is None else bias[order])

        head_norm = None
        if attention + "q_norm.weight" in self._unread:
            query_norms = [self._read(attention + "q_norm.weight")] * self.heads
            key_norms = [self._read(attention + "k_norm.weight")] * self.key_heads
            head_norm = RmsNorm(_in_pairs(torch.stack(query_norms + key_norms)).float(), self._epsilon)

        return Layer(
            attention_norm=self._norm(prefix + "input_layernorm.weight"),
            qkv=qkv,
            head_norm=head_norm,
            out=self._linear(*self._fused(attention, ["o_proj"])),
            mlp_norm=self._norm(prefix + "post_attention_layernorm.weight"),
            gate_up=self._linear(*self._fused(mlp, gate_up_parts)),
            down=self._linear(*self._fused(mlp, ["down_proj"])),
        )

    def _order_of_qkv(self) -> Tensor:
        """The rows of the queries and keys in pairs, and those of the values as they are."""
        rows = torch.arange((self.heads + 2 * self.key_heads) * self.head_size, device=self.device)
        queries_and_keys, values = rows.view(-1, self.head_size).split([self.heads + self.key_heads, self.key_heads])
        return torch.cat([_in_pairs(queries_and_keys), values]).flatten()

    def _fused(self, prefix: str, parts: list[str]) -> tuple[Tensor, Tensor | None]:
        """The weight and the bias of one layer that has the outputs of all these."""
        weight = torch.cat([self._read(f"{prefix}{part}.weight") for part in parts])
        if f"{prefix}{parts[0]}.bias" not in self._unread:
            return weight, None
        return weight, torch.cat([self._read(f"{prefix}{part}.bias") for part in parts])

    def _linear(self, weight: Tensor, bias: Tensor | None) -> nn.Linear:
        outputs, inputs = weight.shape
        layer = nn.Linear(inputs, outputs, bias=False, device="meta")
        layer.weight = nn.Parameter(weight.to(self.dtype), requires_grad=False)
        if bias is not None:
            layer.bias = nn.Parameter(bias.to(self.dtype), requires_grad=False)
        if can_pack(self.device, self.dtype):
            pack(layer)
        return layer

    def _norm(self, name: str) -> RmsNorm:
        return RmsNorm(self._read(name).to(self.dtype), self._epsilon)

    def _read(self, name: str) -> Tensor:
        """A copy, since one of transformers' tensors could keep its whole file mapped."""
        tensor: Tensor = self._unread.pop(name)[...]
        return tensor.to(self.device, copy=True)


def _in_pairs(heads: Tensor) -> Tensor:
    """Put the numbers that the rotary embedding turns together side by side: 0 1 2 3 4 5 becomes 0 3 1 4 2 5.

    Queries and keys are reordered alike, so their products don't change.
    """
    first_half, second_half = heads.chunk(2, dim=-1)
    return torch.stack([first_half, second_half], dim=-1).flatten(-2)
