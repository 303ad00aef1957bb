"""Make a float32 model's weight products use every core.

With a few tokens at a time, a product is bound by how fast the weights can be read, and on AMD processors the default
routine reads them with one core. A batched product over slices of the same weights gives each core a slice. Nothing is
copied, and results change only by rounding.
"""

import time
from typing import Any

import torch
from torch import nn

# Up to this many tokens it is quicker to have the weights on the left of the product.
_FEW_TOKENS = 8
_SAMPLE_LAYERS = 28
# Slicing is kept unless it is clearly slower, so that a noisy timing doesn't change the rounding between two loads.
_CLEARLY_SLOWER = 1.25


class SlicedLinear(nn.Linear):
    sliced: torch.Tensor  # a view of the weights: [slice, out / slices, in]

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weights, width = self.sliced, self.in_features
        slices, tokens = weights.shape[0], input.numel() // width
        if tokens == 1:  # the transpose matters: the same column with other strides takes a slow routine
            product = torch.bmm(weights, input.reshape(1, width).T.expand(slices, width, 1))
        elif tokens <= _FEW_TOKENS:
            columns = input.reshape(tokens, width).T.expand(slices, width, tokens)
            product = torch.bmm(weights, columns).view(-1, tokens).T.contiguous()
        else:
            rows = input.reshape(tokens, width).expand(slices, tokens, width)
            product = torch.bmm(rows, weights.transpose(1, 2)).transpose(0, 1)
        output = product.reshape(*input.shape[:-1], self.out_features)
        return output if (bias := self._parameters["bias"]) is None else output + bias


def tune_for_cpu(network: Any) -> bool:
    """Slice the model's linear layers in place, unless a trial finds that wrong or slower here. True if it did."""
    threads = torch.get_num_threads()
    if network.device.type != "cpu" or network.dtype != torch.float32 or threads == 1:
        return False
    layers: list[Any] = [m for m in network.modules() if type(m) is nn.Linear and m.weight.is_contiguous()]
    for layer in layers:
        slices = max(n for n in range(1, threads + 1) if layer.out_features % n == 0)
        layer.sliced = layer.weight.detach().view(slices, -1, layer.in_features)
    if not layers or not _passes_trial(layers[:_SAMPLE_LAYERS]):
        return False
    for layer in layers:
        layer.__class__ = SlicedLinear
    return True


@torch.inference_mode()
def _passes_trial(layers: list[Any]) -> bool:
    inputs = [torch.linspace(-1, 1, layer.in_features)[None] for layer in layers]
    seconds: dict[Any, list[float]] = {nn.Linear: [], SlicedLinear: []}
    outputs = {}
    for kind in list(seconds) * 5:
        started = time.perf_counter()
        outputs[kind] = torch.cat([kind.forward(layer, x) for layer, x in zip(layers, inputs, strict=True)], dim=1)
        seconds[kind].append(time.perf_counter() - started)
    agrees = torch.allclose(outputs[SlicedLinear], outputs[nn.Linear], rtol=1e-4, atol=1e-4)
    return agrees and min(seconds[SlicedLinear]) < _CLEARLY_SLOWER * min(seconds[nn.Linear])
