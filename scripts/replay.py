"""Gives verdicts on recorded answers, by serving them to molrecall as an endpoint on this machine.

The file is CSV with the columns `smiles` and `value`, and one column of predictions for each model.
A column `MODEL respelled` holds that model's answers under another SMILES.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from rdkit import Chem

from measuring import PROGRAMS, read_snapshot

RESPELLED = " respelled"
Row = dict[str, str]


@cache
def canonical(smiles: str) -> str:
    return str(Chem.CanonSmiles(smiles))


def serve(rows: dict[str, Row]) -> ThreadingHTTPServer:
    """The prompt is a SMILES, and the model is a column."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            row = rows[canonical(request["prompt"])]
            text = row[request["model"]]
            if request["prompt"] != row["smiles"]:
                text = row.get(request["model"] + RESPELLED, text)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"text": text, "finish_reason": "stop"}]}).encode())

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def write_project(root: Path, rows: list[Row], models: list[str], port: int, queries: int, seed: int) -> None:
    names = [f"m{index}" for index in range(len(models))]
    suite = {"data": "own", "queries": queries, "seed": seed, "models": names, "properties": ["value"]}
    files = {
        "data/own/value.csv": "smiles,value\n" + "".join(f"{row['smiles']},{row['value']}\n" for row in rows),
        "properties/value.yaml": "label: Value",
        "prompts/bare.yaml": 'template: "{{ smiles }}"\nmax_new_tokens: 16',
        "suites/replay.yaml": json.dumps(suite | {"prompts": ["bare"], "probes": ["bare"]}),
    }
    for name, model in zip(names, models, strict=True):
        files[f"models/{name}.yaml"] = json.dumps({"endpoint": {"url": f"http://127.0.0.1:{port}", "model": model}})
    for name, text in files.items():
        path = root / "cases" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--queries", type=int, help="by default nine tenths of the molecules; the rest are the pool")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    with arguments.file.open(newline="") as file:
        rows = {canonical(row["smiles"]): row for row in csv.DictReader(file)}
    columns = next(iter(rows.values()))
    models = [name for name in columns if name not in ("smiles", "value") and not name.endswith(RESPELLED)]
    queries = arguments.queries or len(rows) * 9 // 10
    port = serve(rows).server_port

    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), list(rows.values()), models, port, queries, arguments.seed)
        subprocess.run([PROGRAMS / "molrecall", "run", "--accept"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        for index, model in enumerate(models):
            [line] = read_snapshot(Path(folder, f"snapshots/m{index}/replay/analysis/verdicts.snap"))["verdicts"]
            print(model, queries, line["verdict"], line["because"], sep=" | ")


if __name__ == "__main__":
    main()
