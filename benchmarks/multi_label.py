"""Several classes a row: boxwrench beside scikit-learn's one-against-rest logistic regression.

python benchmarks/multi_label.py nlupp|goemotions|time [--recipe NAME] [--metric NAME]

Both get the same labelled rows and embeddings, and no rules or unlabelled text. The regression's
penalty and thresholds are tuned on held-out training rows. `time` runs `boxwrench train` on
GoEmotions with an empty cache.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier

import boxwrench
from boxwrench.end_models.encoders import load_encoder
from boxwrench.task import Role, Task, indicator, label_texts

CUTS = np.linspace(0.02, 0.9, 45)
FEW_ROWS = [{"C": 30}, {"C": 1000}, {"C": 10, "class_weight": "balanced"}]
MANY_ROWS = [{"C": 2}, {"C": 10}]
DEVELOPMENT_FOLDS = 6  # boxwrench's settings were chosen on the folds before this one


def regression(vectors: Any, truth: Any, new: Any) -> dict[str, Any]:
    """Its predictions for `new`, with one threshold for all classes and with one for each."""

    def chances(settings: dict[str, Any], rows: Any, of: Any) -> Any:
        model = OneVsRestClassifier(LogisticRegression(max_iter=300, **settings))
        return model.fit(vectors[rows], truth[rows]).predict_proba(of)

    is_large = len(truth) > 10_000
    folds = list(KFold(4, shuffle=True, random_state=0).split(truth))[: 1 if is_large else None]
    gold, trials = np.vstack([truth[held] for _, held in folds]), []
    for settings in MANY_ROWS if is_large else FEW_ROWS:
        held_out = np.vstack([chances(settings, rows, vectors[held]) for rows, held in folds])
        chosen = held_out > CUTS[:, None, None]
        hits, sizes = 2 * (chosen & gold).sum(axis=1), chosen.sum(axis=1) + gold.sum(axis=0)
        micro, by_class = hits.sum(axis=1) / sizes.sum(axis=1), hits / np.maximum(sizes, 1)
        common = CUTS[micro.argmax()]
        own = np.where(by_class.any(axis=0), CUTS[by_class.argmax(axis=0)], common)
        trials.append((micro.max(), settings, common, own))
    _, settings, common, own = max(trials, key=lambda trial: trial[0])
    found = chances(settings, slice(None), new)
    return {"scikit-learn, one threshold": found > common, "scikit-learn, one a class": found > own}


def predictions(task: Task, train: Any, test: Any, options: Any) -> Iterator[tuple[str, Any]]:
    texts = np.array(task.whole.rows.texts, dtype=object)
    truth = indicator(task.whole.labels, len(task.classes))
    choices = {"names": task.classes, "descriptions": task.descriptions}
    for name in filter(choices.get, choices):
        model = boxwrench.WeakClassifier(
            classes=choices[name],
            recipe=options.recipe,
            metric=options.metric,
            encoder=options.encoder,
        )
        yield (
            f"{options.recipe}, {name}",
            model.fit(texts[train], truth[train]).predict(texts[test]),
        )
    if not options.alone:
        vectors = load_encoder(None).encode(texts.tolist()).vectors
        yield from regression(vectors[train], truth[train], vectors[test]).items()


def scores(task: Task, rows: Any, predicted: Any) -> dict[str, float]:
    truth = indicator(task.whole.labels[rows], len(task.classes))
    return {f"{mean}_f1": f1_score(truth, predicted, average=mean) for mean in ("micro", "macro")}


def nlupp(options: Any) -> pl.DataFrame:
    """Each run trains on one fold, or one pair of them, and is scored on all of the others."""
    task, found = boxwrench.load_task("nlupp-banking"), []
    folds = np.array([int(row.partition(":")[0]) for row in task.whole.ids])
    for n_runs in (20, 10):
        for run in range(n_runs):
            train = folds * n_runs // 20 == run
            test = np.flatnonzero(~train)
            apart = folds[test] >= DEVELOPMENT_FOLDS
            for model, predicted in predictions(task, train, test, options):
                row = {"setting": f"{n_runs}-fold", "model": model} | scores(task, test, predicted)
                if folds[train].min() >= DEVELOPMENT_FOLDS:
                    row["micro_f1_apart"] = scores(task, test[apart], predicted[apart])["micro_f1"]
                found.append(row)
    every = pl.DataFrame(found, infer_schema_length=None)
    return every.group_by("setting", "model", maintain_order=True).mean()


def goemotions(options: Any) -> pl.DataFrame:
    """Trains on the training and validation splits, and is scored on the test split."""
    task = boxwrench.load_task("goemotions")
    test = task.has(Role.TEST)
    return pl.DataFrame(
        {"model": model} | scores(task, test, predicted)
        for model, predicted in predictions(task, ~test, test, options)
    )


def timed(options: Any) -> pl.DataFrame:
    task = boxwrench.load_task("goemotions")
    table = {
        "text": task.whole.rows.texts,
        "label": label_texts(task.whole.labels, task.classes),
        "split": np.where(task.has(Role.TEST), "test", "train"),
    }
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(table).write_csv(f"{folder}/comments.csv")
        command = f"-m boxwrench train comments.csv --multi-label --out m --recipe {options.recipe}"
        cold, started = os.environ | {"BOXWRENCH_CACHE": f"{folder}/cache"}, time.perf_counter()
        subprocess.run([sys.executable, *command.split()], cwd=folder, env=cold, check=True)
        seconds = time.perf_counter() - started
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds, gigabytes = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9
    return pl.DataFrame({"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_gb": gigabytes})


if __name__ == "__main__":
    benchmarks = {"nlupp": nlupp, "goemotions": goemotions, "time": timed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--recipe", default="auto")
    parser.add_argument("--metric", help="what boxwrench sets its thresholds for")
    parser.add_argument("--encoder", help="boxwrench's, if not its default")
    parser.add_argument("--alone", action="store_true", help="leave scikit-learn out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(benchmarks[arguments.benchmark](arguments).write_csv(float_precision=3), end="")
