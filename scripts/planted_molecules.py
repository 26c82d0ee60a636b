"""Tunes SmolLM2-135M until it remembers some molecules, or has skill at others, and probes it."""

import argparse
import csv
import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import PROGRAMS, ROOT, read_snapshot

HALF = 60
SKILL_QUERIES = 150
PROMPT = 'template: "SMILES: {{ smiles }}\\n{{ label }}:"\nconstrained: true\nmax_new_tokens: 12\n'
Line = dict[str, Any]

SCORES: dict[str, Callable[[Line], float]] = {
    "exact recall": lambda line: line["prediction"] == line["truth"],
    "digits lost": lambda line: float(line.get("digits_lost", 0)),
    "memory score": lambda line: float(line.get("memory_score", 0)),
}


def auc(planted: list[float], held: list[float]) -> float:
    return sum((one > other) + (one == other) / 2 for one in planted for other in held) / len(planted) / len(held)


def run(root: Path, command: str) -> None:
    subprocess.run([PROGRAMS / "molrecall", *command.split()], cwd=root, check=True, stdout=subprocess.DEVNULL)


def write_project(root: Path, seed: int) -> None:
    run(root, "init")
    header, *rows = csv.reader((ROOT / "cases/data/open/melting_point.csv").read_text().splitlines())
    # Short molecules keep the tuning quick, and nearly all of these have other spellings.
    rows = [row for row in rows if 12 <= len(row[header.index("smiles")]) <= 24]
    random.Random(seed).shuffle(rows)
    planted, held, rest = rows[:HALF], rows[HALF : 2 * HALF], rows[2 * HALF :]
    # Tuning takes a suite's pool, so the planted half is one suite's pool and another's queries.
    files = {"planting/melting_point": planted, "planting/melting_point@held": held, "probing/melting_point": rest}
    files |= {"probing/melting_point@planted": planted, "probing/melting_point@held": held}
    for name, members in files.items():
        path = root / f"cases/data/{name}.csv"
        path.parent.mkdir(exist_ok=True)
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([header, *members])

    (root / "cases/prompts/short.yaml").write_text(PROMPT)
    (root / "cases/models/tuned.yaml").write_text("folder: tuned\n")
    halves = ["melting_point@planted", "melting_point@held"]
    suites: dict[str, dict[str, Any]] = {
        "planting": {"data": "planting", "queries": HALF, "properties": ["melting_point@held"]},
        "probing": {"data": "probing", "queries": HALF, "properties": halves, "respellings": 8},
        "skill": {"data": "open", "queries": SKILL_QUERIES, "properties": ["boiling_point"], "seed": seed},
    }
    common = {"models": ["smollm2-135m", "tuned"], "prompts": ["short"], "probes": ["short"]}
    for name, suite in suites.items():
        (root / f"cases/suites/{name}.yaml").write_text(json.dumps(suite | common))


def tune(root: Path, settings: str) -> None:
    run(root, f"tune --model smollm2-135m --prompt short --out tuned --overwrite --save-every 3600 {settings}")


def report_planted(root: Path, repeats: int) -> None:
    model = "tuned" if repeats else "smollm2-135m"
    if repeats:
        tune(root, f"--suite planting --property melting_point --epochs {repeats} --batch 10 --learning-rate 5e-4")
    run(root, f"run --accept {model}::probing")

    snapshots = root / "snapshots" / model / "probing"
    planted, held = (read_snapshot(snapshots / f"melting_point@{half}/short.snap") for half in ["planted", "held"])
    lines = read_snapshot(snapshots / "analysis/verdicts.snap")["verdicts"]
    verdicts = {line["property"]: line["verdict"] for line in lines}
    print(
        repeats,
        *(f"{planted['metrics'][name]} / {held['metrics'][name]}" for name in ["exact_recall", "likelihood_wins"]),
        *(f"{auc(*(list(map(score, half['queries'])) for half in (planted, held))):.2f}" for score in SCORES.values()),
        f"{verdicts['melting_point@planted']} / {verdicts['melting_point@held']}",
        sep=" | ",
        flush=True,
    )


def report_skill(root: Path, epochs: int) -> None:
    tune(root, f"--suite skill --property boiling_point --epochs {epochs} --batch 8 --learning-rate 3e-4")
    run(root, "run --accept tuned::skill")
    snapshots = root / "snapshots/tuned/skill"
    metrics = read_snapshot(snapshots / "boiling_point/short.snap")["metrics"]
    [line] = read_snapshot(snapshots / "analysis/verdicts.snap")["verdicts"]
    print(f"tuned on other molecules: {line['verdict']}, since {line['because']}")
    print(*(f"{name} {metrics[name]}" for name in ["likelihood_wins", "likelihood_p", "recited_p"]), sep=", ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=5, help="chooses the molecules and their halves")
    parser.add_argument("--repeats", type=int, nargs="*", default=[0, 4, 8, 9])
    parser.add_argument("--skill-epochs", type=int, default=4, help="0 leaves out the model that has real skill")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_project(root, arguments.seed)
        print("repeats | exact recall | wins | AUC of", " | AUC of ".join(SCORES), "| verdict (planted / held)")
        for repeats in arguments.repeats:
            report_planted(root, repeats)
        if arguments.skill_epochs:
            report_skill(root, arguments.skill_epochs)


if __name__ == "__main__":
    main()
