"""Time and peak memory of `boxwrench next`, on texts whose encoding is in the cache.

    python benchmarks/project_speed.py DATA [--rows 10000 1000000]

The first 10,003 rows are Banking77's, and any further ones join two of its texts. Each project has
the 77 classes, the rules that `init` makes from their names, and 300 labels.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from label_streaming import measure

import boxwrench

LABELS = 300


def make_project(data: Path, rows: int, folder: Path) -> None:
    banking = pl.read_csv(data / "banking77" / "train.csv").rename({"category": "label"})
    first, second = np.random.default_rng(0).integers(len(banking), size=(2, rows))
    joined = banking[first].with_columns(pl.col("text") + " " + banking["text"][second])
    table = pl.concat([banking, joined]).head(rows)
    table.select("text").write_csv(folder / "texts.csv")
    boxwrench.init(folder / "texts.csv", out=folder / "project", classes=set(banking["label"]))
    project = boxwrench.Project(folder / "project")
    project.add(project.next(LABELS).drop("label").join(table.unique("text"), on="text"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    options = parser.parse_args()
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as scratch:
            # In its own process, because a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(make_project, options.data, rows, Path(scratch)).result()
            project, sheet = Path(scratch, "project"), Path(scratch, "sheet.xlsx")
            seconds, peak = measure("-m", "boxwrench", "next", project, "--out", sheet)
            print(f"{rows:>9,} rows: next {seconds:5.1f} s, {peak:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
