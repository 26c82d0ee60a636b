"""Checks a model's tokens, text and likelihoods in molrecall against transformers in float64, and against itself."""

import argparse
import json
import random
import subprocess
from pathlib import Path

from measuring import ROOT, Request, measure, model_path, same
from with_transformers import Transformers

CONTINUATIONS = [" 123.5", " 127.2", " -7", " 4.85e-8"]
MAX_LIKELIHOOD_ERROR = 1e-3
# With more, the float64 keys and values of Galactica 1.3B would not fit a machine of 8 GB.
REFERENCE_BATCH = 4


def print_logit_errors(path: Path, sequences: list[list[int]]) -> None:
    """Against f64, in the terms of the bounds under which a choice is made again."""
    results = measure("logits", path, data=sequences)
    for precision in ["f32", "draft", "gpu"]:
        margins, shares = [], []
        for result in (one for one in results if one[precision]):
            exact = result["f64"]
            # Only the leaders can win, and an error that they share turns no choice.
            leaders = sorted(range(len(exact)), key=exact.__getitem__)[-5:]
            errors = [result[precision][token] - exact[token] for token in leaders]
            margins.append(max(errors) - min(errors))
            shares.append(margins[-1] / max(map(abs, exact)))
        if shares:
            print(f"{precision}: margins err by up to {max(margins):.1e}, or {max(shares):.1e} of the largest logit")


def likelihood_error(reference: Transformers, requests: list[Request], likelihoods: list[list[float]]) -> float:
    errors: list[float] = []
    for request, ours in zip(requests, likelihoods, strict=True):
        theirs = reference.log_likelihoods(request["prompt"], CONTINUATIONS)
        errors += (abs(a - b) for a, b in zip(ours, theirs, strict=True))
    return max(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the name of a file in cases/models, or a model's folder or GGUF file")
    parser.add_argument("--prompts", type=int, default=100)
    parser.add_argument("--features", default="", help="of the build to check, such as cuda")
    arguments = parser.parse_args()
    build = ["cargo", "build", "--quiet", "--locked", "--bins", "--examples", "--features", arguments.features]
    subprocess.run(build, cwd=ROOT, check=True)
    path, requests = model_path(arguments.model), measure("prompts", "full", arguments.prompts)

    texts = measure("complete", path, data=requests)["texts"]
    order = random.Random(1).sample(range(len(requests)), min(len(requests), 10))
    few, expected = [requests[at] for at in order], [texts[at] for at in order]
    tokens = measure("tokens", path, data=requests)
    config = path / "config.json"
    if path.is_file() or (config.exists() and json.loads(config.read_text())["model_type"] != "t5"):
        print_logit_errors(path, [tokens[at] for at in order])
    alone = measure("complete", path, "--batch-tokens", 1, "--no-draft", data=few, threads=1)["texts"]
    asked = [{"prompt": request["prompt"], "continuations": CONTINUATIONS} for request in few[:4]]
    likelihoods = measure("complete", path, data=asked)["log_likelihoods"]

    # Loaded last, so that the two models are never in memory together.
    reference = Transformers(path, "float64", batch=REFERENCE_BATCH)
    theirs = reference.complete(requests).texts
    results = {
        "text, shuffled and alone on 1 thread": (alone, expected),
        "tokens, against transformers": ([reference.encode(one["prompt"]) for one in requests], tokens),
        "text, against transformers in float64": (theirs, texts),
    }
    for name, pair in results.items():
        print(f"{name}: the same in {same(*pair)}")
    for request, own, other in zip(requests, texts, theirs, strict=True):
        if own != other:
            print(f"{request} gives {own!r}, and {other!r} in float64")

    error = likelihood_error(reference, asked, likelihoods)
    print(f"largest error of a log-likelihood, against transformers in float64: {error:.1e}")
    raise SystemExit(error > MAX_LIKELIHOOD_ERROR or any(one != other for one, other in results.values()))


if __name__ == "__main__":
    main()
