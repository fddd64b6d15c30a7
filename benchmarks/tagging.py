"""Label models for tagging: entity F1 on the test split, and the seconds to fit to the pool.

python benchmarks/tagging.py TASK... [--out FILE.csv]
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import boxwrench
from boxwrench.kinds.tagging.kind import Tagging
from boxwrench.kinds.tagging.tags import METRIC, entity_outcomes
from boxwrench.label_models import LABEL_MODELS
from boxwrench.task import Task


def measure(task: Task) -> Iterator[dict[str, str | float]]:
    n_tags, test = len(task.classes), task.test
    for name in ["hmm", "token-majority", *LABEL_MODELS]:
        model, started = Tagging().make_label_model(name, n_tags, 0), time.perf_counter()
        model.fit(task.train.votes, task.train.rows.offsets)
        seconds = time.perf_counter() - started
        tags = model.predict(test.votes, test.rows.offsets)
        score = entity_outcomes(test.labels, tags, test.rows.offsets, n_tags).score(METRIC)
        yield {"task": task.name, "label_model": name, METRIC: score, "fit_seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", boxwrench.BoxwrenchWarning)
    rows = [row for name in arguments.tasks for row in measure(boxwrench.load_task(name))]
    table = pl.DataFrame(rows).write_csv(float_precision=3)
    print(table, end="")
    if arguments.out:
        arguments.out.write_text(table)
