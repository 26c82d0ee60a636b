"""Makes tests/fixtures/models: small random checkpoints, and what transformers computes from them."""

import json
import shutil
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from gguf_files import write_gguf

OUT = Path(__file__).resolve().parent.parent / "tests/fixtures/models"
VOCABULARY = 270
TOKENS = [(7 * at * at + 31 * at + 5) % VOCABULARY for at in range(21)]
TRAINING_EXAMPLES = [{"tokens": TOKENS[:13], "answer_length": 4}, {"tokens": TOKENS[9:], "answer_length": 2}]
SHARED = {"vocab_size": VOCABULARY, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 24}
SHARED |= {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
OPT = {"ffn_dim": 40, "max_position_embeddings": 64, "activation_function": "gelu", "dropout": 0.0}
LLAMA = {"intermediate_size": 40, "num_key_value_heads": 2, "max_position_embeddings": 1024}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 64}
BARE = {"enable_bias": False, "layer_norm_elementwise_affine": False}
CHECKPOINTS: dict[str, tuple[str, dict[str, Any], str]] = {
    "opt": ("opt", OPT, "f32"),
    "opt-no-bias": ("opt", OPT | BARE, "f16"),
    "opt-sharded": ("opt", OPT | {"activation_function": "relu"}, "f16 sharded"),
    "opt-pickle": ("opt", OPT, "f16 pickle"),
    "opt-pickle-sharded-unprefixed": ("opt", OPT, "f32 pickle sharded unprefixed"),
    "llama": ("llama", LLAMA | {"tie_word_embeddings": True}, "f32"),
    "llama3": ("llama", LLAMA | {"rope_parameters": LLAMA3, "attention_bias": True, "mlp_bias": True}, "bf16"),
    "mistral": ("mistral", LLAMA | {"head_dim": 20, "sliding_window": 32}, "bf16"),
    "qwen2": ("qwen2", LLAMA, "bf16"),
}
GEMMA = LLAMA | {"head_dim": 8, "query_pre_attn_scalar": 13, "final_logit_softcapping": 3.0}
GEMMA3 = {"sliding_window": 9, "num_hidden_layers": 3, "sliding_window_pattern": 3}
UNEVEN = {"layer_types": ["full_attention", "full_attention", "sliding_attention"]}
GEMMA3_4B = {"rope_scaling": {"rope_type": "linear", "factor": 8.0}}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION |= {"image_size": 4, "patch_size": 2, "vision_use_head": False}
LONG_ROPE = {"rope_type": "longrope", "rope_theta": 500.0, "short_factor": [1.1, 2.3], "long_factor": [4.0, 9.0]}
PHI4 = {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 64, "partial_rotary_factor": 0.7}
MORE_CHECKPOINTS: dict[str, tuple[str, dict[str, Any], str]] = {
    "qwen3": ("qwen3", LLAMA | {"head_dim": 8, "tie_word_embeddings": True}, "bf16"),
    "gemma2": ("gemma2", GEMMA | {"attn_logit_softcapping": 2.0, "sliding_window": 9}, "bf16"),
    "gemma3": ("gemma3_text", GEMMA | GEMMA3 | {"num_key_value_heads": 1}, "bf16"),
    "gemma3-uneven": ("gemma3_text", GEMMA | GEMMA3 | UNEVEN, "bf16"),
    "phi3": ("phi3", LLAMA, "bf16"),
    "phi3-longrope": ("phi3", LLAMA | PHI4 | {"tie_word_embeddings": True}, "bf16"),
    "olmo2": ("olmo2", LLAMA, "bf16"),
}
GPT2 = {"n_positions": 64}
NEOX = {"intermediate_size": 40, "max_position_embeddings": 64, "hidden_size": 32}
NEOX_SERIAL = {"use_parallel_residual": False, "rotary_pct": 1.0, "rotary_emb_base": 500, "attention_bias": False}
GPT_CHECKPOINTS: dict[str, tuple[str, dict[str, Any], str]] = {
    "gpt2": ("gpt2", GPT2, "f16"),
    "gpt2-unprefixed": ("gpt2", GPT2 | {"n_inner": 40, "layer_norm_epsilon": 0.01}, "f16 pickle unprefixed"),
    "gpt-neox": ("gpt_neox", NEOX, "f16"),
    "gpt-neox-serial": ("gpt_neox", NEOX | NEOX_SERIAL | {"tie_word_embeddings": True}, "f16"),
}
EXPERTS = {"moe_intermediate_size": 8, "num_experts": 4, "num_experts_per_tok": 2, "norm_topk_prob": True}
GRANITE = {"attention_multiplier": 0.3, "embedding_multiplier": 3.0, "residual_multiplier": 0.4, "logits_scaling": 2.0}
FALLBACK_CHECKPOINTS: dict[str, tuple[str, dict[str, Any]]] = {
    "mixtral": ("mixtral", LLAMA | {"intermediate_size": 8, "num_local_experts": 4}),
    "qwen3-moe": ("qwen3_moe", LLAMA | EXPERTS | {"head_dim": 8}),
    "granite": ("granite", LLAMA | GRANITE | {"tie_word_embeddings": True}),
    "glm4": ("glm4", LLAMA | {"head_dim": 8}),
    "falcon": ("falcon", {}),
    "phi": ("phi", LLAMA | {"partial_rotary_factor": 0.7}),
    "mamba": ("mamba", {}),
}
PATTERNS = {"rank_pattern": {"k_proj": 2}, "alpha_pattern": {"1.mlp.up_proj": 3}, "use_rslora": True}
WHOLE_NAME = "model.language_model.layers.1.self_attn.q_proj"
# Each one's base, and its settings. The base `llama` ties its embedding and its head.
ADAPTERS: dict[str, tuple[str, dict[str, Any]]] = {
    "lora": ("llama", {"target_modules": ["q_proj", "v_proj"]}),
    "lora-patterns": ("qwen3", {"target_modules": "all-linear", "modules_to_save": ["lm_head"], **PATTERNS}),
    "lora-embedding": ("llama", {"target_modules": ["embed_tokens"]}),
    "lora-opt": ("opt-pickle-sharded-unprefixed", {"target_modules": ["fc1"], "bias": "all"}),
    "lora-gemma": ("gemma2", {"target_modules": ["q_proj", "down_proj"]}),
}
T5 = {"vocab_size": VOCABULARY, "d_model": 24, "d_kv": 5, "d_ff": 40, "num_layers": 2, "num_heads": 4}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 9, "decoder_start_token_id": 0}
PROMPTS = [
    "The boiling point of ethanol is",
    "SMILES: CC(=O)OC1=CC=CC=C1C(=O)O\nMolecular Weight:",
    "Question: What is the formula of benzene?\n\nAnswer:",
    "Water freezes at 0 °C and boils at",
]
TRAINED = {
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "EleutherAI/pythia-70m": "a39f36b100fe8a5377810d56c3f4789b9c53ac42",
    "HuggingFaceTB/SmolLM2-135M": "93efa2f097d58c2a74874c7e644dbc9b0cee75a2",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "google/flan-t5-small": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
}


