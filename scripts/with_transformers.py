"""Greedy text and likelihoods from transformers, as a careful user would get them."""

import importlib.util
import runpy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from measuring import Request, Timed, before_stop

GALACTICA_MARKER = "SPL1T-TH1S-Pl3A5E"


def galai_splitting() -> Callable[[str], str]:
    """galai's own function. Importing the package would need an old transformers."""
    package = importlib.util.find_spec("galai")
    if package is None or package.origin is None:
        raise SystemExit("this model needs galai's splitting of SMILES: pip install --no-deps galai==1.1.6")
    split: Callable[[str], str] = runpy.run_path(str(Path(package.origin).with_name("utils.py")))[
        "escape_custom_split_sequence"
    ]
    return split


class InFloat64(torch.nn.Module):  # type: ignore[misc]
    def forward(self, stored: Any) -> Any:
        return stored.double()


def compute_in_float64(model: Any) -> None:
    """Each weight is widened only while it is used. Those of Galactica 1.3B then take 2.6 GB in place of 10.5."""
    for weight in model.parameters():
        for dtype in (torch.float16, torch.bfloat16):
            if weight.dtype == torch.float32 and torch.equal(weight.to(dtype).float(), weight):
                weight.data = weight.data.to(dtype)
    for module in list(model.modules()):
        for name, _ in list(module.named_parameters(recurse=False)):
            torch.nn.utils.parametrize.register_parametrization(module, name, InFloat64(), unsafe=True)


class Transformers:
    def __init__(self, path: Path, dtype: str, batch: int) -> None:
        """With the dtype "auto", the model has the precision that transformers gives it by default."""
        folder, options = (path.parent, {"gguf_file": path.name}) if path.is_file() else (path, {})
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **options)
        self.is_t5 = (folder / "config.json").exists() and '"t5"' in (folder / "config.json").read_text()
        loader = transformers.AutoModelForSeq2SeqLM if self.is_t5 else transformers.AutoModelForCausalLM
        self.model: Any = loader.from_pretrained(folder, dtype="float32" if dtype == "float64" else dtype, **options)
        if dtype == "float64":
            compute_in_float64(self.model)
            if self.model.config.model_type == "gemma2":
                # Only eager attention applies Gemma 2's cap on the scores.
                self.model.set_attn_implementation("eager")
        self.batch = batch
        has_marker = GALACTICA_MARKER in self.tokenizer.backend_tokenizer.to_str()
        self.split: Callable[[str], str] = galai_splitting() if has_marker else str
        named = self.model.generation_config.eos_token_id
        ends = {*(named if isinstance(named, list) else [named]), self.tokenizer.eos_token_id}
        self.end_tokens = sorted(ends - {None})

    def encode(self, prompt: str, answer: str = "") -> list[int]:
        is_chat = bool(self.tokenizer.chat_template)
        if is_chat:
            chat = [{"role": "user", "content": prompt}]
            prompt = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        return list(self.tokenizer.encode(self.split(prompt + answer), add_special_tokens=not is_chat))

    def decode(self, prompt: list[int], new: list[int]) -> str:
        """After the end of its prompt, so that a leading space is kept."""
        context = [] if self.is_t5 else prompt[-4:]
        length = next((at for at, token in enumerate(new) if token in self.end_tokens), len(new))
        before, whole = (
            self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
            for tokens in (context, context + new[:length])
        )
        return str(whole.removeprefix(before))

    def timed(self, requests: list[Request]) -> Timed:
        """Texts, or else likelihoods, of which only the time is kept."""
        if "continuations" not in requests[0]:
            return self.complete(requests)
        started = time.perf_counter()
        for one in requests:
            self.log_likelihoods(one["prompt"], one["continuations"])
        return Timed(time.perf_counter() - started, [])

    def complete(self, requests: list[Request]) -> Timed:
        """In batches sorted by length, each row stopping as molrecall's does."""
        started = time.perf_counter()
        prompts = [self.encode(one["prompt"]) for one in requests]
        order = sorted(range(len(requests)), key=lambda at: len(prompts[at]))
        found: dict[int, str] = {}
        for first in range(0, len(order), self.batch):
            places = order[first : first + self.batch]
            texts = self.complete_batch([requests[at] for at in places], [prompts[at] for at in places])
            found |= dict(zip(places, texts, strict=True))
        return Timed(time.perf_counter() - started, [found[at] for at in range(len(requests))])

    def complete_batch(self, requests: list[Request], prompts: list[list[int]]) -> list[str]:
        def padded(rows: list[list[int]]) -> Any:
            side = "right" if self.is_t5 else "left"
            return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), True, padding_side=side)

        def texts(tokens: Any) -> list[tuple[str, bool]]:
            rows = tokens[:, 1 if self.is_t5 else max(map(len, prompts)) :].tolist()
            return [
                before_stop(self.decode(prompt, row[: one["max_new_tokens"]]), one["stop"])
                for one, prompt, row in zip(requests, prompts, rows, strict=True)
            ]

        def has_stopped(tokens: Any, scores: Any) -> Any:
            return torch.tensor([stopped for _, stopped in texts(tokens)])

        tokens = self.model.generate(
            input_ids=padded(prompts),
            attention_mask=padded([[1] * len(prompt) for prompt in prompts]),
            max_new_tokens=max(one["max_new_tokens"] for one in requests),
            do_sample=False,
            repetition_penalty=1.0,
            stopping_criteria=[has_stopped] if any(one["stop"] for one in requests) else [],
            eos_token_id=self.end_tokens,
            pad_token_id=self.end_tokens[0],
        )
        return [text for text, _ in texts(tokens)]

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def log_likelihoods(self, prompt: str, continuations: list[str]) -> list[float]:
        """The prompt is read once, and the continuations as one batch."""
        context = self.encode(prompt)
        if self.is_t5:
            answers = [self.tokenizer.encode(one, add_special_tokens=False) for one in continuations]
        else:
            sequences = [self.encode(prompt, one) for one in continuations]
            while any(tokens[: len(context)] != context for tokens in sequences):
                context.pop()
            answers = [tokens[len(context) :] for tokens in sequences]
        targets = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, answers)), True)

        if self.is_t5:
            logits = self.model(torch.tensor([context] * len(answers)), labels=targets).logits
        else:
            cache = self.model(torch.tensor([context[:-1]]), logits_to_keep=1).cache
            cache.batch_repeat_interleave(len(answers))
            inputs = torch.cat([torch.full((len(answers), 1), context[-1]), targets[:, :-1]], 1)
            logits = self.model(inputs, cache=cache).logits
        chosen = logits.double().log_softmax(-1).gather(2, targets[..., None])
        return [float(row[: len(answer)].sum()) for row, answer in zip(chosen, answers, strict=True)]
