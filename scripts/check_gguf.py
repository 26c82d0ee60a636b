"""Holds molrecall's tokens and text for GGUF files against llama.cpp's, on SmolLM2-135M's weights."""

import tempfile
from pathlib import Path

import numpy as np

import llama_server
from gguf_files import Weights, quantize, write_gguf
from measuring import measure, model_path, same

PROMPTS = 8
# With quantized weights, llama.cpp also rounds activations to 8 bits, so only most texts agree.
LEAST_SAME = {"f32": PROMPTS, "quantized": PROMPTS // 2}


def extra_weights(kind: str) -> Weights:
    """Small random values for what Qwen has and Llama lacks."""
    random = np.random.default_rng(1)
    sizes = {"q_proj.bias": 576, "k_proj.bias": 192, "v_proj.bias": 192}
    if kind == "qwen3":
        sizes = {"q_norm.weight": 64, "k_norm.weight": 64}
    return {
        f"model.layers.{layer}.self_attn.{name}": random.normal(1.3 * ("norm" in name), 0.02, size)
        for layer in range(30)
        for name, size in sizes.items()
    }


def check(path: Path, least_same: int) -> None:
    requests = [one | {"max_new_tokens": 6, "stop": []} for one in measure("prompts", "quick", PROMPTS)]
    with llama_server.serve(path, 1, "--cache-type-k", "f32", "--cache-type-v", "f32", "-fa", "off") as address:
        tokens = [llama_server.post(f"{address}/tokenize", {"content": one["prompt"]})["tokens"] for one in requests]
        theirs = llama_server.complete(address, requests, 1).texts
    assert measure("tokens", path, data=requests) == tokens
    ours = measure("complete", path, data=requests)["texts"]
    print(f"{path.name}: llama.cpp's text in {same(ours, theirs)} answers", flush=True)
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) >= least_same


def main() -> None:
    for kind in ["llama", "qwen2", "qwen3"]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / f"{kind}.gguf"
            write_gguf(
                model_path("smollm2-135m"), path, "float32", kind, None if kind == "llama" else extra_weights(kind)
            )
            check(path, LEAST_SAME["f32"])
            for quantization in ["Q4_K_M"] if kind == "llama" else []:
                check(quantize(path, quantization), LEAST_SAME["quantized"])


if __name__ == "__main__":
    main()
