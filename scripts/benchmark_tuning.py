"""Times training steps on SmolLM2-135M in molrecall and PyTorch, on the same batches, in one run."""

import csv
import time

import torch
import transformers

from measuring import ROOT, measure, model_path
from reference_models import loss_of

STEPS, BATCH = 6, 8


def main() -> None:
    folder = model_path("smollm2-135m")
    tokenizer, examples = transformers.AutoTokenizer.from_pretrained(folder), []
    for row in list(csv.DictReader((ROOT / "cases/data/open/boiling_point.csv").read_text().splitlines()))[::10]:
        prompt = f"Here is a SMILES string for a given molecule:\n\n[START_SMILES]{row['smiles']}[END_SMILES]\n\n"
        prompt += "Question: What is the Boiling Point?\n\nAnswer:"
        answer = [*tokenizer.encode(f" {row['value']} °C"), tokenizer.eos_token_id]
        examples.append({"tokens": tokenizer.encode(prompt) + answer, "answer_length": len(answer)})
    batches = [examples[step * BATCH :][:BATCH] for step in range(STEPS)]
    results = {"molrecall": measure("train", folder, data=batches), "PyTorch": []}

    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    for batch in batches:
        started = time.perf_counter()
        optimiser.zero_grad()
        loss = loss_of(model, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        results["PyTorch"].append({"loss": loss.item(), "seconds": time.perf_counter() - started})

    # The first step pays for allocation.
    tokens = sum(len(example["tokens"]) for batch in batches[1:] for example in batch)
    for name, steps in results.items():
        rate = tokens / sum(step["seconds"] for step in steps[1:])
        print(f"{name}: {rate:.0f} tokens a second; losses", *(f"{step['loss']:.4f}" for step in steps))


if __name__ == "__main__":
    main()
