"""What the measuring scripts share. Build first: cargo build --bins --examples"""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

import yaml

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / os.environ.get("BUILD", "debug")
SMOLLM2 = ("HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2")
SMOLLM2_INSTRUCT = ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")
Request = dict[str, Any]


class Timed(NamedTuple):
    seconds: float
    texts: list[str]


def measure(*arguments: object, data: Any = None, threads: int | None = None) -> Any:
    """Runs examples/measure."""
    command = [str(PROGRAMS / "examples/measure"), *map(str, arguments)]
    environment = os.environ | ({"RAYON_NUM_THREADS": str(threads)} if threads else {})
    done = subprocess.run(
        command, input=json.dumps(data), stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT, env=environment
    )
    return json.loads(done.stdout)


def read_snapshot(path: Path) -> Any:
    """The document under insta's header."""
    return list(yaml.safe_load_all(path.read_text()))[-1]


def smollm2_folder(model: tuple[str, str] = SMOLLM2) -> Path:
    from huggingface_hub import hf_hub_download

    repo, revision = model
    names = ["tokenizer.json", "tokenizer_config.json", "config.json", "model.safetensors"]
    return [Path(hf_hub_download(repo, name, revision=revision)) for name in names][0].parent


def before_stop(text: str, stops: list[str]) -> tuple[str, bool]:
    lead = len(text) - len(text.lstrip())
    ends = [end for stop in stops if (end := text.find(stop, lead)) >= 0]
    return text[: min(ends, default=len(text))], bool(ends)


def with_transformers(folder: Path, requests: list[Request], dtype: str, batch: int) -> Timed:
    """Greedy decoding in batches sorted by length, each row stopping as molrecall's does."""
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=getattr(torch, dtype))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token

    def complete(chosen: list[Request]) -> list[str]:
        inputs = tokenizer([one["prompt"] for one in chosen], padding=True, return_tensors="pt")

        def texts(tokens: Any) -> list[tuple[str, bool]]:
            new = tokens[:, inputs["input_ids"].shape[1] :]
            decoded = (tokenizer.decode(row[: one["max_new_tokens"]]) for row, one in zip(new, chosen, strict=True))
            ended = (text.split(tokenizer.eos_token)[0] for text in decoded)
            return [before_stop(text, one["stop"]) for text, one in zip(ended, chosen, strict=True)]

        def has_stopped(tokens: Any, scores: Any) -> Any:
            return torch.tensor([stopped for _, stopped in texts(tokens)])

        limit = max(one["max_new_tokens"] for one in chosen)
        tokens = model.generate(
            **inputs, max_new_tokens=limit, do_sample=False, stopping_criteria=[has_stopped], pad_token_id=0
        )
        return [text for text, _ in texts(tokens)]

    started = time.perf_counter()
    found: dict[int, str] = {}
    order = sorted(range(len(requests)), key=lambda at: len(tokenizer.encode(requests[at]["prompt"])))
    for first in range(0, len(order), batch):
        places = order[first : first + batch]
        found |= dict(zip(places, complete([requests[at] for at in places]), strict=True))
    return Timed(time.perf_counter() - started, [found[at] for at in range(len(requests))])


def logit_error(folder: Path, requests: list[Request]) -> str:
    """Of the f32 kernels against f64, in the terms of the bound under which f64 settles a choice."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    pairs = measure("logits", folder, data=[tokenizer.encode(one["prompt"]).ids for one in requests])
    errors = [max(abs(a - b) for a, b in zip(pair["f32"], pair["f64"], strict=True)) for pair in pairs]
    share = max(error / max(map(abs, pair["f64"])) for error, pair in zip(errors, pairs, strict=True))
    return f"largest error of a logit in {len(pairs)} prompts: {max(errors):.1e}, or {share:.1e} of the largest logit"


def same(one: list[str], other: list[str]) -> str:
    return f"{sum(a == b for a, b in zip(one, other, strict=True))} of {len(one)}"
