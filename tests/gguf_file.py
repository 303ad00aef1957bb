"""Write a Llama-style transformers model as a GGUF file, for the tests and the benchmark."""

import json
from pathlib import Path

import gguf


def write_gguf(network, tokenizer, path: Path, precision="Q8_0") -> Path:
    config, writer = network.config, gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{precision}"])
    packing = gguf.GGMLQuantizationType[precision]
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(writer, tokenizer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for name, parameter in network.named_parameters():
        weights = parameter.detach().numpy()
        if count := heads.get(name.split(".")[-2]):
            # transformers rotates a head's two halves against each other; llama.cpp rotates neighbouring rows.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        data, kind = (gguf.quantize(weights, packing), packing) if weights.ndim == 2 else (weights, None)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _add_tokenizer(writer, tokenizer):
    pieces = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    added = tokenizer.added_tokens_decoder
    learned = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    kinds = [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in range(len(pieces))]
    if learned["byte_fallback"]:
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(token) for token in range(len(pieces))])
        kinds = [gguf.TokenType.BYTE if p.startswith("<0x") else kind for p, kind in zip(pieces, kinds, strict=True)]
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        writer.add_token_merges([" ".join(pair) for pair in learned["merges"]])
    writer.add_token_list(pieces)
    writer.add_token_types(kinds)
    writer.add_bos_token_id(tokenizer.bos_token_id or 0)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
