"""How long the workbench takes to answer on 100,000 short texts, while its worker is busy.

    python benchmarks/workbench.py DATA [--rows 100000] [--turns 100] [--encoder none]

The texts are Banking77's training rows, each with a ticket number to make it distinct, and the
rules are the bundled ones. A turn stores a gold label, fetches the next text and previews a rule.
It counts only if the worker was busy before and after. The times are whole requests over HTTP;
the page also fetches texts ahead, which is not counted in its favour.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import polars as pl

import boxwrench

CONDITIONS = [
    {"words": ["card"]},
    {"words": ["top up", "top-up", "topup"], "unless": ["cash"]},
    {"contains": ["e"]},
    {"all": ["transfer", ["fail", "declin"]]},
    {"regex": r"\b(charg|fee)\w*"},
]


def make_project(data: Path, folder: Path, rows: int, encoder: str | None) -> dict[str, str]:
    """Returns each text's gold label."""
    table = pl.read_csv(data / "banking77" / "train.csv").sample(
        rows, with_replacement=True, seed=0
    )
    table = table.with_columns(pl.format("{} #{}", "text", pl.int_range(rows)).alias("text"))
    table.select("text").write_csv(folder / "texts.csv")
    rules = Path(str(files("boxwrench.benchmark"))) / "rules" / "banking77.toml"
    boxwrench.init(folder / "texts.csv", out=folder / "project", rules=rules, encoder=encoder)
    return dict(table.iter_rows())


class Client:
    def __init__(self, address: str) -> None:
        self.parts = urlsplit(address)

    def __call__(self, path: str, body: object = None) -> Any:
        connection = HTTPConnection(self.parts.netloc)
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, f"/api/{path}?{self.parts.query}", content)
        answer = json.load(connection.getresponse())
        if problems := answer.keys() & {"error", "problem", "rule_problem"} or answer.get(
            "problems"
        ):
            raise SystemExit(f"{problems}: {answer}")
        return answer


def take_turns(ask: Client, gold: dict[str, str], turns: int) -> np.ndarray:
    """Milliseconds of each turn: to store and fetch, and to preview."""
    [row], times = ask("next", {})["rows"], []
    while len(times) < turns:
        name, was_busy = gold[row["text"]], ask("state")["work"]
        start = time.perf_counter()
        ask("label", {"id": row["id"], "drawn": row["drawn"], "names": [name]})
        [row] = ask("next", {})["rows"]
        middle = time.perf_counter()
        rule = {"label": name, **CONDITIONS[len(times) % len(CONDITIONS)]}
        ask("search", {"rule": rule, "follows_rule": True})
        stop = time.perf_counter()
        if was_busy and ask("state")["work"]:
            times.append([middle - start, stop - middle])
    return 1000 * np.array(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--turns", type=int, default=100)
    parser.add_argument("--encoder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        gold = make_project(options.data, Path(folder), options.rows, options.encoder)
        command = ["-m", "boxwrench", "open", f"{folder}/project", "--no-browser", "--port", "0"]
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as server:
            try:
                ask = Client(server.stdout.readline().decode().strip())
                ask("rules")  # as the page does when the screen opens
                report("first fit", take_turns(ask, gold, options.turns // 5))
                while not ask("state")["fitted"]:
                    time.sleep(0.5)
                report("refits", take_turns(ask, gold, options.turns))
            finally:
                server.terminate()


def report(during: str, times: np.ndarray) -> None:
    for name, column in zip(["label and next text", "rule preview"], times.T, strict=True):
        median, high = np.percentile(column, [50, 95])
        print(
            f"during {during}, {name}: median {median:.0f} ms, "
            f"95th percentile {high:.0f} ms, of {len(column)}"
        )


if __name__ == "__main__":
    main()
