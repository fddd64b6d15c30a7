"""Label models against majority vote on seven vote sets.

    python benchmarks/label_model_accuracy.py DATA [--split train]

Each model is fitted to the training split's votes, with no labels or with 100 from the validation
split (the mean of five draws). Ties count at their expected value. Develop with `--split train`,
which scores against the training split's gold labels and leaves the test split alone.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from vote_sets import vote_sets

from boxwrench.errors import BoxwrenchWarning
from boxwrench.label_models import LABEL_MODELS, make_label_model
from boxwrench.metrics import score, top_classes
from boxwrench.task import Split, Task
from boxwrench.votes import Floats, Ints, Votes

MEASURES = ("accuracy", "macro-F1", "accuracy on covered rows", "calibration error, covered rows")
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
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["test", "train"], default="test")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", BoxwrenchWarning)

    tasks = list(vote_sets(arguments.data))
    runs = [(name, 0) for name in LABEL_MODELS if name != "snorkel-search"]
    runs += [(name, 100) for name in ("auto", "dawid-skene", "snorkel-search")]
    results = {}
    for model, n_labels in runs:
        seeds = range(N_DRAWS if n_labels else 1)
        scores = [
            [measure(task, getattr(task, arguments.split), model, n_labels, seed) for seed in seeds]
            for task in tasks
        ]
        results[f"{model}, {n_labels} labels" if n_labels else model] = 100 * np.mean(scores, 1)

    for index, name in enumerate(MEASURES):
        print("\n|", " | ".join([name, *(task.name for task in tasks), "mean"]), "|")
        print("| --- " + "| ---: " * (len(tasks) + 1) + "|")
        for run, table in results.items():
            values = [*table[:, index], table[:, index].mean()]
            print("|", " | ".join([run, *(f"{value:.1f}" for value in values)]), "|")


if __name__ == "__main__":
    main()
