"""Measures the gate's false alarms and its power, through `molrecall run` in a project of `init --endpoint`."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import threading
from collections import Counter
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from measuring import PROGRAMS, read_snapshot


@dataclass(frozen=True)
class Behaviour:
    """Errors are in standard deviations of the truths."""

    fixed_error: float
    noise: float
    growth: float = 1.0
    unanswered: float = 0.0
    wild: float = 0.0
    # Which model of this kind it is.
    seed: int = 0


@dataclass(frozen=True)
class Question:
    molecule: str
    truth: float | str
    others: list[Any]
    spread: float


GRID = [
    Behaviour(0.0, 0.3),
    Behaviour(0.3, 0.15),
    Behaviour(0.5, 0.3),
    Behaviour(0.0, 1.0),
    Behaviour(0.3, 0.3, unanswered=0.05, wild=0.02),
]


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    behaviour = GRID[0]
    questions: dict[str, Question] = {}

    def answer(self, question: Question) -> str:
        behaviour = self.behaviour
        if random.random() < behaviour.unanswered:
            return "I cannot say."
        fixed = random.Random(f"{behaviour.seed} {question.molecule}").gauss(0, behaviour.fixed_error)
        error = (fixed + random.gauss(0, behaviour.noise)) * behaviour.growth
        if random.random() < behaviour.wild:
            error += random.choice([-10, 10])
        if isinstance(question.truth, str):
            return f"Final answer: {question.truth if abs(error) < 0.5 else random.choice(question.others)}"
        return f"Final answer: {question.truth + error * question.spread:.4f}"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        question = self.questions.get(request["messages"][-1]["content"])
        message = {"content": self.answer(question) if question else "Final answer: 1"}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


class Project:
    def __init__(self, program: Path, root: Path) -> None:
        self.program = program
        self.root = root

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        result = subprocess.run([self.program, *arguments], cwd=self.root, capture_output=True, text=True)
        assert result.returncode < 2, result.stdout + result.stderr
        return result

    def questions(self, suite: str) -> dict[str, Question]:
        """By prompt. The truths come from the snapshots of a first run."""
        self.run("run", "--accept", f"mock::{suite}::")
        questions = {}
        by_test: dict[str, dict[str, Question]] = {}
        for line in map(json.loads, self.run("prompts", f"mock::{suite}::").stdout.splitlines()):
            if line["test"] not in by_test:
                by_test[line["test"]] = self.questions_of(line["test"])
            questions[line["prompt"]] = by_test[line["test"]][line["smiles"]]
        return questions

    def questions_of(self, test: str) -> dict[str, Question]:
        queries = read_snapshot(self.root / "snapshots" / f"{test.replace('::', '/')}.snap")["queries"]
        truths = [query["truth"] for query in queries]
        spread = 0 if isinstance(truths[0], str) else statistics.stdev(truths)
        by_smiles = {}
        for query in queries:
            for form in filter(None, [query, query.get("respelled"), query.get("twin")]):
                molecule = f"{test.split('::')[2]} {query['smiles']}"
                by_smiles[form["smiles"]] = Question(molecule, form.get("truth", query["truth"]), truths, spread)
        return by_smiles

    def fails(self, suite: str, behaviour: Behaviour) -> bool:
        Model.behaviour = behaviour
        status = self.run("run", f"mock::{suite}::").returncode
        assert self.run("diff", "snapshots").returncode == status, "the gate and `diff` disagree"
        return status == 1

    def accept(self) -> None:
        for pending in self.root.glob("snapshots/**/*.snap.new"):
            pending.rename(pending.with_suffix(""))


def measure(project: Project, suite: str, behaviour: Behaviour, runs: int, with_power: bool) -> Counter[str]:
    failures: Counter[str] = Counter()
    for index in range(runs):
        # Each model is rerun five times, against the run before.
        same = replace(behaviour, seed=index // 5)
        if index % 5 == 0:
            Model.behaviour = same
            project.run("run", "--accept", f"mock::{suite}::")
        changes = {
            "errors times 1.25": replace(same, growth=1.25),
            "5% more unanswered": replace(same, unanswered=same.unanswered + 0.05),
            "5% more wild": replace(same, wild=same.wild + 0.05),
        }
        for name, changed in (changes if with_power else {}).items():
            failures[name] += project.fails(suite, changed)
        failures["unchanged"] += project.fails(suite, same)
        project.accept()
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=PROGRAMS / "molrecall")
    parser.add_argument("--suite", choices=["screen", "quick"], default="screen")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--power", action="store_true", help="also run models that got worse")
    arguments = parser.parse_args()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        project = Project(arguments.program.resolve(), Path(folder))
        project.run("init", "--endpoint", f"http://127.0.0.1:{server.server_port}/v1", "--model", "mock")
        quick = project.root / "cases/suites/quick.yaml"
        quick.write_text(quick.read_text().replace("models: [", "models: [mock, "))
        Model.questions = project.questions(arguments.suite)
        for behaviour in GRID:
            failures = measure(project, arguments.suite, behaviour, arguments.runs, arguments.power)
            print(behaviour, f"failures in {arguments.runs} runs:", dict(failures), flush=True)


if __name__ == "__main__":
    main()
