"""Loading a layer at a time: the ways that weights are saved, and the memory that it takes."""

import json
import subprocess
import sys

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import playground as pg
from playground.models.hf import loading
from playground.models.hf.batched import BatchedModel
from playground.models.hf.checkpoint import sixteen_bit_checkpoint
from playground.models.hf.cpu_tuning import can_pack
from tests import families
from tests.models.hf.test_batched import check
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


def check_against_transformers(folder, is_batched=True):
    model = pg.load(folder, device="cpu")
    assert (isinstance(model, BatchedModel), model.info.dtype) == (is_batched, "float32")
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
    assert sixteen_bit_checkpoint(tmp_path)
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


def test_a_layer_that_float16_cannot_hold_stays_in_float32(tmp_path):
    save(tmp_path)
    rewrite(tmp_path, lambda weights: {name: w * 2**-20 if "down_proj" in name else w for name, w in weights.items()})
    check_against_transformers(tmp_path)
    assert pg.load(tmp_path, device="cpu").decoder.weights.layers[0].down.weight is not None


def test_an_output_layer_in_the_file_counts_though_the_config_says_it_is_tied(tmp_path):
    save(tmp_path, tie_word_embeddings=True)
    rewrite(tmp_path, lambda weights: weights | {"lm_head.weight": -weights["model.embed_tokens.weight"]})
    check_against_transformers(tmp_path)


def test_a_pickled_checkpoint_is_batched_too(tmp_path):
    save(tmp_path)
    torch.save(load_file(tmp_path / "model.safetensors", backend="pread"), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    check_against_transformers(tmp_path)


def test_weights_under_names_that_only_transformers_knows_are_left_to_it(tmp_path):
    save(tmp_path)
    rewrite(tmp_path, lambda weights: {name.removeprefix("model."): w for name, w in weights.items()})
    check_against_transformers(tmp_path, is_batched=False)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_16_bit_arithmetic_is_batched_and_close(tmp_path, dtype):
    save(tmp_path)
    half, full = pg.load(tmp_path, device="cpu", dtype=dtype), pg.load(tmp_path, device="cpu")
    assert (type(half), half.info.dtype) == (BatchedModel, dtype)
    assert half.context().logits(TOKENS) == pytest.approx(full.context().logits(TOKENS), abs=0.3)


@pytest.mark.parametrize(
    ("file", "spoil"),
    [
        ("model-00001-of-*", lambda path: path.write_bytes(path.read_bytes()[:-100])),
        ("model-00002-of-*", lambda path: path.unlink()),
        ("*.index.json", lambda path: path.write_text("[]")),
    ],
)
def test_a_damaged_checkpoint_is_named(tmp_path, file, spoil):
    save(tmp_path, shard="10kB")
    spoil(next(tmp_path.glob(file)))
    with pytest.raises(pg.PlaygroundError, match=r"weights of .* can't be read"):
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
def test_loading_takes_little_more_memory_than_the_file(tmp_path):
    save(tmp_path / "tiny")
    save(tmp_path / "large", hidden_size=512, intermediate_size=2048, num_hidden_layers=30, initializer_range=0.02)
    grown = int(subprocess.check_output([sys.executable, "-c", PEAK, tmp_path / "tiny", tmp_path / "large"], cwd=ROOT))
    assert 0.8 < grown / (tmp_path / "large" / "model.safetensors").stat().st_size < 1.4
