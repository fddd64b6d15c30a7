"""A job: a pure function from a few clean labels and the shared, unlabelled inputs to a record."""

import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import msgspec
import numpy as np

from boxwrench.end_models.base import (
    Classifier,
    EndModelSettings,
    Examples,
    Featurizer,
    Inputs,
    Learner,
    StopsEarly,
)
from boxwrench.end_models.features import Features
from boxwrench.end_models.linear import LinearLearner
from boxwrench.end_models.recipe import AutoRecipe, name_rows
from boxwrench.errors import BoxwrenchWarning
from boxwrench.label_models import ClassWithoutRuleWarning
from boxwrench.metrics import Predictions
from boxwrench.study.kinds import Kind
from boxwrench.study.records import Record, Run
from boxwrench.task import UNKNOWN, Task
from boxwrench.votes import Ints, Votes, ranges

AUTO_CURVES = ("auto", "semi_supervised")


@dataclass(frozen=True)
class Unlabelled:
    """Rows as models see them: the end model's inputs, and the rules' votes on each target."""

    inputs: Inputs
    votes: Votes
    offsets: Ints

    def take(self, rows: Ints) -> "Unlabelled":
        starts, stops = self.offsets[rows], self.offsets[rows + 1]
        offsets = np.concatenate([[0], np.cumsum(stops - starts)])
        return Unlabelled(self.inputs.take(rows), self.votes.take(ranges(starts, stops)), offsets)


@dataclass(frozen=True)
class Labelled:
    rows: Unlabelled
    labels: Ints

    def examples(self, n_classes: int) -> Examples:
        targets = np.zeros((len(self.labels), n_classes), dtype=np.float32)
        targets[np.arange(len(targets)), self.labels] = 1
        return Examples(self.rows.inputs, targets, self.rows.votes)


@dataclass(frozen=True)
class Shared:
    """What all of a study's jobs read. It holds no label."""

    kind: Kind
    n_classes: int
    learner: Learner
    label_models: dict[str, Any]
    rows: Unlabelled
    pool: Ints
    test_by_fold: list[Ints]
    class_names: Inputs | None = None  # as texts, for the auto recipe


class Budget(msgspec.Struct, frozen=True):
    """`size` is its place on the curve; `rows` index `Shared.rows`, and `labels` are theirs."""

    size: int
    rows: list[int]
    labels: list[int]

    def labelled(self, rows: Unlabelled) -> Labelled:
        return Labelled(rows.take(np.array(self.rows, dtype=int)), np.array(self.labels, dtype=int))


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """A "weak" job draws the curves label_model, weak and cft; any other, the one that it names."""

    curve: str
    label_model: str | None = None
    seed: int
    fold: int
    budgets: list[Budget]
    stop_on: Budget | None = None  # the validation split, for a run on gold training labels


def run_job(shared: Shared, keyed: tuple[str, Job]) -> Record:
    key, job = keyed
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BoxwrenchWarning)
        warnings.simplefilter("ignore", ClassWithoutRuleWarning)  # the study names those itself
        runs = [
            Run(
                curve=curve,
                label_model=job.label_model,
                labels=size,
                seed=job.seed,
                fold=job.fold,
                predictions=predictions,
            )
            for curve, size, predictions in _predictions(shared, job)
        ]
    raised = [str(w.message) for w in caught if issubclass(w.category, BoxwrenchWarning)]
    return Record(key=key, runs=runs, warnings=raised, seconds=time.perf_counter() - started)


def _predictions(shared: Shared, job: Job) -> Iterator[tuple[str, int, Predictions]]:
    kind, learner = shared.kind, shared.learner
    test = shared.rows.take(shared.test_by_fold[job.fold])
    budgets = [budget.labelled(shared.rows) for budget in job.budgets]
    examples = [budget.examples(shared.n_classes) for budget in budgets]

    def predict(classifier: Classifier) -> Predictions:
        return kind.decode(classifier.predict_proba(test.inputs), test.offsets)

    if job.stop_on is not None and isinstance(learner, StopsEarly):
        valid = job.stop_on.labelled(shared.rows).examples(shared.n_classes)
        yield (
            job.curve,
            job.budgets[0].size,
            predict(learner.fit_gold(examples[0], valid, job.seed)),
        )
        return
    model = pool = None
    if job.label_model is not None:
        choice = shared.label_models[job.label_model]
        model = kind.make_label_model(choice, shared.n_classes, job.seed)
        pool = weakly_label(kind, model, shared.rows.take(shared.pool), budgets)
    if job.curve in AUTO_CURVES:
        recipe = auto_recipe(learner, shared.rows.inputs.take(shared.pool), shared.class_names)
        for budget, clean in zip(job.budgets, examples, strict=True):
            yield job.curve, budget.size, predict(recipe.fit(clean, pool, job.seed))
        return
    if pool is None:
        for budget, clean in zip(job.budgets, examples, strict=True):
            yield job.curve, budget.size, predict(learner.fit_clean(clean, job.seed))
        return
    voted = kind.vote(model, test.votes, test.offsets)
    weak_models = learner.fit_weak(pool, examples, job.seed)
    for weak, budget, clean in zip(weak_models, job.budgets, examples, strict=True):
        yield "label_model", budget.size, voted
        yield "weak", budget.size, predict(weak)
        yield "cft", budget.size, predict(learner.fit_clean(clean, job.seed, start=weak))


def suits_auto(task: Task, settings: EndModelSettings) -> bool:
    return task.kind == "classification" and settings.name == "linear"


def auto_recipe(learner: Learner, pool: Inputs, names: Inputs | None) -> AutoRecipe:
    return AutoRecipe.of(
        cast(LinearLearner, learner), cast(Features, pool), cast(Features | None, names)
    )


def name_inputs(featurizer: Featurizer, task: Task) -> Inputs | None:
    """The class names as rows. A relation is between entities, which a name does not have."""
    if task.train.rows.form != "text":
        return None
    with warnings.catch_warnings(action="ignore"):
        return featurizer.transform(name_rows(task.classes))


def weakly_label(kind: Kind, model: Any, pool: Unlabelled, budgets: Sequence[Labelled]) -> Examples:
    """Fit the label model, and return the pool with its soft labels."""
    votes, offsets, labels = pool.votes, pool.offsets, np.full(len(pool.votes), UNKNOWN)
    if model.uses_labels:
        [clean] = budgets  # soft labels that depend on one budget cannot serve another
        votes = Votes.concat([votes, clean.rows.votes])
        offsets = np.concatenate([offsets, offsets[-1] + clean.rows.offsets[1:]])
        labels = np.concatenate([labels, clean.labels])
    kind.fit_label_model(model, votes, offsets, labels)
    return Examples(pool.inputs, kind.soft_labels(model, pool.votes, pool.offsets), pool.votes)
