"""Times molrecall and its peers in one run, on the same prompts and weights. Loading is not timed."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import torch

import llama_server
from gguf_files import quantize, write_gguf
from measuring import PROGRAMS, Request, Timed, measure, model_path, same
from random_models import SHAPES, write_shape
from with_transformers import Transformers

DECOYS = [f" {whole}.{tenth}" for whole in (98, 123, 127) for tenth in range(7)]
PEERS = ["transformers", "transformers-f32", "lm-eval", "llama.cpp"]


def with_molrecall(path: Path, requests: list[Request], *options: str) -> tuple[Timed, float]:
    """Also gives the peak memory, in GiB. Needs GNU time."""
    command = ["time", "-f", "%M", str(PROGRAMS / "examples/measure"), "complete", str(path), *options]
    done = subprocess.run(command, input=json.dumps(requests), capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    return Timed(result["seconds"], result["texts"]), int(done.stderr.split()[-1]) / 2**20


def with_transformers(path: Path, requests: list[Request], dtype: str, batch: int) -> Timed:
    return Transformers(path, dtype, batch).timed(requests)


def with_lm_eval(folder: Path, requests: list[Request], batch: int) -> Timed:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(pretrained=str(folder), device="cpu", batch_size=batch)
    asked = [(one["prompt"], {"until": one["stop"], "max_gen_toks": one["max_new_tokens"]}) for one in requests]
    started = time.perf_counter()
    texts = model.generate_until([Instance("generate_until", {}, one, 0) for one in asked], disable_tqdm=True)
    return Timed(time.perf_counter() - started, texts)


def with_peer(peer: str, path: Path, requests: list[Request], batch: int) -> Timed:
    if peer == "lm-eval":
        return with_lm_eval(path, requests, batch)
    if peer == "llama.cpp":
        with llama_server.serve(path, batch) as address:
            return llama_server.complete(address, requests, batch)
    return with_transformers(path, requests, "float32" if peer == "transformers-f32" else "auto", batch)


def requests_of(job: str, count: int) -> list[Request]:
    requests: list[Request] = measure("prompts", "quick", count)
    if job == "likelihoods":
        return [{"prompt": one["prompt"], "continuations": DECOYS} for one in requests]
    if job == "long":
        return [one | {"max_new_tokens": 300, "stop": []} for one in requests]
    return requests


def model_of(arguments: argparse.Namespace, scratch: Path) -> Path:
    if arguments.model in SHAPES:
        write_shape(arguments.model, scratch)
        return scratch
    if not arguments.gguf:
        return model_path(arguments.model)
    write_gguf(model_path(arguments.model), scratch / "model.gguf", "float16")
    return quantize(scratch / "model.gguf", arguments.gguf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help=f"a file in cases/models, a path, or random weights: {', '.join(SHAPES)}")
    parser.add_argument("--job", choices=["short", "long", "likelihoods"], default="short")
    parser.add_argument("--prompts", type=int, default=200)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["transformers"])
    parser.add_argument("--gguf", metavar="QUANTIZATION", help="convert the model first, as to Q4_K_M")
    parser.add_argument("--batch", type=int, default=16, help="the peers' batch size")
    parser.add_argument("--no-draft", action="store_true", help="also time molrecall in f32 alone")
    parser.add_argument("--cuda", action="store_true", help="put transformers on the GPU, for a `cuda` build")
    arguments = parser.parse_args()
    if arguments.cuda:
        torch.set_default_device("cuda")

    requests = requests_of(arguments.job, arguments.prompts)
    with tempfile.TemporaryDirectory() as scratch:
        path = model_of(arguments, Path(scratch))
        ours, peak = with_molrecall(path, requests)
        print(f"molrecall: {ours.seconds:.1f} s, {peak:.2f} GiB", flush=True)
        others = {peer: with_peer(peer, path, requests, arguments.batch) for peer in arguments.peers}
        if arguments.no_draft:
            others["molrecall in f32"], _ = with_molrecall(path, requests, "--no-draft")
    for name, theirs in others.items():
        agreement = f", the same text in {same(ours.texts, theirs.texts)}" if theirs.texts else ""
        print(f"{name}: {theirs.seconds:.1f} s, ratio {theirs.seconds / ours.seconds:.2f}{agreement}")


if __name__ == "__main__":
    main()