def write_tokenizer() -> None:
    """Bytes and one merge, behind the steps of Galactica's tokenizer that matter to SMILES."""
    specials = ["<s>", "<pad>", "</s>", "[START_SMILES]", "[END_SMILES]", "[START_I_SMILES]", "[END_I_SMILES]"]
    names = [*specials, *sorted(pre_tokenizers.ByteLevel.alphabet()), "CC"]
    tokenizer = Tokenizer(models.BPE({name: at for at, name in enumerate(names)}, [("C", "C")]))
    tokenizer.add_special_tokens([AddedToken(name, normalized=False) for name in specials])
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split("SPL1T-TH1S-Pl3A5E", "removed"),
            pre_tokenizers.Digits(individual_digits=True),
            pre_tokenizers.Split(Regex(r"([!-/])\1*"), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.save(str(OUT / "tokenizer.json"), pretty=False)


def write_weights(model: Any, folder: Path, layout: list[str]) -> None:
    dtype = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[layout[0]]
    prefix = f"{model.base_model_prefix}." if "unprefixed" in layout else ""
    weights = {name.removeprefix(prefix): value.detach().to(dtype) for name, value in model.named_parameters()}
    stem, end = ("pytorch_model", "bin") if "pickle" in layout else ("model", "safetensors")
    files = [f"{stem}-0000{part}-of-00002.{end}" for part in (1, 2)] if "sharded" in layout else [f"{stem}.{end}"]
    places = {name: files[at % len(files)] for at, name in enumerate(weights)}
    for file in files:
        shard = {name: value for name, value in weights.items() if places[name] == file}
        if "pickle" in layout:
            torch.save(shard, folder / file)
        else:
            save_file(shard, folder / file, {"format": "pt"})
    if "sharded" in layout:
        (folder / f"{stem}.{end}.index.json").write_text(json.dumps({"metadata": {}, "weight_map": places}))
    with torch.no_grad():
        for value in model.parameters():
            value.copy_(value.to(dtype))


def loss_of(model: Any, examples: list[dict[str, Any]]) -> Any:
    """The mean cross-entropy of the answers' tokens, in one padded batch."""
    longest = max(len(example["tokens"]) for example in examples)
    tokens, labels = torch.zeros(len(examples), longest).long(), torch.full((len(examples), longest), -100)
    for row, example in enumerate(examples):
        end = len(example["tokens"])
        tokens[row, :end] = torch.tensor(example["tokens"])
        answer = slice(end - example["answer_length"], end)
        labels[row, answer] = tokens[row, answer]
    hidden = model.base_model(tokens[:, :-1]).last_hidden_state
    wanted = labels[:, 1:] >= 0
    return torch.nn.functional.cross_entropy(model.lm_head(hidden[wanted]), labels[:, 1:][wanted])


def training(model: Any) -> dict[str, torch.Tensor]:
    """The first gradients, and the loss before each of five steps."""
    optimiser, losses = torch.optim.AdamW(model.parameters(), lr=0.01), []
    expected: dict[str, torch.Tensor] = {}
    for _ in range(5):
        optimiser.zero_grad()
        losses.append(loss_of(model, TRAINING_EXAMPLES))
        losses[-1].backward()
        expected = expected or {name: value.grad.clone() for name, value in model.named_parameters()}
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
    return expected | {"losses": torch.stack(losses).detach()}


def randomise(model: Any) -> None:
    with torch.no_grad():
        for key, value in model.named_parameters():
            value.normal_(1.0 if key.endswith("norm.weight") else 0.0, 0.3)


def write_checkpoint(name: str, kind: str, settings: dict[str, Any], layout: str) -> None:
    config = transformers.AutoConfig.for_model(kind, **SHARED | settings)
    # Only eager attention applies Gemma 2's cap on the scores.
    attention = "eager" if kind == "gemma2" else None
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention).eval()
    randomise(model)
    config.save_pretrained(OUT / name)
    write_weights(model, OUT / name, layout.split())
    expected = {"logits": model(torch.tensor([TOKENS])).logits[0].detach()}
    if name in ("opt", "llama", "qwen3", "olmo2"):
        expected |= training(model)
    save_file(expected, OUT / name / "expected.safetensors")


