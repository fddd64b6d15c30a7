"""Time and peak memory of label models on simulated keyword rules.

    python benchmarks/label_model_speed.py [classes] [growth] [snorkel] > FILE.csv

classes  every model at 9,000 rows, 209 rules and 77 classes
growth   more rows, rules and classes, and rules that vote for any class
snorkel  against the snorkel package, in processor seconds; it needs minutes and 7 GB

Each figure is one fit and one prediction from a dense array, in a fresh process.
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from boxwrench.label_models import LABEL_MODELS, make_label_model
from boxwrench.votes import Ints

VOTES_PER_ROW = 2
PRECISION = 0.75
N_LABELS = 100


class Size(NamedTuple):
    rows: int
    rules: int
    classes: int
    any_class: bool = False  # whether every rule votes for every class


def simulate(size: Size) -> tuple[Ints, Ints]:
    """Votes, and a few clean labels."""
    rng = np.random.default_rng(0)
    gold = rng.integers(size.classes, size=size.rows)
    votes = np.full((size.rules, size.rows), -1, dtype=np.int16)
    coverage = VOTES_PER_ROW / size.rules
    on_class = coverage * PRECISION * size.classes
    off_class = coverage * (1 - PRECISION) * size.classes / (size.classes - 1)
    for rule in range(size.rules):
        if size.any_class:
            rows = np.flatnonzero(rng.random(size.rows) < coverage)
            errors = (rng.random(len(rows)) > PRECISION) * rng.integers(1, size.classes, len(rows))
            votes[rule, rows] = (gold[rows] + errors) % size.classes
            continue
        label = rule % size.classes
        votes[rule, rng.random(size.rows) < np.where(gold == label, on_class, off_class)] = label
    gold[N_LABELS:] = -1
    return np.ascontiguousarray(votes.T), gold


def run(model: str, size: Size, clock: Callable[[], float]) -> tuple[float, float, int]:
    """Seconds, peak megabytes of the whole process, and votes cast."""
    warnings.simplefilter("ignore")
    votes, y = simulate(size)
    if model == "peer":
        from snorkel.labeling.model import LabelModel

        start = clock()
        peer = LabelModel(size.classes, verbose=False)
        peer.fit(votes, progress_bar=False, seed=0)
        peer.predict_proba(votes)
    else:
        start = clock()
        make_label_model(model, size.classes).fit(votes, y).predict_proba(votes)
    seconds = clock() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), (votes >= 0).sum()


def report(model: str, size: Size, clock: Callable[[], float] = time.perf_counter) -> float:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as process:
        seconds, megabytes, n_votes = process.submit(run, model, size, clock).result()
    print(model, *size, n_votes, f"{seconds:.3f}", f"{megabytes:.0f}", sep=",", flush=True)
    return seconds


def main() -> None:
    parts = sys.argv[1:] or ["classes", "growth", "snorkel"]
    print("model", *Size._fields, "votes", "seconds", "megabytes", sep=",")
    if "classes" in parts:
        for model in LABEL_MODELS:
            report(model, Size(9_000, 209, 77))
    if "growth" in parts:
        for size in [
            Size(9_000, 209, 77, any_class=True),
            Size(100_000, 100, 31),
            Size(1_000_000, 100, 31),
            Size(9_000, 1_200, 56),
            Size(90_000, 1_200, 56),
            Size(9_000, 1_461, 1_461),
        ]:
            for model in ("majority", "auto", "dawid-skene", "snorkel", "flyingsquid"):
                report(model, size)
    if "snorkel" in parts:
        size = Size(130_000, 100, 31)
        ours, peer = (report(model, size, time.process_time) for model in ("snorkel", "peer"))
        print(f"{peer / ours:.0f} times as fast as the snorkel package.", file=sys.stderr)


if __name__ == "__main__":
    main()
