"""A llama.cpp server on the loopback interface, serving a Llama checkpoint with SmolLM2's tokenizer."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gguf
import numpy as np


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


def write_gguf(folder: Path, path: Path, dtype: str) -> None:
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])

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
    if template := json.loads((folder / "tokenizer_config.json").read_text()).get("chat_template"):
        writer.add_chat_template(template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in weights(folder / "model.safetensors"):
        # llama.cpp rotates neighbouring dimensions, where transformers rotates the two halves.
        if count := heads.get(name.split(".")[-2]):
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        stored = np.array(values, dtype if values.ndim == 2 else "float32")
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serve(folder: Path, dtype: str, slots: int, *options: str) -> Iterator[str]:
    """Yields the server's address. `llama-server` must be on the PATH."""
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as probe:
        write_gguf(folder, Path(scratch) / "model.gguf", dtype)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        command = f"llama-server -m model.gguf --host 127.0.0.1 --port {port} -np {slots} -c {slots * 768}".split()
        with (Path(scratch) / "log").open("w+") as log:
            server = subprocess.Popen(
                [*command, "-t", str(os.cpu_count()), *options], cwd=scratch, stdout=log, stderr=log
            )
            try:
                for _ in range(600):
                    try:
                        urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                        break
                    except OSError:
                        if server.poll() is not None:
                            raise SystemExit(Path(log.name).read_text()) from None
                        time.sleep(0.2)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.kill()
                server.wait()
