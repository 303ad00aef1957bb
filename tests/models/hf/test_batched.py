"""Our own forward pass against transformers', in chunks, forks and trees, and the trials that choose it."""

import copy
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch

import playground as pg
from playground.callers import Caller, Cancelled
from playground.models.hf import attention, cpu_tuning, decoder
from playground.models.hf.batched import BatchedModel
from playground.models.hf.model import HfModel
from playground.models.protocol import Request, TokenTree
from playground.models.scheduler import SCHEDULER
from tests import families
from tests.oracles import next_logprobs

BATCHED = ["Qwen3", "DeepSeek-R1", "Llama 2", "Llama 3", "Mistral", "Phi-3"]


def loaded(family, **options):
    """Ours from a bfloat16 checkpoint, and an oracle. No norm or bias is trivial."""
    network, tokenizer = families.build(family)
    network = copy.deepcopy(network)
    torch.manual_seed(1)
    for weights in network.parameters():
        weights.data = (weights + 0.3 * torch.randn_like(weights) * (weights.ndim == 1)).bfloat16().float()
    with tempfile.TemporaryDirectory() as folder:
        copy.deepcopy(network).bfloat16().save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return pg.load(folder, device="cpu", **options), network


def check(rows, network, sequences):
    for row, tokens in zip(rows, sequences, strict=True):
        assert torch.allclose(torch.tensor(row).double().log_softmax(-1), next_logprobs(network, tokens), atol=1e-4)


@pytest.mark.parametrize("family", families.FAMILIES)
def test_any_order_of_growing_rewinding_forking_and_trees_gives_a_plain_pass_in_chunks(family):
    (model, network), rng = loaded(family), random.Random(family)
    assert isinstance(model, BatchedModel) == (family in BATCHED)
    held = [(model.context(), rng.choices(range(20, 99), k=families.LIMIT + 20))]
    with Caller("visitor").served():
        for _ in range(40 if family in BATCHED else 6):
            context, tokens = held.pop(rng.randrange(len(held)))
            tokens = tokens[: rng.choice([999, 999, rng.randint(3, 90)])] + rng.choices(
                range(20, 99), k=rng.randint(0, 9)
            )
            if rng.random() < 0.6:
                check(context.logits(tokens, 2), network, [tokens[:-1], tokens])
            else:
                parents = [-1, *(rng.choice([node, node, 0]) for node in range(44))]
                tree = TokenTree(rng.choices(range(20, 23), k=45), parents)
                for nodes in (range(6), range(6, 45)):
                    paths = [tokens + [tree.tokens[n] for n in tree.ancestry(node)] for node in nodes]
                    check(context.tree_logits(tokens, tree, nodes)[::5], network, paths[::5])
            context.share()
            held += [(context, tokens), (rng.choice([context.fork, model.context])(), tokens)]


def test_sequences_and_trees_in_one_pass_see_nothing_of_each_other():
    (model, network), tree = loaded("Qwen3"), TokenTree([60, 61, 62], [-1, 0, 0])
    requests = [Request([30, 31, 32], last=2), Request([40, 41], tree, [1, 2]), Request(list(range(20, 260)))]
    rows = np.concatenate(model.batch_logits([(model.context(), request) for request in requests]))
    check(rows, network, [[30, 31], [30, 31, 32], [40, 41, 60, 61], [40, 41, 60, 62], requests[2].tokens])


