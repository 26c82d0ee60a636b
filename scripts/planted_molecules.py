"""Plants half of a set of melting points in SmolLM2-135M, and measures whether the probes find them."""

import argparse
import csv
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from measuring import PROGRAMS, ROOT

HALF = 40
PROMPT = 'template: "SMILES: {{ smiles }}\\nMelting Point:"\nconstrained: true\nmax_new_tokens: 12\n'
SUITE = "data: {}\nqueries: {}\nmodels: [smollm2-135m, tuned]\nproperties: [{}]\nprompts: [short]\n"
PROBES = "probes: [short]\nrespellings: 8\n"
Line = dict[str, Any]


def error(prediction: Any, line: Line) -> float:
    return 1e9 if prediction is None else abs(float(prediction) - float(line["truth"]))


def gap(line: Line) -> float:
    """Zero for a molecule that has no other spelling."""
    return error(line.get("respelled", line)["prediction"], line) - error(line["prediction"], line)


SCORES: dict[str, Callable[[Line], float]] = {
    "exact recall": lambda line: error(line["prediction"], line) < 0.05,
    "respelling gap": gap,
    "digits lost": lambda line: float(line.get("digits_lost", 0)),
}


def auc(planted: list[float], held: list[float]) -> float:
    return sum((one > other) + (one == other) / 2 for one in planted for other in held) / len(planted) / len(held)


def write_project(root: Path, seed: int) -> None:
    header, *rows = csv.reader((ROOT / "cases/data/open/melting_point.csv").read_text().splitlines())
    # Short molecules keep the tuning quick, and nearly all of these have other spellings.
    rows = [row for row in rows if 12 <= len(row[1]) <= 24]
    random.Random(seed).shuffle(rows)
    planted, held, rest = rows[:HALF], rows[HALF : 2 * HALF], rows[2 * HALF :]
    # Tuning takes a suite's pool, so the planted half is one suite's pool and another's queries.
    files = {"planting/melting_point": planted, "planting/melting_point@held": held, "probing/melting_point": rest}
    files |= {"probing/melting_point@planted": planted, "probing/melting_point@held": held}
    for name, members in files.items():
        path = root / f"cases/data/{name}.csv"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(",".join(row) + "\n" for row in [header, *members]))
    (root / "cases/prompts/short.yaml").write_text(PROMPT)
    (root / "cases/models/tuned.yaml").write_text("folder: tuned\n")
    for suite, tasks in [("planting", "melting_point@held"), ("probing", "melting_point@planted, melting_point@held")]:
        (root / f"cases/suites/{suite}.yaml").write_text(SUITE.format(suite, HALF, tasks) + PROBES)


def table_row(snapshots: Path) -> list[str]:
    def read(name: str) -> Any:
        return list(yaml.safe_load_all((snapshots / f"{name}.snap").read_text()))[-1]

    planted, held = (read(f"melting_point@{half}/short") for half in ["planted", "held"])
    verdicts = {line["property"]: line["verdict"] for line in read("analysis/verdicts")["verdicts"]}
    return [
        *(f"{planted['metrics'][name]} / {held['metrics'][name]}" for name in ["exact_recall", "digits_lost"]),
        *(f"{auc(*(list(map(score, half['queries'])) for half in (planted, held))):.2f}" for score in SCORES.values()),
        f"{verdicts['melting_point@planted']} / {verdicts['melting_point@held']}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3, help="chooses the molecules and their halves")
    parser.add_argument("--repeats", type=int, nargs="+", default=[0, 4, 8, 16, 32])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:

        def run(command: str) -> None:
            subprocess.run(
                [PROGRAMS / "molrecall", *command.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        run("init")
        write_project(Path(folder), arguments.seed)
        print("repeats | exact recall | digits lost | AUC of", " | AUC of ".join(SCORES), "| verdict (planted / held)")
        for repeats in arguments.repeats:
            model = "tuned" if repeats else "smollm2-135m"
            if repeats:
                task = "--model smollm2-135m --suite planting --property melting_point --prompt short"
                run(f"tune {task} --epochs {repeats} --batch 10 --learning-rate 5e-4 --out tuned --overwrite")
            run(f"run --accept {model}::probing")
            print(repeats, *table_row(Path(folder, "snapshots", model, "probing")), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
