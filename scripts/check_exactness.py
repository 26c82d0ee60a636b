"""Checks molrecall's text and likelihoods on SmolLM2-135M against transformers in float64, and against itself."""

import random
from pathlib import Path

from measuring import Request, logit_error, measure, same, smollm2_folder, with_transformers

CONTINUATIONS = [" 123.5", " 127.2", " -7", " 4.85e-8"]


def likelihood_error(folder: Path, requests: list[Request]) -> float:
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float64)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    asked = [{"prompt": request["prompt"], "continuations": CONTINUATIONS} for request in requests]
    errors = []
    for request, ours in zip(requests, measure("complete", folder, data=asked)["log_likelihoods"], strict=True):
        prompt_length = len(tokenizer.encode(request["prompt"]))
        for continuation, own in zip(CONTINUATIONS, ours, strict=True):
            tokens = torch.tensor(tokenizer.encode(request["prompt"] + continuation))
            with torch.no_grad():
                rows = model(tokens[None]).logits[0, prompt_length - 1 : -1].log_softmax(-1)
            errors.append(abs(own - float(rows.gather(1, tokens[prompt_length:, None]).sum())))
    return float(max(errors))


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
    error = likelihood_error(folder, shuffled[:10])
    print(f"largest error of a log-likelihood, against transformers in float64: {error:.1e}")
    raise SystemExit(error > 1e-3 or any(one != other for one, other in results.values()))


if __name__ == "__main__":
    main()