@pytest.mark.parametrize("family", ["Qwen3", "Mistral"])
@pytest.mark.parametrize("longest_small", [0, 30, 500])
def test_sequences_of_any_lengths_share_a_step_on_either_kind_of_attention(monkeypatch, family, longest_small):
    (model, network), rng = loaded(family), random.Random(0)
    monkeypatch.setattr(attention, "_SMALL_PRODUCT", longest_small * network.config.hidden_size)
    texts = [rng.choices(range(20, 99), k=length) for length in (9, families.LIMIT + 9, 25, 12, 40)]
    requests = [Request(text, last=new) for text, new in zip(texts, (1, 1, 4, 6, 2), strict=True)]
    contexts = [model.context() for _ in requests]
    for context, request in zip(contexts, requests, strict=True):
        context.logits(request.tokens[: -request.last])
    for request, rows in zip(requests, model.batch_logits(list(zip(contexts, requests, strict=True))), strict=True):
        length = len(request.tokens)
        check(rows, network, [request.tokens[:end] for end in range(length - request.last + 1, length + 1)])


@pytest.mark.parametrize("family", ["Llama 3", "Gemma 3", "LFM2"])
def test_stop_ends_a_long_prompt_between_two_chunks_and_leaves_its_context_sound(family):
    (model, network), tokens, looks = loaded(family), list(range(20, 260)), []
    context = model.context()
    context.logits(tokens[:40])
    with Caller("visitor", lambda: looks.append(1) or len(looks) > 2).served(), pytest.raises(Cancelled):
        context.logits(tokens)
    check(context.logits(tokens), network, [tokens])


def test_a_decoder_that_fails_its_trial_is_not_used(monkeypatch, caplog):
    caplog.set_level("INFO", "playground")
    monkeypatch.setattr(decoder.functional, "silu", lambda rows, inplace: rows.relu())
    monkeypatch.setattr(torch.nn.SiLU, "forward", lambda _, rows: rows * rows.sigmoid())
    monkeypatch.setattr("transformers.activations.SiLUActivation.forward", torch.nn.SiLU.forward)
    model, network = loaded("Llama 3")
    assert isinstance(model, HfModel)
    assert "ours gave other logits" in caplog.text
    check(model.context().logits([30, 31]), network, [[30, 31]])


def test_without_the_packing_operator_a_model_is_still_batched(monkeypatch):
    def missing(*_):
        raise RuntimeError("Didn't find engine for operation")

    monkeypatch.setattr(torch.ops.quantized, "linear_prepack_fp16", missing)
    monkeypatch.setattr(cpu_tuning, "_packing_works", cpu_tuning._packing_works.__wrapped__)
    model, network = loaded("Llama 3")
    assert not any(isinstance(layer, cpu_tuning.PackedLinear) for layer in model.decoder.weights.linear_layers)
    assert model.spare_tokens() == 0
    check(model.context().logits([30, 31]), network, [[30, 31]])
    assert pg.generate_many(model, ["a", "b"], pg.Regex("Yes|No"))[1].valid


def test_no_tokens_are_spare_while_others_want_a_pass(monkeypatch):
    model, _ = loaded("Llama 3")
    monkeypatch.setattr(SCHEDULER, "has_others", lambda: True)
    assert model.spare_tokens() == 0


def test_a_request_thread_starts_no_openmp_team_of_its_own(smol, monkeypatch):
    """A second team halves a server's speed. It shows as new threads, which last as long as the one that began them."""

    def work(number):
        prompt = f"{'Think it over. ' * 20}Is {number} even?"
        pg.generate(smol, prompt, pg.Regex("[a-z ]+~"), 3)
        pg.outcomes(smol, prompt, pg.Regex("[0-9]{4}"), 40)
        pg.choices(smol, prompt, ["Yes it is", "No it is not"])

    def threads():
        return {thread.id for thread in psutil.Process().threads()}

    was = torch.get_num_threads()
    with ThreadPoolExecutor(1) as passes, ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        monkeypatch.setattr(SCHEDULER, "_thread", passes)
        try:
            torch.set_num_threads(2)
            first.submit(work, 1).result()
            before = second.submit(threads).result()
            second.submit(work, 2).result()
            assert threads() <= before
            second.submit(lambda: torch.ones(10**6).sum()).result()
            if threads() <= before:
                pytest.skip("this build of torch keeps no team for each thread")
        finally:
            torch.set_num_threads(was)
