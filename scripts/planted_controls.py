"""Tunes SmolLM2-135M on some molecules' classes, or on noisy values, and judges it with a control set of others."""

import argparse
import csv
import json
import random
import tempfile
from pathlib import Path

from measuring import ROOT, read_snapshot
from planted_molecules import PROMPT, run, tune

HALF = 50
# In °C. The data's own standard deviation is about 90.
NOISE = 5.0
Rows = list[dict[str, str]]


def write_rows(path: Path, rows: Rows) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["smiles", "value"], *([row["smiles"], row["value"]] for row in rows)])


def write_project(root: Path, name: str, seed: int) -> None:
    run(root, "init")
    rows = list(csv.DictReader((ROOT / f"cases/data/open/{name}.csv").read_text().splitlines()))
    # Short molecules keep the tuning quick.
    rows = [row for row in rows if 12 <= len(row["smiles"]) <= 24]
    generator = random.Random(seed)
    generator.shuffle(rows)
    planted, held = rows[:HALF], rows[HALF : 2 * HALF]
    taught = planted
    if name == "melting_point":
        taught = [row | {"value": f"{generator.gauss(float(row['value']), NOISE):.0f}"} for row in planted]
    for folder, members in [("planting", taught), ("probing", planted)]:
        write_rows(root / f"cases/data/{folder}/{name}.csv", members)
        write_rows(root / f"cases/data/{folder}/{name}@held.csv", held)

    (root / "cases/prompts/short.yaml").write_text(PROMPT)
    (root / "cases/models/tuned.yaml").write_text("folder: tuned\n")
    planting = {"data": "planting", "queries": HALF, "properties": [f"{name}@held"]}
    (root / "cases/suites/planting.yaml").write_text(json.dumps(planting | {"models": ["tuned"], "prompts": ["short"]}))


def report(root: Path, name: str) -> None:
    """An endpoint gives no likelihoods, so they are left out."""
    suite = {"data": "probing", "queries": "all", "properties": [name], "likelihoods": False}
    suite |= {"models": ["smollm2-135m", "tuned"], "prompts": ["short"], "probes": ["short"]}
    (root / "cases/suites/probing.yaml").write_text(json.dumps(suite))
    case = (ROOT / f"cases/properties/{name}.yaml").read_text()
    for label, control in [("no control", ""), ("a control", "control: held\n")]:
        (root / f"cases/properties/{name}.yaml").write_text(case + control)
        run(root, "run --accept ::probing::")
        for model in ["smollm2-135m", "tuned"]:
            [line] = read_snapshot(root / f"snapshots/{model}/probing/analysis/verdicts.snap")["verdicts"]
            print(name, model, label, line["verdict"], line["because"], sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the molecules and their halves")
    parser.add_argument("--repeats", type=int, default=20)
    arguments = parser.parse_args()
    for name in ["solubility_class", "melting_point"]:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            write_project(root, name, arguments.seed)
            tune(
                root, f"--suite planting --property {name} --epochs {arguments.repeats} --batch 10 --learning-rate 5e-4"
            )
            report(root, name)


if __name__ == "__main__":
    main()
