"""Whether the score that `train` prints holds, after `suggest` has read the same table's labels.

    python benchmarks/suggest_then_train.py > benchmarks/results/suggest_then_train.csv

Each run draws a table from a task's training rows, and labels some at random. The truth is the
model's accuracy on other training rows. It fails if the mean signed error is beyond 0.02.
"""

import csv
import sys

import numpy as np
import polars as pl

import boxwrench

TASKS = ("banking77", "massive18", "trec")
SEEDS, LABELS, TABLE_ROWS, TRUTH_ROWS = 5, 250, 1_500, 1_500
MOST_MEAN_ERROR = 0.02


def training_rows(name: str) -> pl.DataFrame:
    task = boxwrench.load_task(name)
    labels = np.array(task.classes)[task.train.labels]
    rows = pl.DataFrame({"text": task.train.rows.texts, "label": labels})
    return rows[np.random.default_rng(0).permutation(len(rows))[: TABLE_ROWS + TRUTH_ROWS]]


def run(rows: pl.DataFrame, seed: int) -> list[float]:
    rows = rows[np.random.default_rng(seed).permutation(len(rows))]
    table, unused = rows[:TABLE_ROWS], rows[TABLE_ROWS:]
    table = table.with_columns(label=pl.when(pl.int_range(pl.len()) < LABELS).then("label"))
    rules = boxwrench.suggest(table, classes=sorted(set(rows["label"])), seed=seed).rules
    model = boxwrench.train(table, rules=rules, seed=seed)
    truth = np.mean(model.predict(unused["text"].to_list()) == unused["label"].to_numpy())
    score = model.scores_[0]
    return [score.rows, score.value, score.low, score.high, float(truth)]


def main() -> None:
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["task", "seed", "scored_rows", "printed", "low", "high", "truth"])
    runs = []
    for name in TASKS:
        rows = training_rows(name)
        for seed in range(SEEDS):
            runs.append(run(rows, seed))
            out.writerow([name, seed, *(round(value, 4) for value in runs[-1])])
            sys.stdout.flush()
    _, printed, low, high, truth = np.array(runs).T
    error, held = np.mean(printed - truth), np.sum((low <= truth) & (truth <= high))
    print(f"Mean signed error {error:+.3f}; {held} of {len(runs)} intervals hold.", file=sys.stderr)
    sys.exit(int(abs(error) > MOST_MEAN_ERROR))


if __name__ == "__main__":
    main()
