"""A llama.cpp server on the loopback interface."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from measuring import Request, Timed, before_stop


@contextmanager
def serve(model: Path, slots: int, *options: str) -> Iterator[str]:
    """Yields the server's address. `llama-server` must be on the PATH."""
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        command = f"llama-server --host 127.0.0.1 --port {port} -np {slots} -c {slots * 768}".split()
        with (Path(scratch) / "log").open("w+") as log:
            server = subprocess.Popen(
                [*command, "-m", model, "-t", str(os.cpu_count()), *options], cwd=scratch, stdout=log, stderr=log
            )
            try:
                for _ in range(600):
                    try:
                        urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
                        break
                    except OSError:
                        if server.poll() is not None:
                            raise SystemExit(Path(log.name).read_text()) from None
                        time.sleep(0.2)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.kill()
                server.wait()


def post(url: str, body: dict[str, Any]) -> Any:
    with urllib.request.urlopen(url, json.dumps(body).encode(), timeout=600) as reply:
        return json.load(reply)


def complete(address: str, requests: list[Request], slots: int) -> Timed:
    def text_of(one: Request) -> str:
        body = {"prompt": one["prompt"], "n_predict": one["max_new_tokens"], "stop": one["stop"], "temperature": 0}
        return before_stop(post(f"{address}/completion", body)["content"], one["stop"])[0]

    # Sorted, so that its own prefix cache can help.
    started, order = time.perf_counter(), sorted(range(len(requests)), key=lambda at: requests[at]["prompt"])
    with ThreadPoolExecutor(slots) as pool:
        found = dict(zip(order, pool.map(text_of, [requests[at] for at in order]), strict=True))
    return Timed(time.perf_counter() - started, [found[at] for at in range(len(requests))])
