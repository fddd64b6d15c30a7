"""Time and peak memory of `boxwrench label` as a table grows.

    python benchmarks/label_streaming.py DATA [--rows 1000000 10000000] [--format csv]

The table repeats Banking77's training texts, each copy with its own number, and the rules are
the first 200 of the published GPT-4o keywords. The yardstick is Polars copying the same file.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from boxwrench.io.tables import write_table
from boxwrench.rules import load_rules, write_rules

COPY = "import sys, polars as pl; pl.scan_{0}(sys.argv[1]).sink_{0}(sys.argv[2])"


def write_rows(data: Path, rows: int, path: Path) -> None:
    texts = pl.read_csv(data / "banking77" / "train.csv")["text"]

    def batch(start: int) -> pl.DataFrame:
        ids = pl.int_range(start, min(start + 100_000, rows), eager=True)
        return pl.DataFrame(
            {"id": ids, "text": texts.gather(ids % len(texts)) + " #" + ids.cast(str)}
        )

    write_table(map(batch, range(0, rows, 100_000)), path, verbatim=True)


def write_keywords(data: Path, path: Path) -> None:
    published = json.loads((data / "published-lfs" / "banking77-gpt4o.json").read_text())
    rules = [{"label": rule["label"], "all": rule["all"]} for rule in published[:200]]
    path.write_text(write_rules(load_rules(rules)))


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak resident memory in GB, of a Python process."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("The command failed.")
    return time.perf_counter() - start, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--format", choices=["csv", "parquet", "ndjson"], default="csv")
    parser.add_argument("--label-model", default="majority")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table, out = (Path(folder, f"{name}.{options.format}") for name in ("table", "out"))
        rules = Path(folder, "rules.toml")
        write_keywords(options.data, rules)
        first = None
        for rows in options.rows:
            # In its own process, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(write_rows, options.data, rows, table).result()
            copying, _ = measure("-c", COPY.format(options.format), table, out)
            command = ["label", table, "--rules", rules, "--label-model", options.label_model]
            seconds, peak = measure("-m", "boxwrench", *command, "--out", out)
            first = first or seconds
            print(
                f"{rows:>12,} rows  {seconds:6.1f} s  {peak:5.2f} GB  "
                f"{seconds / first:4.1f}× the first  {seconds / copying:4.1f}× a copy by Polars"
            )


if __name__ == "__main__":
    main()