def write_fallback_checkpoint(name: str, kind: str, settings: dict[str, Any]) -> None:
    """transformers saves it, since it stores experts in another form than it holds them in."""
    config = transformers.AutoConfig.for_model(kind, **SHARED | settings)
    model: Any = transformers.AutoModelForCausalLM.from_config(config)
    randomise(model)
    model.bfloat16().save_pretrained(OUT / name)
    model = transformers.AutoModelForCausalLM.from_pretrained(OUT / name, dtype=torch.float32)
    save_file({"logits": model(torch.tensor([TOKENS])).logits[0, -1].detach()}, OUT / name / "expected.safetensors")
    tokenizer, texts = Tokenizer.from_file(str(OUT / "tokenizer.json")), []
    for prompt in (tokenizer.encode(text).ids for text in PROMPTS):
        new = model.generate(torch.tensor([prompt]), max_new_tokens=24, do_sample=False)[0, len(prompt) :].tolist()
        texts.append(tokenizer.decode([token for token in new if token != SHARED["eos_token_id"]], False))
    (OUT / name / "texts.json").write_text(json.dumps(texts) + "\n")


def write_gemma3_with_images(name: str) -> None:
    """As Gemma 3 is published from 4B up."""
    text = SHARED | GEMMA | GEMMA3 | GEMMA3_4B
    config = transformers.AutoConfig.for_model("gemma3", text_config=text, vision_config=VISION, mm_tokens_per_image=4)
    model = transformers.AutoModelForCausalLM.from_config(config)
    randomise(model)
    model.bfloat16().save_pretrained(OUT / name)
    model = transformers.AutoModelForCausalLM.from_pretrained(OUT / name, dtype=torch.float32)
    save_file({"logits": model(torch.tensor([TOKENS])).logits[0].detach()}, OUT / name / "expected.safetensors")


