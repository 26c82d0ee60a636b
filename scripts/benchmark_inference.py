"""Times molrecall and its peers in one run, on the same prompts and weights. Loading is not timed."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import transformers
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

import llama_server
from measuring import PROGRAMS, Request, Timed, logit_error, measure, same, smollm2_folder, with_transformers

GALACTICA_1_3B = {"hidden_size": 2048, "ffn_dim": 8192, "num_hidden_layers": 24, "num_attention_heads": 32}
GALACTICA_1_3B |= {"vocab_size": 50000, "bos_token_id": 0, "eos_token_id": 0}


def write_galactica_shape(folder: Path) -> None:
    """Random f32 weights, with SmolLM2's tokenizer."""
    torch.manual_seed(1)
    config = transformers.OPTConfig(activation_function="gelu", **GALACTICA_1_3B)
    transformers.OPTForCausalLM(config).save_pretrained(folder)
    for name in ["tokenizer.json", "tokenizer_config.json"]:
        shutil.copy(smollm2_folder() / name, folder)


def with_molrecall(folder: Path, requests: list[Request]) -> tuple[Timed, int]:
    """Also gives the peak memory, in bytes. Needs GNU time."""
    command = ["time", "-f", "%M", str(PROGRAMS / "examples/measure"), "complete", str(folder)]
    done = subprocess.run(command, input=json.dumps(requests), capture_output=True, text=True, check=True)
    return Timed(**json.loads(done.stdout)), int(done.stderr.split()[-1]) * 1024


def with_lm_eval(folder: Path, requests: list[Request], batch: int) -> Timed:
    model = HFLM(pretrained=str(folder), device="cpu", dtype="float32", batch_size=batch)
    asked = [(one["prompt"], {"until": one["stop"], "max_gen_toks": one["max_new_tokens"]}) for one in requests]
    started = time.perf_counter()
    texts = model.generate_until([Instance("generate_until", {}, one, 0) for one in asked], disable_tqdm=True)
    return Timed(time.perf_counter() - started, texts)


def with_llama_cpp(folder: Path, requests: list[Request], dtype: str, slots: int) -> Timed:
    with llama_server.serve(folder, dtype, slots) as address, ThreadPoolExecutor(slots) as pool:

        def complete(one: Request) -> str:
            body = {"prompt": one["prompt"], "n_predict": one["max_new_tokens"], "stop": one["stop"], "temperature": 0}
            with urllib.request.urlopen(f"{address}/completion", json.dumps(body).encode(), timeout=600) as reply:
                return str(json.load(reply)["content"])

        # Sorted, so that its own prefix cache can help.
        started, order = time.perf_counter(), sorted(range(len(requests)), key=lambda at: requests[at]["prompt"])
        found = dict(zip(order, pool.map(complete, [requests[at] for at in order]), strict=True))
        return Timed(time.perf_counter() - started, [found[at] for at in range(len(requests))])


def best_matrix_rate() -> float:
    rows, weights, seconds = torch.randn(1536, 768), torch.randn(3072, 768), []
    for _ in range(30):
        started = time.perf_counter()
        rows @ weights.T
        seconds.append(time.perf_counter() - started)
    return float(max(2 * 1536 * 768 * 3072 / min(seconds), measure("matrix-rate")))


def floors(folder: Path, requests: list[Request], texts: list[str]) -> dict[str, float]:
    """Seconds for the weights' products: for every token, and with shared prefixes counted once."""
    with torch.device("meta"):
        model: Any = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.from_pretrained(folder))
    body = sum(value.numel() for name, value in model.named_parameters() if "layers" in name and value.ndim == 2)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    prompts = sorted(tokenizer.encode(one["prompt"]) for one in requests)
    new = sum(
        min(len(tokenizer.encode(text)) + 1, one["max_new_tokens"]) for one, text in zip(requests, texts, strict=True)
    )
    shared = sum(len(os.path.commonprefix(pair)) for pair in zip(prompts, prompts[1:], strict=False))
    total, rate = sum(map(len, prompts)), best_matrix_rate()
    print(f"{len(requests)} prompts: {total} tokens, {shared} of them shared, {new} new; {rate / 1e9:.0f} GFLOP/s")
    flops = 2 * (body * (total + new - len(requests)) + model.lm_head.weight.numel() * new)
    return {"floor": flops / rate, "floor with shared prefixes": (flops - 2 * body * shared) / rate}


def compare(folder: Path, count: int, is_llama: bool, batch: int) -> None:
    requests = measure("prompts", "quick", count)
    ours, peak = with_molrecall(folder, requests)
    size = 4 * sum(values.size for _, values in llama_server.weights(folder / "model.safetensors"))
    print(f"molrecall: {ours.seconds:.1f} s, {peak / 2**30:.2f} GiB, {peak / size:.2f} times the f32 weights")
    print(logit_error(folder, requests[:4]))
    for name, seconds in floors(folder, requests, ours.texts).items():
        print(f"{name}: {seconds:.1f} s, ratio {seconds / ours.seconds:.2f}", flush=True)
    peers: dict[str, Callable[[], Timed]] = {
        "transformers": lambda: with_transformers(folder, requests, "float32", batch),
        "lm-evaluation-harness": lambda: with_lm_eval(folder, requests, batch),
    }
    # llama.cpp has no OPT.
    if is_llama:
        peers["llama.cpp f32"] = lambda: with_llama_cpp(folder, requests, "float32", batch)
        peers["llama.cpp f16"] = lambda: with_llama_cpp(folder, requests, "float16", batch)
    for name, run in peers.items():
        theirs = run()
        ratio, agreement = theirs.seconds / ours.seconds, same(ours.texts, theirs.texts)
        print(f"{name}: {theirs.seconds:.1f} s, ratio {ratio:.2f}, the same text in {agreement}", flush=True)


def scale(count: int) -> None:
    """The small job is every tenth prompt of the large one by length, so that their prompts are alike."""
    large = sorted(measure("prompts", "full", count * 10), key=lambda one: len(one["prompt"]))
    for requests in (large[5::10], large):
        timed, peak = with_molrecall(smollm2_folder(), requests)
        print(f"{len(requests)} prompts: {timed.seconds:.1f} s, {peak / 2**30:.2f} GiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["smollm2", "galactica-shape", "scaling"])
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--batch", type=int, default=16, help="the peers' batch size")
    arguments = parser.parse_args()
    if arguments.job == "scaling":
        scale(arguments.prompts)
    elif arguments.job == "smollm2":
        compare(smollm2_folder(), arguments.prompts, True, arguments.batch)
    else:
        with tempfile.TemporaryDirectory() as folder:
            write_galactica_shape(Path(folder))
            compare(Path(folder), arguments.prompts, False, arguments.batch)


if __name__ == "__main__":
    main()
