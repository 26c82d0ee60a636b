"""Times a `cuda` build and transformers on one GPU, at Galactica's sizes. Loading is not timed.

Build first: cargo build --features cuda --examples
"""

import argparse
import tempfile
from pathlib import Path

import torch

from measuring import Request, measure, same
from random_models import write_shape
from with_transformers import Transformers

DECOYS = [f" {whole}.{tenth}" for whole in (45, 98, 123, 127) for tenth in range(7)]


def jobs_by_shape(prompts: list[str]) -> dict[str, dict[str, list[Request]]]:
    def texts(count: int, tokens: int) -> list[Request]:
        return [{"prompt": prompt, "max_new_tokens": tokens, "stop": []} for prompt in prompts[:count]]

    likelihoods = [{"prompt": prompt, "continuations": DECOYS} for prompt in prompts[:100]]
    return {
        "opt-1.3b": {
            "1,000 prompts, 1 token": texts(1000, 1),
            "1,000 prompts, 8 tokens": texts(1000, 8),
            "28 likelihoods after each of 100 prompts": likelihoods,
            "64 replies of 300 tokens": texts(64, 300),
        },
        "opt-6.7b": {"250 prompts, 8 tokens": texts(250, 8)},
    }


def compare(folder: Path, requests: list[Request], batch: int) -> str:
    ours = measure("complete", folder, data=requests)
    peer = Transformers(folder, "auto", batch)
    peer.model.cuda()
    # It prepares a kernel for each new shape of batch, so the same job is faster the second time.
    first, again = peer.timed(requests), peer.timed(requests)
    line = f"molrecall {ours['seconds']:.2f} s"
    for name, theirs in [("transformers", first), ("the same job again", again)]:
        line += f", {name} {theirs.seconds:.2f} s (ratio {theirs.seconds / ours['seconds']:.2f})"
    return line + (f", the same text in {same(ours['texts'], first.texts)}" if first.texts else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=64, help="of transformers")
    arguments = parser.parse_args()
    torch.set_default_device("cuda")
    prompts = [request["prompt"] for request in measure("prompts", "full", 1000)]
    for shape, jobs in jobs_by_shape(prompts).items():
        with tempfile.TemporaryDirectory() as folder:
            write_shape(shape, Path(folder))
            for name, requests in jobs.items():
                torch.cuda.empty_cache()
                print(f"{shape}, {name}: {compare(Path(folder), requests, arguments.batch)}", flush=True)


if __name__ == "__main__":
    main()
