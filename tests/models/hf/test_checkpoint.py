"""Loading a layer at a time: the ways that weights are saved, and the memory that it takes."""

import json
import subprocess
import sys

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import playground as pg
from playground.callers import Caller, Cancelled
from playground.models.hf import loading
from playground.models.hf.batched import BatchedModel
from playground.models.hf.checkpoint import open_checkpoint
from playground.models.hf.cpu_tuning import can_pack
from tests import families
from tests.models.hf.test_batched import check, loaded
from tests.support import ROOT

TOKENS = list(range(20, 220))
needs_packing = pytest.mark.skipif(not can_pack(torch.device("cpu"), torch.float32), reason="It needs fbgemm")


def save(folder, dtype=torch.bfloat16, shard="1GB", **settings):
    """A random Llama in which no norm or bias is trivial."""
    network, tokenizer = families.build("Llama 3")
    config = transformers.LlamaConfig(**(network.config.to_dict() | settings))
    torch.manual_seed(0)
    network = transformers.LlamaForCausalLM(config)
    for weights in network.parameters():
        if weights.ndim == 1:
            weights.data += 0.3 * torch.randn_like(weights)
    network.to(dtype).save_pretrained(folder, max_shard_size=shard)
    tokenizer.save_pretrained(folder)


def rewrite(folder, change):
    weights = load_file(folder / "model.safetensors", backend="pread")
    save_file(change(weights), folder / "model.safetensors", {"format": "pt"})


def check_against_transformers(folder):
    model = pg.load(folder, device="cpu")
    assert (type(model), model.info.dtype) == (BatchedModel, "float32")
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    assert model.info.parameters == network.num_parameters()
    check(model.context().logits(TOKENS, 2), network, [TOKENS[:-1], TOKENS])


def rope(kind, **more):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, "factor": 4.0, **more}}


@pytest.mark.parametrize(
    "way",
    [
        {"dtype": torch.float16},
        {"shard": "10kB"},
        {"tie_word_embeddings": True},
        {"attention_bias": True, "mlp_bias": True},
        {"num_key_value_heads": 4, "head_dim": 16},
        rope("linear"),
        rope("yarn", original_max_position_embeddings=128),
        rope("llama3", original_max_position_embeddings=128, low_freq_factor=1.0, high_freq_factor=4.0),
    ],
    ids=str,
)
def test_a_16_bit_checkpoint_gives_the_probabilities_of_transformers_in_float32(tmp_path, way):
    save(tmp_path, **way)
    assert open_checkpoint(tmp_path).half_dtype
    check_against_transformers(tmp_path)


@pytest.mark.parametrize("is_tied", [False, True])
def test_float32_weights_are_not_rounded_though_the_config_says_16_bits(tmp_path, is_tied):
    save(tmp_path, torch.float32, tie_word_embeddings=is_tied)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"dtype": "bfloat16"}))
    check_against_transformers(tmp_path)


def test_float32_norms_among_16_bit_weights_are_not_rounded(tmp_path):
    save(tmp_path)
    rewrite(tmp_path, lambda weights: {name: w.float() * 1.002 if w.ndim == 1 else w for name, w in weights.items()})
    check_against_transformers(tmp_path)


@needs_packing
def test_a_layer_that_float16_cannot_hold_stays_in_float32(tmp_path):
    factors = {"up_proj": 2**20, "down_proj": 2**-20}  # which cancel out
    save(tmp_path)
    rewrite(tmp_path, lambda weights: {name: w * factors.get(name.split(".")[-2], 1) for name, w in weights.items()})
    check_against_transformers(tmp_path)
    layer = pg.load(tmp_path, device="cpu").decoder.weights.layers[0]
    assert [part.weight is None for part in (layer.qkv, layer.gate_up, layer.down)] == [True, False, False]


def test_tied_weights_that_the_file_has_twice_are_kept_once(tmp_path):
    save(tmp_path, tie_word_embeddings=True)
    rewrite(tmp_path, lambda weights: weights | {"lm_head.weight": weights["model.embed_tokens.weight"].clone()})
    weights = pg.load(tmp_path, device="cpu", dtype="bfloat16").decoder.weights
    assert weights.embedding.data_ptr() == weights.head.weight.data_ptr()


def test_an_output_layer_in_the_file_counts_though_the_config_says_it_is_tied(tmp_path):
    save(tmp_path, tie_word_embeddings=True)
    rewrite(tmp_path, lambda weights: weights | {"lm_head.weight": -weights["model.embed_tokens.weight"]})
    check_against_transformers(tmp_path)


