"""Tiny random models with the traits of ones too large to test on."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

_TEXT = ["The quick brown fox says yes or no. But wait, New York has 10 of them!"] * 20
_SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}


def sentencepiece_tokenizer():
    """Like Phi-3's: a space is added at the start, rare characters fall back to bytes, and there is a BOS token."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    learner.train_from_iterator(_TEXT, trainers.BpeTrainer(vocab_size=90, show_progress=False))
    learned = json.loads(learner.to_str())["model"]
    pieces = ["<unk>", "<s>", "<|endoftext|>", "<|end|>", *(f"<0x{b:02X}>" for b in range(256)), *learned["vocab"]]
    merges = [tuple(pair) for pair in learned["merges"]]
    backend = Tokenizer(models.BPE({p: i for i, p in enumerate(pieces)}, merges, unk_token="<unk>", byte_fallback=True))
    backend.pre_tokenizer = learner.pre_tokenizer
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    backend.add_special_tokens(pieces[:4])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="<|endoftext|>")


def thinking_tokenizer():
    """Like Qwen3's: byte-level, with `</think>` as an added token and a template that has a thinking mode."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    backend.train_from_iterator(
        _TEXT, trainers.BpeTrainer(vocab_size=300, initial_alphabet=alphabet, show_progress=False)
    )
    backend.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    backend.add_tokens(["<think>", "</think>"])
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}<|im_start|>assistant"
        "{% if enable_thinking is false %}<think></think>{% endif %}"
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<|im_end|>", chat_template=template
    )


def build(kind):
    """A transformers model and its tokenizer. The logits are wider than the tokenizer, and there are two end tokens."""
    tokenizer = thinking_tokenizer() if kind == "qwen3" else sentencepiece_tokenizer()
    ends = tokenizer.convert_tokens_to_ids(["<|endoftext|>", "<|im_end|>" if kind == "qwen3" else "<|end|>"])
    shared = {
        "vocab_size": len(tokenizer) + 11,
        "eos_token_id": ends,
        "pad_token_id": ends[0],
        "bos_token_id": 1,
        "initializer_range": 0.3,
    }
    config = {
        "qwen3": lambda: transformers.Qwen3Config(
            **shared, **_SIZES, num_key_value_heads=2, head_dim=8, max_position_embeddings=512
        ),
        "phi3": lambda: transformers.Phi3Config(**shared, **_SIZES, sliding_window=24, resid_pdrop=0.5),
        "gpt_neo": lambda: transformers.GPTNeoConfig(
            **shared | {"eos_token_id": ends[0]},
            hidden_size=32,
            num_layers=2,
            num_heads=4,
            attention_types=[[["global", "local"], 1]],
            window_size=24,
        ),
        "bloom": lambda: transformers.BloomConfig(**shared, hidden_size=32, n_layer=2, n_head=4),
        "xlnet": lambda: transformers.XLNetConfig(**shared, d_model=32, n_layer=2, n_head=4, d_inner=32),
        "mamba": lambda: transformers.MambaConfig(**shared, hidden_size=32, num_hidden_layers=2, state_size=4),
    }[kind]()
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config).eval(), tokenizer


def over(tokenizer):
    """A tiny model for a real tokenizer."""
    torch.manual_seed(0)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **_SIZES)
    return transformers.AutoModelForCausalLM.from_config(config).eval()
