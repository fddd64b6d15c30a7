"""Entity F1 on the test split: of the `auto` tagger at four budgets, or of each label model.

python benchmarks/tagging.py auto ncbi-disease bc5cdr wikigold.zip --out FILE.csv
python benchmarks/tagging.py label-models ncbi-disease bc5cdr wikigold.zip --out FILE.csv

`auto` reads the votes that come with the test rows, as a tagger does that holds its rules.
`votes_unread` does not, as when rules cannot be saved. A score is a mean over five seeds.
"""

import argparse
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.auto_tagger import AutoTagger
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
        "auto": (workspace, sizes),
        "votes_unread": (replace(workspace, kept_rules=()), [0, len(valid)]),
        "semi_supervised": (workspace.without_rules(), [len(valid)]),
    }
    tags = majority_tags(task.test.votes)
    vote = entity_outcomes(test.values, tags, test.offsets, len(task.classes))
    scores = defaultdict(list, {("vote", 0): [vote.score(METRIC)]})
    for seed in range(1, seeds + 1):
        order = np.random.default_rng(seed).permutation(valid)
        for name, (own, own_sizes) in fits.items():
            budgets = [Labels.of(task, order[:size]) for size in own_sizes]
            for fitted in AutoTagger().fit_path(own, budgets, seed):
                outcomes = fitted.outcomes(test, fitted.predict_proba(test.rows))
                scores[name, len(fitted.labels)].append(outcomes.score(METRIC))
    for (name, size), each in scores.items():
        yield {"model": name, "labels": size, METRIC: np.mean(each), "std": np.std(each)}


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