def test_a_pickled_checkpoint_is_batched_too(tmp_path):
    save(tmp_path)
    torch.save(load_file(tmp_path / "model.safetensors", backend="pread"), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    check_against_transformers(tmp_path)


def test_weights_under_names_that_only_transformers_knows_are_batched_too(tmp_path):
    save(tmp_path)
    rewrite(tmp_path, lambda weights: {name.removeprefix("model."): w for name, w in weights.items()})
    check_against_transformers(tmp_path)


@pytest.mark.parametrize("family", ["Llama 3", "Qwen3", "Phi-3"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_16_bit_arithmetic_is_batched_and_close(family, dtype):
    half, full = loaded(family, dtype=dtype)[0], loaded(family)[0]
    assert (type(half), half.info.dtype) == (BatchedModel, dtype)
    assert half.context().logits(TOKENS) == pytest.approx(full.context().logits(TOKENS), abs=0.3)


@needs_packing
def test_a_load_counts_its_layers_and_stops_when_its_caller_has_gone(tmp_path):
    save(tmp_path, num_hidden_layers=6)
    lines = []
    with Caller("visitor", lambda: "layer 3" in "".join(lines)).served(), pytest.raises(Cancelled):
        pg.load(tmp_path, device="cpu", progress=lines.append)
    assert lines[-2:] == ["Preparing the weights: layer 2 of 6", "Preparing the weights: layer 3 of 6"]


@pytest.mark.parametrize(
    ("file", "spoil", "cause"),
    [
        ("model-00002-*", lambda path: path.write_bytes(path.read_bytes()[:-100]), "model-00002-.* is cut short"),
        ("model-00002-*", lambda path: path.write_bytes(b""), "model-00002-.* is cut short"),
        ("model-00001-*", lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull"),
        ("model-00002-*", lambda path: path.unlink(), "model-00002-"),
        ("*.index.json", lambda path: path.write_text("[]"), "index.json is damaged"),
        ("*.index.json", lambda path: path.write_text(""), "index.json is damaged"),
    ],
)
def test_a_damaged_checkpoint_is_named(tmp_path, file, spoil, cause):
    save(tmp_path, shard="10kB")
    spoil(next(tmp_path.glob(file)))
    with pytest.raises(pg.PlaygroundError, match=f"weights of .* can't be read: .*{cause}"):
        pg.load(tmp_path, device="cpu")


@needs_packing
def test_the_fit_check_counts_two_bytes_a_weight_only_if_the_file_has_no_more(tmp_path, monkeypatch):
    save(tmp_path, num_hidden_layers=40)
    parameters = pg.load(tmp_path, device="cpu").info.parameters
    monkeypatch.setattr(loading, "free_memory", lambda: 3 * parameters)
    assert pg.load(tmp_path, device="cpu").info.parameters == parameters

    monkeypatch.setattr(loading, "free_memory", lambda: 2 * parameters)
    with pytest.raises(pg.PlaygroundError, match=r"won't fit.*Pick a smaller model"):
        pg.load(tmp_path, device="cpu")

    monkeypatch.setattr(loading, "free_memory", lambda: 3 * parameters)
    rewrite(tmp_path, lambda weights: {name: w.float() for name, w in weights.items()})
    with pytest.raises(pg.PlaygroundError, match=r"won't fit.*Try bfloat16"):
        pg.load(tmp_path, device="cpu")


PEAK = """
import re, sys, playground as pg

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

pg.load(sys.argv[1], device="cpu")  # which imports everything
before = peak()
pg.load(sys.argv[2], device="cpu")
print(peak() - before)
"""


@needs_packing
@pytest.mark.skipif(sys.platform != "linux", reason="The peak is read from /proc")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_loading_takes_little_more_memory_than_the_file(tmp_path, dtype):
    save(tmp_path / "tiny")
    sizes = {"hidden_size": 512, "intermediate_size": 2048, "num_hidden_layers": 30, "initializer_range": 0.02}
    save(tmp_path / "large", dtype, **sizes)
    grown = int(subprocess.check_output([sys.executable, "-c", PEAK, tmp_path / "tiny", tmp_path / "large"], cwd=ROOT))
    assert 0.8 < grown / (tmp_path / "large" / "model.safetensors").stat().st_size < 1.4
