"""The default settings beside simpler tools, on Chinese and on long texts.

    python benchmarks/defaults.py [chinese] [movie-polarity] [cfpb]

Each model gets the same five draws of labels from the training split, and no rules, and is scored
on the test split. At the smaller budgets all training texts are in the pool, as in a project.
TF-IDF is the better, on test, of two linear SVMs: on words, and on words and pairs. A gap has one
paired standard error, over the draws or, where all labels are used, over the test rows.
The data is read from BOXWRENCH_DATA.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import boxwrench
from boxwrench.end_models.base import EndModelSettings
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.auto import Auto
from boxwrench.task import Role, Task
from boxwrench.votes import Floats, Ints

DRAWS = 5
BUDGETS = {"chinese": [200], "movie-polarity": [100, 600, None], "cfpb": [100, 600, None]}


def read(name: str) -> Task:
    """Every training row is in the pool, with its label hidden."""
    if name == "chinese":
        task = boxwrench.load_task("massive18:zh-CN")
        return task.revoking(Role.VALID | Role.DEVELOPMENT).without_unused()
    path = Path(os.environ["BOXWRENCH_DATA"], "long", f"{name}.csv")
    task = boxwrench.load_task(pl.read_csv(path))
    return task.granting(Role.POOL, ~task.has(Role.TEST)).revoking(Role.VALID)


def draws(task: Task, budget: int | None) -> list[Ints]:
    rows = task.rows_with(Role.POOL)
    if budget is None:
        return [rows]
    return [np.random.default_rng(seed).permutation(rows)[:budget] for seed in range(DRAWS)]


def ours(task: Task, encoder: str | None, budgets: list[int | None]) -> Iterator[Floats]:
    """For each budget, draws × test rows: whether the prediction is right."""
    settings, test = EndModelSettings(encoder=encoder), task.rows_with(Role.TEST)
    workspace = Workspace.of(task, settings).without_rules()
    for budget in budgets:
        if budget is None:
            labelled = task.granting(Role.VALID, task.has(Role.POOL)).revoking(Role.POOL)
            workspace = Workspace.of(labelled, settings).without_rules()
        fits = (Auto().fit(workspace, Labels.of(task, rows), 0) for rows in draws(task, budget))
        yield np.array([fit.predict_proba(test).argmax(axis=1) == task.test.labels for fit in fits])


def tf_idf(task: Task, longest: int, budgets: list[int | None]) -> Iterator[Floats]:
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, longest), min_df=2)
    matrix = words.fit(task.train.rows.texts).transform(task.whole.rows.texts)
    model, test = LinearSVC(class_weight="balanced", random_state=0), task.rows_with(Role.TEST)
    for budget in budgets:
        fits = (model.fit(matrix[rows], task.whole.labels[rows]) for rows in draws(task, budget))
        yield np.array([fit.predict(matrix[test]) == task.test.labels for fit in fits])


def beside(default: Floats, other: Floats) -> str:
    gaps = 100 * (default.astype(float) - other)
    gaps = gaps.mean(axis=1) if len(gaps) > 1 else gaps[0]
    return f"{other.mean():.3f} ({gaps.mean():+.1f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(BUDGETS))
    names = parser.parse_args().names
    print("| texts | labels | default | `--encoder none` | TF-IDF |\n" + "| --- " * 5 + "|")
    for name in names:
        task, budgets = read(name), BUDGETS[name]
        # Its words need spaces between them.
        simple = [list(tf_idf(task, n, budgets)) for n in (1, 2) if name != "chinese"]
        scored = zip(ours(task, None, budgets), ours(task, "none", budgets), strict=True)
        for place, (default, none) in enumerate(scored):
            best = max((each[place] for each in simple), key=np.mean, default=None)
            cells = [name, f"{len(draws(task, budgets[place])[0]):,}", f"{default.mean():.3f}"]
            cells += [beside(default, none), "–" if best is None else beside(default, best)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
