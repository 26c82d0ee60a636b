"""Runs molrecall against a real llama.cpp server, and holds its answers against the local engine's."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import llama_server
from gguf_files import write_gguf
from measuring import PROGRAMS, model_path, read_snapshot, same

KEY = "a-key-for-this-check"
SNAPSHOTS = Path(__file__).parent.parent / "snapshots"
SUITE = """data: open
queries: 20
seed: 1
models: [served]
properties: [molecular_weight]
prompts: [few_shot]
probes: []
"""
# These would change most answers, if molrecall did not turn them off.
PENALTIES = [
    "--repeat-penalty",
    "1.5",
    "--presence-penalty",
    "1.5",
    "--frequency-penalty",
    "1",
    "--dry-multiplier",
    "1",
]


def run(folder: Path, arguments: str, status: int = 0, key: str = KEY) -> str:
    command, environment = [str(PROGRAMS / "molrecall"), *arguments.split()], os.environ | {"SERVER_KEY": key}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert done.returncode == status and key not in output, done
    return output


def answers(suite_folder: Path) -> list[str]:
    return [query["answer"] for query in read_snapshot(suite_folder / "molecular_weight/few_shot.snap")["queries"]]


def check(local_name: str, api: str) -> None:
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        folder = Path(scratch)
        write_gguf(model_path(local_name), folder / "model.gguf", "float32")
        address = stack.enter_context(llama_server.serve(folder / "model.gguf", 4, "--api-key", KEY, *PENALTIES))
        run(folder, "init")
        (folder / "cases/suites/endpoint.yaml").write_text(SUITE)
        endpoint = f'{{ url: "{address}/v1", model: smollm2, api: {api}, key_env: SERVER_KEY }}'
        case = f"endpoint: {endpoint}\ngate: significant\n"
        (folder / "cases/models/served.yaml").write_text(case)
        assert "401" in run(folder, "run served::", status=2, key="a-wrong-key")
        assert "completion tokens" in run(folder, "run --accept served::")
        run(folder, "run served::")

        local, served = answers(SNAPSHOTS / local_name / "quick"), answers(folder / "snapshots/served/endpoint")
        print(f"with `api: {api}`, llama.cpp gave the local engine's text in {same(local, served)} answers")
        assert sum(a == b for a, b in zip(local, served, strict=True)) >= 16

        if api == "chat":
            (folder / "cases/models/served.yaml").write_text(case + "max_new_tokens: 4\n")
            assert "Raise `max_new_tokens`" in run(folder, "run served::", status=2)


def main() -> None:
    check("smollm2-135m", "completions")
    check("smollm2-135m-instruct", "chat")


if __name__ == "__main__":
    main()
