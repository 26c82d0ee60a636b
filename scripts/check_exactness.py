"""Checks molrecall's text on SmolLM2-135M against transformers in float64, and against itself."""

import random

from measuring import logit_error, measure, same, smollm2_folder, with_transformers


def main() -> None:
    folder, requests = smollm2_folder(), measure("prompts", "full", 500)
    texts = measure("complete", folder, data=requests)["texts"]
    order = random.Random(1).sample(range(len(requests)), 40)
    shuffled, expected = [requests[at] for at in order], [texts[at] for at in order]
    # Without fused multiply-add instructions the work is a hundred times slower.
    short = sorted(range(len(requests)), key=lambda at: len(requests[at]["prompt"]))[:4]
    results = {
        "shuffled, 1 thread": (measure("complete", folder, data=shuffled, threads=1)["texts"], expected),
        "batch 1": (measure("complete", folder, "--batch-tokens", 1, data=shuffled)["texts"], expected),
        "no vector instruction sets": (
            measure("complete", folder, "--baseline", data=[requests[at] for at in short])["texts"],
            [texts[at] for at in short],
        ),
        "transformers, float64": (with_transformers(folder, requests, "float64", 25).texts, texts),
    }
    for name, pair in results.items():
        print(f"{name}: the same text in {same(*pair)}")
    for request, theirs, own in zip(requests, *results["transformers, float64"], strict=True):
        if theirs != own:
            print(f"{request} gives {own!r}, and {theirs!r} in float64")

    print(logit_error(folder, shuffled))
    raise SystemExit(any(one != other for one, other in results.values()))


if __name__ == "__main__":
    main()
