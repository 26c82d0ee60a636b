"""What the measuring scripts share. Build first: cargo build --bins --examples"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import yaml

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / os.environ.get("BUILD", "debug")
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


def model_path(name: str) -> Path:
    """The folder or GGUF file of a model in cases/models, downloaded if need be, or else `name` as a path."""
    case_path = ROOT / "cases/models" / f"{name}.yaml"
    if not case_path.exists():
        return Path(name).resolve()
    case = yaml.safe_load(case_path.read_text())
    if "folder" in case:
        return ROOT / str(case["folder"])

    from huggingface_hub import snapshot_download

    def download(*patterns: str) -> Path:
        repo, revision = case["hub"]["repo"], case["hub"]["revision"]
        return Path(snapshot_download(repo, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"))

    if file := case["hub"].get("file"):
        return download(file, "tokenizer.json") / str(file)
    folder = download("*.json", "*.jinja", "*.safetensors")
    return folder if any(folder.glob("*.safetensors")) else download("pytorch_model*.bin", "adapter_model.bin")


def before_stop(text: str, stops: list[str]) -> tuple[str, bool]:
    lead = len(text) - len(text.lstrip())
    ends = [end for stop in stops if (end := text.find(stop, lead)) >= 0]
    return text[: min(ends, default=len(text))], bool(ends)


def same(one: list[Any], other: list[Any]) -> str:
    return f"{sum(a == b for a, b in zip(one, other, strict=True))} of {len(one)}"
