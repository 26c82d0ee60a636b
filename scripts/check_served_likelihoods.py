"""Holds a real server's likelihoods against the local engine's, on the questions of a test."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from measuring import PROGRAMS, read_snapshot


def run(root: Path, *arguments: str, lines: str = "") -> list[str]:
    command = [str(PROGRAMS / "molrecall"), *arguments]
    done = subprocess.run(command, cwd=root, input=lines, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


def likelihoods(root: Path, model: str, lines: list[str]) -> list[float]:
    replies = map(json.loads, run(root, "complete", "--model", model, lines="\n".join(lines)))
    return [number for reply in replies for number in reply["log_likelihoods"]]


def results(root: Path, model: str, suite: str) -> tuple[Any, Any]:
    folder = root / "snapshots" / model / suite
    [verdict] = read_snapshot(folder / "analysis/verdicts.snap")["verdicts"]
    return read_snapshot(folder / verdict["property"] / f"{verdict['prompt']}.snap")["metrics"], verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the server's address, which ends in /v1")
    parser.add_argument("folder", type=Path, help="the model that it serves")
    parser.add_argument("--model", default="served", help="its name on the server")
    parser.add_argument("--cases", type=Path, help="a project's cases, in place of the bundled ones")
    parser.add_argument("--data", default="open")
    parser.add_argument("--property", default="boiling_point")
    parser.add_argument("--prompt", default="zero_shot")
    parser.add_argument("--queries", type=int, default=12)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        run(root, "init")
        if arguments.cases:
            shutil.copytree(arguments.cases, root / "cases", dirs_exist_ok=True)
        endpoint = {"url": arguments.url, "model": arguments.model, "revision": scratch, "concurrency": 1}
        cases = {
            "models/local": {"folder": str(arguments.folder.resolve())},
            "models/served": {"endpoint": endpoint, "likelihoods": True},
            "suites/check": {
                "data": arguments.data,
                "queries": arguments.queries,
                "models": ["local", "served"],
                "properties": [arguments.property],
                "prompts": [arguments.prompt],
                "probes": [arguments.prompt],
            },
        }
        for name, case in cases.items():
            (root / f"cases/{name}.yaml").write_text(json.dumps(case))
        run(root, "run", "--accept", "::check::")

        lines = [line for line in run(root, "prompts", "local::check::") if "continuations" in line]
        pairs = zip(likelihoods(root, "local", lines), likelihoods(root, "served", lines), strict=True)
        gaps = [abs(local - served) for local, served in pairs]
        print(f"{len(gaps)} log-likelihoods differ by {statistics.median(gaps):.2g}, and at most {max(gaps):.2g}")
        for model in ["local", "served"]:
            metrics, verdict = results(root, model, "check")
            print(model, metrics["likelihood_wins"], metrics["likelihood_p"], verdict["verdict"], sep=", ")
        assert max(gaps) < 0.1


if __name__ == "__main__":
    main()
