import numpy as np
import pytest
import torch

import playground as pg
from playground.models.protocol import TokenTree
from tests import tiny
from tests.oracles import next_logprobs

KINDS = ["qwen3", "phi3", "bloom", "mamba"]


def logprobs(logits):
    return torch.tensor(logits).double().log_softmax(-1)


@pytest.mark.parametrize("kind", [*KINDS, "xlnet"])
def test_growing_rewinding_and_forking_give_the_logits_of_a_fresh_pass(kind):
    network, tokenizer = tiny.build(kind)
    context, long = pg.from_transformers(network, tokenizer).context(), list(range(10, 50))
    for tokens in (long[:5], long[:6], long, [*long[:30], 7], long[:3], long):
        for each in (context.fork(), context):
            assert torch.allclose(
                logprobs(each.logits(tokens, last=2))[0], next_logprobs(network, tokens[:-1]), atol=1e-4
            )


@pytest.mark.parametrize("kind", [*KINDS, "gpt_neo"])
@pytest.mark.parametrize("prompt_length", [0, 4, 30])
def test_each_node_of_a_tree_sees_only_its_ancestors(kind, prompt_length):
    network, tokenizer = tiny.build(kind)
    model, before = pg.from_transformers(network, tokenizer), list(range(10, 10 + prompt_length))
    tree, context = TokenTree([60, 61, 62, 63, 64, 65, 66], [-1, 0, 1, 2, 1, 0, 5]), model.context()
    rows = np.concatenate([context.tree_logits(before, tree, nodes) for nodes in (range(3), range(3, 7))])
    for node, row in enumerate(rows):
        expected = next_logprobs(network, before + [tree.tokens[n] for n in tree.ancestry(node)])
        assert torch.allclose(logprobs(row), expected, atol=1e-4)
    assert model.takes_tree_mask == (kind not in ("bloom", "mamba"))


@pytest.mark.parametrize("kind", KINDS)
def test_wide_logits_and_several_end_tokens_work(kind):
    network, tokenizer = tiny.build(kind)
    model = pg.from_transformers(network, tokenizer)
    assert len(model.vocabulary) == len(tokenizer) + 11
    traces = [pg.generate(model, "The fox", pg.Regex("yes|no"), temperature=50, seed=seed) for seed in range(12)]
    assert all(trace.valid for trace in traces)
    assert {trace.steps[-1].token_id for trace in traces} == set(network.config.eos_token_id)


def test_the_callers_model_is_left_as_it_was_and_dropout_is_off_meanwhile():
    network, tokenizer = tiny.build("phi3")
    network.train().lm_head.eval()

    def state():
        weights = [(p.requires_grad, p.dtype, p.sum().item()) for p in network.parameters()]
        return (
            [(type(m), m.training) for m in network.modules()],
            weights,
            network.config.to_dict(),
            network.generation_config.to_dict(),
        )

    before, model = state(), pg.from_transformers(network, tokenizer)
    assert pg.generate(model, "The fox", max_tokens=5) == pg.generate(model, "The fox", max_tokens=5)
    assert state() == before


def test_a_model_retrained_between_runs_gives_its_new_answer():
    network, tokenizer = tiny.build("qwen3")
    model = pg.from_transformers(network, tokenizer)
    before = pg.choices(model, "The fox", ["yes", "no"])
    with torch.no_grad():
        network.model.embed_tokens.weight.mul_(-1)
    assert (
        pg.choices(model, "The fox", ["yes", "no"])
        == pg.choices(pg.from_transformers(network, tokenizer), "The fox", ["yes", "no"])
        != before
    )


def test_a_templates_thinking_mode_is_off_unless_asked_for():
    model = pg.from_transformers(*tiny.build("qwen3"))
    assert pg.generate(model, "Hi", max_tokens=1).prompt.endswith("assistant<think></think>")
    assert pg.generate(model, "Hi", max_tokens=1, thinking=pg.Thinking(max_tokens=1)).prompt.endswith("assistant")


def test_plain_text_gets_one_bos_token_and_an_injection_gets_none():
    network, tokenizer = tiny.build("phi3")
    fed = []
    network.register_forward_pre_hook(
        lambda _, args, kwargs: fed.extend(kwargs["input_ids"][0].tolist()), with_kwargs=True
    )
    trace = pg.generate(
        pg.from_transformers(network, tokenizer), "The fox", pg.Regex("a"), continuation=pg.Continuation("wait", 1)
    )
    assert trace.text == "awaita"
    assert (fed[0], fed.count(tokenizer.bos_token_id)) == (tokenizer.bos_token_id, 1)


def test_a_run_that_starts_like_an_earlier_one_pays_only_for_what_is_new(smol, monkeypatch):
    fed, rubric = [], "Judge the review by its tone, its facts and its style. " * 5
    pg.generate(smol, rubric + "First.", pg.Regex("yes|no"))
    forward = smol.decoder.forward
    monkeypatch.setattr(smol.decoder, "forward", lambda each: fed.append(len(each[0].tokens)) or forward(each))
    pg.generate(smol, rubric + "Second.", pg.Regex("[0-9]"))
    assert 0 < sum(fed) < 15
