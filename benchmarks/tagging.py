"""Entity F1 on the test split: of the `auto` tagger at four budgets, or of each label model.

python benchmarks/tagging.py auto ncbi-disease bc5cdr wikigold.zip --out FILE.csv
python benchmarks/tagging.py label-models ncbi-disease bc5cdr wikigold.zip --out FILE.csv

`auto` reads the votes that come with the test rows, as a tagger does that holds its rules. `saved`
does not, as when the rules cannot be saved. Each score is a mean over five draws of the labels.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.auto_tagger import AutoTagger
from boxwrench.fitting.paper import Supervised
from boxwrench.kinds.tagging.kind import Tagging
from boxwrench.kinds.tagging.tags import METRIC, entity_outcomes
from boxwrench.kinds.tagging.winning_spans import majority_tags
from boxwrench.label_models import LABEL_MODELS
from boxwrench.task import Role, Task

Row = dict[str, str | float]


def auto(task: Task, seeds: int = 5) -> Iterator[Row]:
    workspace = Workspace.of(task, EndModelSettings().for_task(task))
    valid, test = task.rows_with(Role.VALID), Labels.of(task, task.rows_with(Role.TEST))
    sizes = [0, len(valid) // 16, len(valid) // 4, len(valid)]
    fits = {
        "auto": (AutoTagger(), workspace, sizes),
        "saved": (AutoTagger(), replace(workspace, kept_rules=()), sizes),
        "semi_supervised": (AutoTagger(), workspace.without_rules(), sizes[1:]),
        "supervised": (Supervised(), workspace, sizes[1:]),
    }
    vote = entity_outcomes(
        test.values, majority_tags(task.test.votes), test.offsets, len(task.classes)
    )
    yield {"model": "vote", "labels": 0, METRIC: vote.score(METRIC), "std": 0.0}
    for name, (recipe, space, own_sizes) in fits.items():
        scores = []
        for seed in range(1, seeds + 1):
            order = np.random.default_rng(seed).permutation(valid)
            path = recipe.fit_path(space, [Labels.of(task, order[:n]) for n in own_sizes], seed)
            outcomes = (fitted.outcomes(test, fitted.predict_proba(test.rows)) for fitted in path)
            scores.append([each.score(METRIC) for each in outcomes])
        for size, own in zip(own_sizes, np.transpose(scores), strict=True):
            yield {"model": name, "labels": size, METRIC: own.mean(), "std": own.std()}


def label_models(task: Task) -> Iterator[Row]:
    n_tags, test = len(task.classes), task.test
    for name in ["hmm", "token-majority", *LABEL_MODELS]:
        model, started = Tagging().make_label_model(name, n_tags, 0), time.perf_counter()
        model.fit(task.train.votes, task.train.rows.offsets)
        seconds = time.perf_counter() - started
        tags = model.predict(test.votes, test.rows.offsets)
        score = entity_outcomes(test.labels, tags, test.rows.offsets, n_tags).score(METRIC)
        yield {"label_model": name, METRIC: score, "fit_seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    measures = {"auto": auto, "label-models": label_models}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", boxwrench.BoxwrenchWarning)
    tasks, measure = map(boxwrench.load_task, arguments.tasks), measures[arguments.measure]
    rows = [{"task": task.name, **row} for task in tasks for row in measure(task)]
    table = pl.DataFrame(rows).write_csv(float_precision=3)
    print(table, end="")
    if arguments.out:
        arguments.out.write_text(table)
