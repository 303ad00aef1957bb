import pytest
import torch

from playground.models.hf import cpu_tuning
from playground.models.hf.cpu_tuning import SlicedLinear, tune_for_cpu
from tests import tiny


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 30), (7,)])
@pytest.mark.parametrize("slices", [1, 3])
def test_a_sliced_product_equals_the_plain_one(shape, slices):
    layer, rows = SlicedLinear(16, 12), torch.randn(*shape, 16)
    layer.sliced = layer.weight.view(slices, -1, 16)
    assert torch.allclose(layer(rows), torch.nn.functional.linear(rows, layer.weight, layer.bias), atol=1e-5)


def test_a_model_is_left_alone_if_the_trial_finds_slicing_wrong(monkeypatch):
    network = tiny.build("qwen3")[0]
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    monkeypatch.setattr(cpu_tuning, "_CLEARLY_SLOWER", 1e9)
    with monkeypatch.context() as broken:
        broken.setattr(SlicedLinear, "forward", lambda self, rows: torch.nn.Linear.forward(self, rows) + 1)
        assert not tune_for_cpu(network)
    assert type(network.lm_head) is torch.nn.Linear
    assert tune_for_cpu(network)
    assert type(network.lm_head) is SlicedLinear