def write_adapter(name: str, base: str, settings: dict[str, Any]) -> None:
    loader = transformers.AutoModelForCausalLM
    model = loader.from_pretrained(OUT / base, dtype=torch.float32, attn_implementation="eager")
    model = peft.get_peft_model(model, peft.LoraConfig(r=3, lora_alpha=5, **settings)).eval()
    with torch.no_grad():
        for value in model.parameters():
            if value.requires_grad:
                value.normal_(0.0, 0.2)
    model.save_pretrained(OUT / name)
    (OUT / name / "README.md").unlink()
    config = json.loads((OUT / name / "adapter_config.json").read_text()) | {"base_model_name_or_path": base}
    config["target_modules"].sort()
    (OUT / name / "adapter_config.json").write_text(json.dumps(config, indent=1) + "\n")
    save_file({"logits": model(torch.tensor([TOKENS])).logits[0, -1].detach()}, OUT / name / "expected.safetensors")


def write_gguf_of(name: str) -> None:
    beside = Path(shutil.copy(OUT / "tokenizer.json", OUT / name))
    write_gguf(OUT / name, OUT / f"{name}.gguf", "float32", name.split("-")[0])
    beside.unlink()


def write_t5(name: str, settings: dict[str, Any], has_own_head: bool) -> None:
    model: Any = transformers.T5ForConditionalGeneration(transformers.T5Config(**T5, **settings)).eval()
    if has_own_head:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    randomise(model)
    model.config.save_pretrained(OUT / name)
    write_weights(model, OUT / name, ["f16"])
    inputs = {"input_ids": torch.tensor([TOKENS]), "decoder_input_ids": torch.tensor([[0, *TOKENS[:12]]])}
    save_file({"logits": model(**inputs).logits[0, -1].detach()}, OUT / name / "expected.safetensors")


def greedy_texts(repo: str, revision: str) -> list[str]:
    is_t5 = "t5" in repo
    loader = transformers.AutoModelForSeq2SeqLM if is_t5 else transformers.AutoModelForCausalLM
    model: Any = loader.from_pretrained(repo, revision=revision, dtype=torch.float32)
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(repo, revision=revision)
    texts = []
    for prompt in PROMPTS:
        inputs = tokenizer(prompt, return_tensors="pt")
        if tokenizer.chat_template:
            chat = [{"role": "user", "content": prompt}]
            inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=24, do_sample=False)[0].tolist()
        new = tokens[1 if is_t5 else inputs["input_ids"].shape[1] :]
        texts.append(tokenizer.decode([token for token in new if token != tokenizer.eos_token_id]))
    return texts


def main() -> None:
    torch.manual_seed(1)
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    write_tokenizer()
    for name, details in CHECKPOINTS.items():
        write_checkpoint(name, *details)
    write_t5("t5", {}, False)
    write_t5(
        "t5-gated", {"feed_forward_proj": "gated-gelu", "num_decoder_layers": 3, "tie_word_embeddings": False}, True
    )
    for name, details in MORE_CHECKPOINTS.items():
        write_checkpoint(name, *details)
    for name, (base, settings) in ADAPTERS.items():
        write_adapter(name, base, settings)
    write_gemma3_with_images("gemma3-images")
    write_adapter("lora-images", "gemma3-images", {"target_modules": ["q_proj"], "alpha_pattern": {WHOLE_NAME: 9}})
    write_adapter("lora-phi3", "phi3", {"target_modules": ["qkv_proj", "gate_up_proj"]})
    for name, details in GPT_CHECKPOINTS.items():
        write_checkpoint(name, *details)
    write_adapter("lora-gpt2", "gpt2", {"target_modules": ["c_attn", "c_proj"], "fan_in_fan_out": True})
    for name, (kind, settings) in FALLBACK_CHECKPOINTS.items():
        write_fallback_checkpoint(name, kind, settings)
    write_checkpoint("gemma3-plain", "gemma3_text", GEMMA | GEMMA3 | GEMMA3_4B | {"query_pre_attn_scalar": 8}, "bf16")
    for name in ["llama", "qwen2", "qwen3", "gemma3-plain", "phi3", "phi3-longrope"]:
        write_gguf_of(name)
    trained = {repo: {"revision": at, "texts": greedy_texts(repo, at)} for repo, at in TRAINED.items()}
    inputs = {"tokens": TOKENS, "training_examples": TRAINING_EXAMPLES, "prompts": PROMPTS, "trained": trained}
    (OUT / "reference.json").write_text(json.dumps(inputs, indent=1) + "\n")


if __name__ == "__main__":
    main()
