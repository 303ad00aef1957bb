"""Speed up a float32 model's weight products on a CPU. With a few tokens, a product is bound by reading the weights.

Weights that came from a 16-bit checkpoint are packed back into 16 bits, and still multiplied in float32. The others are
sliced, since on AMD processors the default routine reads them with one core. Results change only by rounding.
"""

import copy
import time
from functools import cache, partial
from typing import Any

import torch
from torch import nn

from playground.models.scheduler import SCHEDULER, Cost

# Up to this many tokens it is quicker to have the weights on the left of the product.
_FEW_TOKENS = 8
_SAMPLE_LAYERS = 8
_TIMINGS = 7  # of each way, taken by turns; the quickest counts
# Slicing is kept unless it is clearly slower, so that a noisy timing doesn't change the rounding between two loads.
_CLEARLY_SLOWER = 1.5
# float16 holds a bfloat16 weight exactly unless that is tiny. Of a float32 one it loses fifty times this share.
_MOST_LOST = 1e-5
# Packing a layer takes about as long as this many tokens through it.
_PACKING_TOKENS = 600
# Weights are checked in blocks, so that the check takes little memory.
_BLOCK_ROWS = 256


class PackedLinear(nn.Linear):
    """fbgemm's float16 weights. The operator is for x86 only, and is not a stable part of torch."""

    packed: Any

    @classmethod
    def adopt(cls, layer: Any) -> None:
        layer.packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach(), layer.bias)
        layer._parameters = layer._parameters | {"weight": None}
        # Called directly, the operator skips a search for tracing objects that takes a tenth of a small product's time.
        layer.product = torch.ops.quantized.linear_dynamic_fp16.default._op
        layer.__class__ = cls

    def forward(self, input: torch.Tensor) -> Any:
        return self.product(input, self.packed)  # type: ignore[operator]


class SlicedLinear(nn.Linear):
    sliced: torch.Tensor  # a view of the weights: [slice, out / slices, in]

    @classmethod
    def adopt(cls, layer: Any) -> None:
        slices = max(n for n in range(1, torch.get_num_threads() + 1) if layer.out_features % n == 0)
        layer.sliced = layer.weight.detach().view(slices, -1, layer.in_features)
        layer.__class__ = cls

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weights = self.sliced
        width = self.in_features
        slices = weights.shape[0]
        tokens = input.numel() // width
        if tokens == 1:  # the transpose matters: the same column with other strides takes a slow routine
            product = torch.bmm(weights, input.reshape(1, width).T.expand(slices, width, 1))
        elif tokens <= _FEW_TOKENS:
            columns = input.reshape(tokens, width).T.expand(slices, width, tokens)
            product = torch.bmm(weights, columns).view(-1, tokens).T.contiguous()
        else:
            rows = input.reshape(tokens, width).expand(slices, tokens, width)
            product = torch.bmm(rows, weights.transpose(1, 2)).transpose(0, 1)
        output = product.reshape(*input.shape[:-1], self.out_features)
        bias = self._parameters["bias"]
        return output if bias is None else output + bias


def tune_for_cpu(network: Any, may_pack: bool) -> None:
    """Change a transformers network's linear layers in place.

    A packed layer has no `weight`, so `may_pack` is for architectures that are known not to read one.
    """
    if network.device.type != "cpu" or network.dtype != torch.float32:
        return
    layers = [module for module in network.modules() if type(module) is nn.Linear and module.weight.is_contiguous()]
    if may_pack and can_pack(network.device, network.dtype):
        for layer in layers:
            pack(layer)
    slice_among_cores(layers)


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether 16-bit weights will stay in 16 bits. This is known before any are read, so it can go into a budget."""
    return device.type == "cpu" and dtype == torch.float32 and _packing_works()


def pack(layer: nn.Linear) -> None:
    """A layer whose weights float16 can't hold is left as it is."""
    if _in_turn(partial(_fits_float16, layer.weight), layer):
        _in_turn(partial(PackedLinear.adopt, layer), layer)


def slice_among_cores(layers: list[nn.Linear]) -> None:
    """Slice the layers that are not packed, unless a trial finds that wrong or slower here."""
    plain = [layer for layer in layers if type(layer) is nn.Linear]
    if plain and torch.get_num_threads() > 1 and _in_turn(partial(_slicing_pays, plain[:_SAMPLE_LAYERS]), plain[0]):
        for layer in plain:
            SlicedLinear.adopt(layer)


def in_16_bits(weights: torch.Tensor) -> torch.Tensor:
    """The same values in half the memory, if a 16-bit type holds them exactly."""
    if weights.itemsize == 2:
        return weights
    for kind in (torch.bfloat16, torch.float16):
        half = weights.to(kind)
        if all(map(torch.equal, half.split(_BLOCK_ROWS), weights.split(_BLOCK_ROWS))):
            return half
    return weights


def _fits_float16(weights: torch.Tensor) -> bool:
    parts = weights.detach().split(_BLOCK_ROWS)
    lost = torch.stack([(part - part.half()).abs().max() for part in parts]).max()
    largest = torch.stack([part.abs().max() for part in parts]).max()
    return bool(lost <= _MOST_LOST * largest)


def _in_turn(work: Any, layer: nn.Linear) -> Any:
    """Other models may be running meanwhile."""
    return SCHEDULER.run(work, _PACKING_TOKENS, Cost(layer.in_features * layer.out_features))


@cache
@torch.inference_mode()
def _packing_works() -> bool:
    layer = nn.Linear(64, 48, bias=False, device="meta")
    layer.weight = nn.Parameter(torch.arange(48 * 64.0).view(48, 64).sin().half().float())
    rows = torch.linspace(-1, 1, 3 * 64).view(3, 64)
    expected = layer(rows)
    try:
        PackedLinear.adopt(layer)
        return _agree(layer(rows), expected)
    except (RuntimeError, AttributeError):  # this build of torch lacks the operator
        return False


@torch.inference_mode()
def _slicing_pays(layers: list[nn.Linear]) -> bool:
    """Whether sliced copies of the layers give the same outputs, and are not clearly slower."""
    inputs = [torch.linspace(-1, 1, layer.in_features)[None] for layer in layers]
    ways = {"plain": layers, "sliced": [copy.copy(layer) for layer in layers]}
    for layer in ways["sliced"]:
        SlicedLinear.adopt(layer)
    seconds: dict[str, list[float]] = {"plain": [], "sliced": []}
    outputs = {}
    for way in ("plain", "sliced") * _TIMINGS:
        started = time.perf_counter()
        outputs[way] = torch.cat([layer.forward(x) for layer, x in zip(ways[way], inputs, strict=True)], dim=1)
        seconds[way].append(time.perf_counter() - started)
    is_quick = min(seconds["sliced"]) < _CLEARLY_SLOWER * min(seconds["plain"])
    return is_quick and _agree(outputs["sliced"], outputs["plain"])


def _agree(found: torch.Tensor, expected: torch.Tensor) -> bool:
    return torch.allclose(found, expected, rtol=1e-4, atol=1e-4)
