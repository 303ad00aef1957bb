import pytest
import torch

from playground.models.hf import cpu_tuning
from playground.models.hf.cpu_tuning import PackedLinear, SlicedLinear, tune_for_cpu
from tests import tiny


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 30), (7,)])
@pytest.mark.parametrize("slices", [1, 3])
def test_a_sliced_product_equals_the_plain_one(shape, slices):
    layer, rows = SlicedLinear(16, 12), torch.randn(*shape, 16)
    layer.sliced = layer.weight.view(slices, -1, 16)
    assert torch.allclose(layer(rows), torch.nn.functional.linear(rows, layer.weight, layer.bias), atol=1e-5)


@pytest.mark.parametrize("kind", [SlicedLinear, PackedLinear])
def test_a_model_is_left_alone_if_the_trial_finds_a_way_wrong(monkeypatch, kind):
    if kind is PackedLinear and "fbgemm" not in torch.backends.quantized.supported_engines:
        pytest.skip("This processor has no fbgemm")
    network, forward = tiny.build("qwen3")[0].bfloat16().float(), kind.forward
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2 if kind is SlicedLinear else 1)
    monkeypatch.setattr(cpu_tuning, "_CLEARLY_SLOWER", 1e9)
    monkeypatch.setattr(cpu_tuning, "_packing_works", cpu_tuning._packing_works.__wrapped__)
    with monkeypatch.context() as broken:
        broken.setattr(kind, "forward", lambda self, rows: forward(self, rows) + 1)
        tune_for_cpu(network, may_pack=kind is PackedLinear)
    assert type(network.lm_head) is torch.nn.Linear
    tune_for_cpu(network, may_pack=kind is PackedLinear)
    assert type(network.lm_head) is kind
    assert (network.lm_head.weight is None) == (kind is PackedLinear)


@pytest.mark.parametrize("spoil", [lambda weights: weights * 1.001, lambda weights: weights * 2**20])
def test_weights_that_float16_cannot_hold_are_never_packed(spoil):
    network = tiny.build("qwen3")[0].bfloat16().float()
    network.lm_head.weight.data = spoil(network.lm_head.weight.data)
    tune_for_cpu(network, may_pack=True)
    assert network.lm_head.weight is not None
