"""The rows of each fold and budget. This is the only place where a job is handed labels."""

from functools import cached_property

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.fitting import Labels
from boxwrench.folds import content_ranks, text_groups
from boxwrench.kinds import supports
from boxwrench.study.budgets import budget_sizes, draw_order, first_of_each_class
from boxwrench.study.jobs import JobLabels
from boxwrench.study.plan import ACTIVE, Job, Outline, require_gold
from boxwrench.study.settings import StudySettings
from boxwrench.task import UNKNOWN, Role, Task
from boxwrench.votes import Ints


class Draws:
    """Rows are drawn from the order of their content, so their order in the table has no say."""

    def __init__(self, task: Task, settings: StudySettings) -> None:
        self._task, self._settings = task, settings
        self.llm_labels = np.full(len(task.whole), UNKNOWN)  # until a chat model is asked
        whole, test = task.whole, task.rows_with(Role.TEST)
        order = np.argsort(content_ranks(whole, text_groups(whole.rows)), kind="stable")
        valid, pool = (order[task.has(role)[order]] for role in (Role.VALID, Role.POOL))
        self.gold: Ints = pool[np.isin(pool, whole.labelled_rows)]
        self.valid_by_fold, self.test_by_fold = [valid], [test]
        if (folds := task.row_folds) is not None:
            numbers = np.unique(folds[test])
            self.valid_by_fold = [valid[folds[valid] != number] for number in numbers]
            self.test_by_fold = [test[folds[test] == number] for number in numbers]

    @property
    def test(self) -> Ints:
        return np.concatenate(self.test_by_fold)

    @cached_property
    def outline(self) -> Outline:
        task, settings = self._task, self._settings
        require_gold(settings, len(self.gold))
        if settings.per_class:
            sizes = list(self._count_by_size)
        else:
            sizes = budget_sizes(settings, min(map(len, self.valid_by_fold)), len(self.gold))
        return Outline(
            kind=task.kind,
            sizes=sizes,
            n_folds=len(self.test_by_fold),
            n_gold=len(self.gold),
            has_development=bool(task.has(Role.DEVELOPMENT).any()),
            has_names=task.whole.rows.form == "text",
        )

    def labels_of(self, job: Job) -> JobLabels:
        task, valid = self._task, self.valid_by_fold[job.fold]
        nothing = Labels.of(task, [])
        if job.curve == "oracle":
            order = draw_order(valid, self.gold, "train", job.seed)
            budgets = [Labels.of(task, order[:size]) for size in job.sizes]
            return JobLabels(budgets, nothing, stop_on=Labels.of(task, valid))
        if job.curve in ACTIVE:
            return JobLabels([self._answers(job)], Labels.development(task), stop_on=nothing)
        budgets = [Labels.of(task, self._budget(size, job.seed, job.fold)) for size in job.sizes]
        if job.curve == "llm_labels":
            answered = [budget.rows[self.llm_labels[budget.rows] != UNKNOWN] for budget in budgets]
            budgets = [Labels.of_classes(rows, self.llm_labels[rows]) for rows in answered]
        development = Labels.development(task) if job.uses_development else nothing
        return JobLabels(budgets, development, stop_on=nothing)

    @cached_property
    def choosable(self) -> Ints:
        """The gold training rows, or none if they are too few to choose every budget from."""
        rows = self.gold[~self._task.has(Role.DEVELOPMENT)[self.gold]]
        return rows if len(rows) >= max(self.outline.sizes) else rows[:0]

    def _answers(self, job: Job) -> Labels:
        if not self.choosable.size:
            return Labels.of(self._task, self._order(job.seed, job.fold))
        return Labels.of(self._task, draw_order(self.gold[:0], self.choosable, "train", job.seed))

    def _budget(self, size: int, seed: int, fold: int) -> Ints:
        order = self._order(seed, fold)
        if size and self._settings.per_class:
            return first_of_each_class(order, self._task.whole.labels, self._count_by_size[size])
        return order[:size]

    def _order(self, seed: int, fold: int) -> Ints:
        return draw_order(self.valid_by_fold[fold], self.gold, self._settings.budgets_from, seed)

    @cached_property
    def _count_by_size(self) -> dict[int, int]:
        """For --per-class: each budget's mean size over the folds, and its labels a class."""
        if not supports(self._task.kind, "per-class budgets"):
            raise BoxwrenchError("--per-class needs one class a row. Give --budgets, in documents.")
        orders = [self._order(1, fold) for fold in range(len(self.valid_by_fold))]
        by_size = {}
        for count in sorted(self._settings.per_class):
            drawn = [first_of_each_class(order, self._task.whole.labels, count) for order in orders]
            by_size[round(sum(map(len, drawn)) / len(drawn))] = count
        return by_size
