"""Runs molrecall against a real llama.cpp server, and holds its answers against the local engine's."""

import csv
import os
import subprocess
import tempfile
from pathlib import Path

import llama_server
from measuring import PROGRAMS, same, smollm2_folder

KEY = "a-key-for-this-check"
SUITE = """data: open
queries: 20
seed: 1
models: [served, served-chat]
properties: [boiling_point]
prompts: [few_shot]
probes: []
"""


def main() -> None:
    server = llama_server.serve(smollm2_folder(), "float32", 4, "--api-key", KEY, "--chat-template", "chatml")
    with server as address, tempfile.TemporaryDirectory() as folder:

        def run(arguments: str, status: int = 0, key: str = KEY) -> str:
            command, environment = [str(PROGRAMS / "molrecall"), *arguments.split()], os.environ | {"SERVER_KEY": key}
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == status and key not in done.stdout + done.stderr, done
            return done.stdout

        run("init")
        Path(folder, "cases/suites/endpoint.yaml").write_text(SUITE)
        for name, api in [("served", "completions"), ("served-chat", "chat")]:
            endpoint = f'{{ url: "{address}/v1", model: smollm2, api: {api}, key_env: SERVER_KEY }}'
            Path(folder, f"cases/models/{name}.yaml").write_text(f"endpoint: {endpoint}\ngate: significant\n")
        assert "401" in run("run served::", status=2, key="a-wrong-key")
        run("run --accept served")
        run("run served::")

        rows = csv.DictReader(run("export").splitlines(keepends=True))
        asked = [row for row in rows if (row["property"], row["prompt"]) == ("boiling_point", "few_shot")]
        local, served, chat = (
            [row["answer"] for row in asked if row["model"] == name]
            for name in ["smollm2-135m", "served", "served-chat"]
        )
        print(f"llama.cpp gave the local engine's text in {same(local, served)} answers")
        assert sum(a == b for a, b in zip(local, served, strict=True)) >= 16
        assert len(chat) == 20 and any(chat)


if __name__ == "__main__":
    main()
