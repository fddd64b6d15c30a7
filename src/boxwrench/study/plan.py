"""From a task and settings to jobs. This is the only place where a job is handed labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.study.budgets import budget_sizes, draw_order, first_of_each_class
from boxwrench.study.jobs import Budget, Job
from boxwrench.study.settings import StudySettings
from boxwrench.task import Split, Task
from boxwrench.votes import Ints


@dataclass(frozen=True)
class Layout:
    """All of a task's rows in one split, and where each part lies in it."""

    whole: Split
    pool: Ints
    development: Ints
    valid_by_fold: list[Ints]
    test_by_fold: list[Ints]

    @classmethod
    def of(cls, task: Task) -> "Layout":
        nothing = task.train.take([])
        test = task.test if task.folds is None else nothing
        parts = [task.train, task.development or nothing, task.valid, test]
        whole = Split.concat(parts)
        edges = np.cumsum([len(part) for part in parts])[:-1]
        pool, development, valid, scored = np.split(np.arange(len(whole)), edges)
        if task.folds is None:
            return cls(whole, pool, development, [valid], [scored])
        in_fold = [task.folds == fold for fold in np.unique(task.folds)]
        return cls(
            whole, pool, development, [valid[~f] for f in in_fold], [valid[f] for f in in_fold]
        )

    @property
    def test(self) -> Ints:
        return np.concatenate(self.test_by_fold)

    @property
    def never_tested(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.whole)), self.test)

    @cached_property
    def gold(self) -> Ints:
        """The pool's rows that have a hidden label."""
        return np.intersect1d(self.whole.labelled_rows, self.pool)

    def budget(self, size: int, rows: Ints) -> Budget:
        labels = self.whole.labels[self.whole.rows.targets_of(rows)]
        return Budget(size, rows.tolist(), labels.tolist())


def plan_jobs(
    layout: Layout, settings: StudySettings, uses_labels: Mapping[str, bool]
) -> list[Job]:
    """`uses_labels` says, for each label model, whether clean labels can change its soft labels."""
    if (settings.oracle or settings.budgets_from != "valid") and not len(layout.gold):
        asked = "--oracle" if settings.oracle else f"--budgets-from {settings.budgets_from}"
        raise BoxwrenchError(f"{asked} needs gold training labels, and this task has none.")
    jobs: list[Job] = []
    for seed in range(1, settings.seeds + 1):
        for fold, budgets in enumerate(_draw_budgets(layout, settings, seed)):
            jobs += [
                Job(curve=curve, label_model=model, seed=seed, fold=fold, budgets=spent)
                for curve, model, spent in _scenarios(layout, settings, budgets, uses_labels)
            ]
            if settings.oracle:
                jobs.append(gold_job(layout, len(layout.gold), seed, fold))
    return jobs


def gold_job(layout: Layout, size: int, seed: int, fold: int) -> Job:
    """The oracle's run, on `size` of the gold training labels."""
    valid = layout.valid_by_fold[fold]
    rows = np.sort(draw_order(valid, layout.gold, "train", seed)[:size])
    budgets, stop_on = [layout.budget(size, rows)], layout.budget(len(valid), valid)
    return Job(curve="oracle", seed=seed, fold=fold, budgets=budgets, stop_on=stop_on)


def _scenarios(
    layout: Layout, settings: StudySettings, budgets: list[Budget], uses_labels: Mapping[str, bool]
) -> Iterator[tuple[str, str | None, list[Budget]]]:
    for budget in budgets:
        yield "supervised", None, [budget]
        if len(layout.development):
            rows = np.concatenate([budget.rows, layout.development])
            yield "supervised_equal_cost", None, [layout.budget(budget.size, rows)]
        if settings.recipe == "auto":
            yield "semi_supervised", None, [budget]
    for model, apart in uses_labels.items():
        for group in [[budget] for budget in budgets] if apart else [budgets]:
            yield "weak", model, group
            if settings.recipe == "auto":
                yield "auto", model, group


def _draw_budgets(layout: Layout, settings: StudySettings, seed: int) -> list[list[Budget]]:
    """For each fold, the budgets from smallest to largest."""
    orders = [
        draw_order(valid, layout.gold, settings.budgets_from, seed)
        for valid in layout.valid_by_fold
    ]
    if not settings.per_class:
        sizes = budget_sizes(settings, min(map(len, layout.valid_by_fold)), len(layout.gold))
        return [[layout.budget(size, order[:size]) for size in sizes] for order in orders]
    if layout.whole.rows.form == "tokens":
        raise BoxwrenchError("--per-class needs one class a row. Give --budgets, in documents.")
    by_size = {}
    for count in sorted(settings.per_class):
        drawn = [first_of_each_class(order, layout.whole.labels, count) for order in orders]
        by_size[round(sum(map(len, drawn)) / len(drawn))] = drawn
    return [
        [layout.budget(size, drawn[fold]) for size, drawn in by_size.items()]
        for fold in range(len(orders))
    ]
