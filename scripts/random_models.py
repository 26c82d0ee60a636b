"""Models with random weights in the shapes of real ones, to be timed where the real weights are not at hand."""

import argparse
import shutil
from pathlib import Path
from typing import Any

import torch
import transformers

from measuring import model_path

GALACTICA = {"model_type": "opt", "num_attention_heads": 32, "vocab_size": 50000, "activation_function": "gelu"}
SMOLLM2_135M = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "num_attention_heads": 9}
SMOLLM2_135M |= {"vocab_size": 49152, "num_key_value_heads": 3, "head_dim": 64, "tie_word_embeddings": True}
SHAPES: dict[str, dict[str, Any]] = {
    "opt-1.3b": GALACTICA | {"hidden_size": 2048, "ffn_dim": 8192, "num_hidden_layers": 24},
    "opt-6.7b": GALACTICA | {"hidden_size": 4096, "ffn_dim": 16384, "num_hidden_layers": 32},
    "qwen3": SMOLLM2_135M,
    "gemma2": SMOLLM2_135M,
    "gemma3_text": SMOLLM2_135M | {"num_key_value_heads": 1},
    "phi3": SMOLLM2_135M,
    "olmo2": SMOLLM2_135M,
    "granite": SMOLLM2_135M,
}


def write_shape(name: str, folder: Path) -> None:
    """With SmolLM2's tokenizer. Galactica's shapes are in f16, and the others in bf16."""
    torch.manual_seed(1)
    settings = {"model_type": name, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0} | SHAPES[name]
    config = transformers.AutoConfig.for_model(**settings)
    dtype = torch.float16 if config.model_type == "opt" else torch.bfloat16
    transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).save_pretrained(folder)
    shutil.copy(model_path("smollm2-135m") / "tokenizer.json", folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    write_shape(arguments.shape, arguments.folder)


if __name__ == "__main__":
    main()
