"""The times that users wait for, with scores, beside those of an earlier version.

    python benchmarks/speed.py DATA [study] [refit] [tickets] [million] [--against CHECKOUT]

    study    every curve of banking77-votes.zip, from an empty cache
    refit    10,003 texts in 77 classes, after 25 more labels and after an edited rule: see refit.py
    tickets  `train` on the tickets of first_hour.py, from an empty cache and after an edited rule
             (the median of three runs)
    million  `train` on a million short texts with 500 labels, from an empty cache

CHECKOUT is a copy of the repository at another commit, such as 6a74ebe. It is not given the million
texts, all of which that commit would encode and hold. Commands are timed from start to exit. Scores
are accuracies on rows that no timed command learns from.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median_low
from typing import NamedTuple

import polars as pl
from first_hour import write_project, write_two_versions
from label_streaming import measure

HERE = Path(__file__).resolve().parent


class Figure(NamedTuple):
    work: str
    seconds: float
    peak: float | None
    scores: dict[str, float]


def run(*arguments: object) -> tuple[float, float]:
    return measure("-m", "boxwrench", *arguments)


def accuracy(model: str, table: str) -> dict[str, float]:
    run("predict", model, table, "--out", f"{model}.csv")
    rows = pl.read_csv(f"{model}.csv")
    return {"accuracy": (rows["prediction"] == rows["label"]).mean()}


def write_banking(data: Path, rows: int, labels: int) -> None:
    """texts.csv, in which a repeated text has a number, test.csv, and the published rules."""
    write_two_versions(json.loads((data / "published-lfs" / "banking77-inferred.json").read_text()))
    train, test = (
        pl.read_csv(data / "banking77" / f"{split}.csv").rename({"category": "label"})
        for split in ("train", "test")
    )
    test.write_csv("test.csv")
    number = pl.int_range(pl.len())
    repeated = train.sample(fraction=1, shuffle=True, seed=0)[
        pl.int_range(rows, eager=True) % len(train)
    ]
    repeated.with_columns(
        text=pl.when(number < len(train))
        .then("text")
        .otherwise(pl.format("{} #{}", "text", number)),
        label=pl.when(number < labels).then("label"),
    ).write_csv("texts.csv")


def study(data: Path, side: str) -> Iterator[Figure]:
    cost = run("crossover", data / "banking77-votes.zip", "--recipe", "auto", "--out", side)
    curves = json.loads(Path(side, "results.json").read_text())["curves"]
    names = ("supervised", "weak", "cft", "semi_supervised", "auto")
    yield Figure("study", *cost, {name: mean(at["mean"] for at in curves[name]) for name in names})


def refit(data: Path, side: str) -> Iterator[Figure]:
    command = [sys.executable, HERE / "refit.py", "live" if side == "now" else "whole"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    for work, (seconds, score) in json.loads(printed).items():
        yield Figure(f"refit, {work}", seconds, None, {"accuracy": score})


def tickets(data: Path, side: str) -> Iterator[Figure]:
    train = ["train", "tickets.csv", "--text-column", "Subject", "--text-column", "Body"]
    cost = run(*train, "--rules", "rules.toml", "--out", side)
    yield Figure("tickets, first train", *cost, accuracy(side, "later.csv"))
    # A short run is at the mercy of whatever else the computer does.
    cost = median_low(run(*train, "--rules", "edited.toml", "--out", side) for _ in range(3))
    yield Figure("tickets, train, a rule edited", *cost, accuracy(side, "later.csv"))


def million(data: Path, side: str) -> Iterator[Figure]:
    if side == "now":
        cost = run("train", "texts.csv", "--rules", "rules.toml", "--out", side)
        yield Figure("million", *cost, accuracy(side, "test.csv"))


# Each one's function, then what writes its files, with its arguments after DATA.
WORK = {
    "study": (study,),
    "refit": (refit, write_banking, 10_003, 10_003),
    "tickets": (tickets, write_project, 20_000),
    "million": (million, write_banking, 1_000_000, 500),
}


def show(now: Figure, before: Figure | None) -> None:
    line = f"{now.work:<32}{now.seconds:7.2f} s" + (f", {now.peak:.2f} GB" if now.peak else "")
    if before:
        line += f"; before {before.seconds:.2f} s: {before.seconds / now.seconds:.1f} times as fast"
    print(line, flush=True)
    for name, score in now.scores.items():
        change = f" ({score - before.scores[name]:+.4f})" if before else ""
        print(f"  {name:<30}{score:7.4f}{change}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("work", nargs="*", help=f"any of {', '.join(WORK)}; by default, all")
    parser.add_argument("--against", type=lambda path: Path(path).resolve(), metavar="CHECKOUT")
    options = parser.parse_args()
    if unknown := set(options.work) - set(WORK):
        parser.error(f"there is no such work: {', '.join(unknown)}")
    if options.against and not (options.against / "src" / "boxwrench").is_dir():
        parser.error(f"{options.against} has no src/boxwrench")
    sides = {"now": HERE.parent} | ({"before": options.against} if options.against else {})
    for name in options.work or WORK:
        timed, *writing = WORK[name]
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ["PYTHONPATH"] = str(HERE.parent / "src")
            if writing:
                # In its own process, because a child's peak memory starts from its parent's.
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    pool.submit(writing[0], options.data, *writing[1:]).result()
            figures = {}
            for side, checkout in sides.items():
                os.environ["PYTHONPATH"] = str(checkout / "src")
                os.environ["BOXWRENCH_CACHE"] = str(Path(scratch, f"cache-{side}"))
                figures[side] = {figure.work: figure for figure in timed(options.data, side)}
            os.chdir(HERE)
        for work, figure in figures["now"].items():
            show(figure, figures.get("before", {}).get(work))


if __name__ == "__main__":
    main()
