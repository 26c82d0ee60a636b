"""Writes a checkpoint as a GGUF file, with a tokenizer of SmolLM2's kind."""

import json
import math
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

Weights = dict[str, np.ndarray]


def weights(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """numpy has no bf16, so the file is read by hand. That spares a dependency on PyTorch."""
    content = np.memmap(path, mode="r")
    start = 8 + int(content[:8].view("<u8")[0])
    for name, entry in json.loads(content[8:start].tobytes()).items():
        if name != "__metadata__":
            raw = content[start:][slice(*entry["data_offsets"])]
            if entry["dtype"] == "BF16":
                values = (raw.view("<u2").astype("<u4") << 16).view("<f4")
            else:
                values = raw.view({"F16": "<f2", "F32": "<f4"}[entry["dtype"]])
            yield name, values.reshape(entry["shape"])


def add_gemma_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    full, sliding = (config["rope_parameters"][f"{kind}_attention"] for kind in ["full", "sliding"])
    writer.add_rope_freq_base(full["rope_theta"])
    writer.add_rope_freq_base_swa(sliding["rope_theta"])
    writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
    writer.add_rope_scaling_factor(full["factor"])
    writer.add_sliding_window(config["sliding_window"])
    writer.add_sliding_window_pattern(config["layer_types"].index("full_attention") + 1)
    writer.add_final_logit_softcapping(config["final_logit_softcapping"])


def add_rope(writer: gguf.GGUFWriter, config: dict[str, Any], head_dim: int) -> None:
    rope = config.get("rope_parameters", config)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope.get("rope_type") == "longrope":
        original = config["original_max_position_embeddings"]
        writer.add_rope_dimension_count(int(head_dim * rope["partial_rotary_factor"]))
        writer.add_rope_scaling_orig_ctx_len(original)
        writer.add_rope_scaling_attn_factors(math.sqrt(math.log(config["max_position_embeddings"], original)))
        for kind in ["long", "short"]:
            writer.add_tensor(f"rope_factors_{kind}.weight", np.array(rope[f"{kind}_factor"], "float32"))


def write_gguf(folder: Path, path: Path, dtype: str, kind: str = "llama", extra: Weights | None = None) -> None:
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, kind)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_key_length(head_dim := config.get("head_dim") or config["hidden_size"] // heads["q_proj"])
    writer.add_value_length(head_dim)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if kind == "gemma3":
        add_gemma_settings(writer, config)
    else:
        add_rope(writer, config, head_dim)

    vocabulary, special = tokenizer["model"]["vocab"], {one["content"] for one in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if one in special else gguf.TokenType.NORMAL for one in tokens])
    writer.add_token_merges([one if isinstance(one, str) else " ".join(one) for one in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    settings = folder / "tokenizer_config.json"
    if template := settings.exists() and json.loads(settings.read_text()).get("chat_template"):
        writer.add_chat_template(template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[kind.upper()], config["num_hidden_layers"])
    for name, values in (dict(weights(folder / "model.safetensors")) | (extra or {})).items():
        # For Llama, llama.cpp rotates neighbouring dimensions, where transformers rotates the two halves.
        if kind == "llama" and (count := heads.get(name.split(".")[-2])):
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        if kind == "gemma3" and name.endswith("norm.weight"):
            values = values + 1
        stored = np.array(values, dtype if values.ndim == 2 else "float32")
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight", ".bias"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(source: Path, kind: str) -> Path:
    """`llama-quantize` must be on the PATH."""
    target = source.with_stem(f"{source.stem}-{kind}")
    subprocess.run(["llama-quantize", source, target, kind], capture_output=True, check=True)
    return target
