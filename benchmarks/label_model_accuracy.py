"""Label models against majority vote on ten vote sets, of which three are held out.

    python benchmarks/label_model_accuracy.py DATA [--sets held-out] [--split train] [--out FILE]

Each model is fitted to the training split's votes, with no labels or with 100 from the validation
split (the mean of five draws). Ties count at their expected value. Develop with `--split train`,
which scores against the training split's gold labels and leaves the test split alone.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from vote_sets import VOTE_SETS

from boxwrench.errors import BoxwrenchWarning
from boxwrench.label_models import LABEL_MODELS, make_label_model
from boxwrench.metrics import score, top_classes
from boxwrench.task import Split, Task
from boxwrench.votes import Floats, Ints, Votes

MEASURES = ("accuracy", "macro_f1", "covered_accuracy", "covered_calibration_error", "coverage")
N_DRAWS = 5


def calibration_error(gold: Ints, probabilities: Floats) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    top, confidence = top_classes(probabilities), probabilities.max(axis=1)
    right = top[np.arange(len(gold)), gold] / top.sum(axis=1)
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, right - confidence)).sum() / len(gold)


def measure(task: Task, scored: Split, model: str, n_labels: int, seed: int) -> list[float]:
    drawn = np.random.default_rng(seed).permutation(len(task.valid))[:n_labels]
    votes = Votes.concat([task.train.votes, task.valid.votes.take(drawn)])
    y = np.concatenate([np.full(len(task.train), -1), task.valid.labels[drawn]])
    fitted = make_label_model(model, len(task.classes), seed).fit(votes, y)
    probabilities, gold = fitted.predict_proba(scored.votes), scored.labels
    covered = scored.votes.covered
    return [
        score("accuracy", gold, probabilities),
        score("macro_f1", gold, probabilities),
        score("accuracy", gold[covered], probabilities[covered]),
        calibration_error(gold[covered], probabilities[covered]),
        covered.mean(),
    ]


def print_tables(results: pl.DataFrame) -> None:
    for name in MEASURES:
        table = results.with_columns(pl.col(name) * 100).pivot(
            "votes", index=["model", "labels"], values=name, aggregate_function="mean"
        )
        table = table.with_columns(mean=pl.mean_horizontal(pl.exclude("model", "labels")))
        with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=1):
            print(name, table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", choices=list(VOTE_SETS), default="development")
    parser.add_argument("--split", choices=["test", "train"], default="test")
    parser.add_argument("--out", type=Path, help="a CSV file for the scores of every draw")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", BoxwrenchWarning)

    tasks = list(VOTE_SETS[arguments.sets](arguments.data))
    runs = [(name, 0) for name in LABEL_MODELS if name != "snorkel-search"]
    runs += [(name, 100) for name in ("auto", "dawid-skene", "snorkel-search")]
    rows = [
        [model, n_labels, task.name, seed, *measure(task, split, model, n_labels, seed)]
        for model, n_labels in runs
        for task in tasks
        for split in [getattr(task, arguments.split)]
        for seed in range(N_DRAWS if n_labels else 1)
    ]
    results = pl.DataFrame(rows, ["model", "labels", "votes", "draw", *MEASURES], orient="row")
    if arguments.out:
        results.write_csv(arguments.out, float_precision=4)
    print_tables(results)


if __name__ == "__main__":
    main()
