"""One model from all of a task's rules and clean labels, with an estimate of its score."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from boxwrench import progress
from boxwrench.end_models.base import Classifier, EndModelSettings, Featurizer, Learner
from boxwrench.end_models.recipe import AutoRecipe
from boxwrench.errors import BoxwrenchError, BoxwrenchWarning, listed, warn
from boxwrench.label_models import ClassWithoutRuleWarning
from boxwrench.metrics import Outcomes, check_metric
from boxwrench.rules.analysis.statistics import wilson_interval
from boxwrench.study.bootstrap import resample
from boxwrench.study.jobs import (
    Labelled,
    Unlabelled,
    auto_recipe,
    name_inputs,
    suits_auto,
    weakly_label,
)
from boxwrench.study.kinds import Kind, kind_named
from boxwrench.study.sampling_check import passed_over
from boxwrench.study.settings import check_recipe
from boxwrench.task import Rows, Split, Task
from boxwrench.votes import Ints

FOLDS = 5
_FEWEST_TO_SCORE = 10
_ENOUGH_FOR_ONE_FOLD = 3_000


class Score(msgspec.Struct, frozen=True, kw_only=True):
    """A score on rows that the model had not learned from, with its 95% interval."""

    metric: str
    value: float
    low: float
    high: float
    rows: int
    method: str


@dataclass(frozen=True)
class Trained:
    featurizer: Featurizer
    classifier: Classifier
    facts: dict[str, Any]
    scores: list[Score]


@dataclass(frozen=True)
class _Trainer:
    kind: Kind
    learner: Learner
    n_classes: int
    label_model: Any
    seed: int
    pool: Unlabelled
    auto: AutoRecipe | None

    def fit(self, clean: Labelled) -> Classifier:
        examples = clean.examples(self.n_classes)
        pool = None
        if self.pool.votes.covered.any():
            model = self.kind.make_label_model(self.label_model, self.n_classes, self.seed)
            pool = weakly_label(self.kind, model, self.pool, [clean])
        if self.auto is not None:
            return self.auto.fit(examples, pool, self.seed)
        if pool is None:
            return self.learner.fit_clean(examples, self.seed)
        [weak] = self.learner.fit_weak(pool, [examples], self.seed)
        return self.learner.fit_clean(examples, self.seed, weak) if len(clean.labels) else weak

    def judge(self, classifier: Classifier, held: Labelled) -> Outcomes:
        offsets = held.rows.offsets
        predictions = self.kind.decode(classifier.predict_proba(held.rows.inputs), offsets)
        return self.kind.outcomes(held.labels, predictions, offsets, self.n_classes)


def train_on(
    task: Task,
    settings: EndModelSettings,
    label_model: Any,
    recipe: str,
    seed: int,
    scored: bool = True,
) -> Trained:
    """Learn from the pool's votes, and from the labels of the validation and development rows."""
    kind, n_classes = kind_named(task.kind), len(task.classes)
    check_metric(settings.metric, kind.metrics(task.classes))
    check_recipe(recipe)
    _check(task)
    kind.make_label_model(label_model, n_classes, seed)
    test = task.test if scored and task.folds is None else task.train.take([])
    parts = [task.train, task.development or task.train.take([]), task.valid, test]
    whole = Split.concat(parts)
    pool, development, valid, tested = np.split(
        np.arange(len(whole)), np.cumsum([len(part) for part in parts])[:-1]
    )
    learner = kind.make_learner(settings, n_classes, whole.rows.form)
    featurizer = learner.fit_featurizer(whole.rows.take(np.arange(len(whole) - len(test))))
    rows = Unlabelled(featurizer.transform(whole.rows), whole.votes, whole.rows.offsets)
    unlabelled, auto = rows.take(pool), None
    if recipe == "auto" and suits_auto(task, settings):
        auto = auto_recipe(learner, unlabelled.inputs, name_inputs(featurizer, task))
    trainer = _Trainer(kind, learner, n_classes, label_model, seed, unlabelled, auto)

    clean = np.concatenate([development, valid])
    stand_ins, labels = _stand_ins(task, whole.take(clean), seed), whole.labels.copy()
    labels[list(stand_ins)] = list(stand_ins.values())
    taught = np.array([*clean, *stand_ins], dtype=np.int64)

    def labelled(indices: Ints) -> Labelled:
        return Labelled(rows.take(indices), labels[whole.rows.targets_of(indices)])

    # Rules flatter the rows that they were written on, so those are scored only for want of others.
    unread = len(valid) >= _FEWEST_TO_SCORE
    one_fold = settings.name != "linear" or len(clean) > _ENOUGH_FOR_ONE_FOLD
    folds = list(_folds(whole.rows, valid if unread else clean, seed)) if scored else []
    folds, outcomes = folds[: 1 if one_fold else None], []
    with warnings.catch_warnings(), progress.step("Training", len(folds) + 1) as advance:
        warnings.simplefilter("ignore", ClassWithoutRuleWarning)
        classifier = trainer.fit(labelled(taught))
        advance(1)
        warnings.simplefilter("ignore", BoxwrenchWarning)  # the folds would only repeat them
        for held in folds:
            without = trainer.fit(labelled(np.setdiff1d(taught, held)))
            outcomes.append(trainer.judge(without, labelled(held)))
            advance(1)
    scores = []
    if outcomes:
        method = "held out" if one_fold else "cross-validated"
        method += "" if unread or not len(development) else ", on rows read to write the rules"
        method += ", only on the classes that have labels" if stand_ins else ""
        scores.append(_score(Outcomes.concat(outcomes), settings.metric, method))
    if len(tested):
        scores.append(_score(trainer.judge(classifier, labelled(tested)), settings.metric, "test"))
    facts = featurizer.describe(rows.inputs) | {
        "recipe": "paper" if auto is None else "auto",
        "clean_labels": len(clean),
        "pool_rows": len(pool),
        "rules": whole.votes.without_default().n_rules,
    }
    return Trained(featurizer, classifier, facts, scores)


def _check(task: Task) -> None:
    clean = [split.labels for split in (task.valid, task.development) if split]
    taught = np.unique(np.concatenate([task.train.votes.labels, *clean]))
    if not taught.size:
        cause = "no rule fires on it" if task.train.votes.n_rules else "no rules were given"
        raise BoxwrenchError(f"{task.name} has nothing to learn from: no labels, and {cause}.")
    if task.kind == "tagging":
        if not taught.any():
            raise BoxwrenchError(f"No label and no rule marks an entity in {task.name}.")
    elif taught.size == 1:
        raise BoxwrenchError(
            f"The labels and rules of {task.name} name only the class {task.classes[taught[0]]!r}. "
            'Add rules or labels for another, or a default class: default = "other".'
        )
    untaught = [task.classes[i] for i in np.setdiff1d(np.arange(len(task.classes)), taught)]
    if untaught and task.kind == "classification":
        them = "them" if len(untaught) > 1 else "it"
        warn(
            f"No label and no vote teaches {listed(untaught)}, so the model knows little of {them}."
        )


def _stand_ins(task: Task, clean: Split, seed: int) -> dict[int, int]:
    """Pool rows, with the rules' label, for the classes that the labelling passed over.

    Without them, the clean labels would teach that those classes hardly occur.
    """
    if task.kind != "classification" or not len(clean):
        return {}
    missing = passed_over(task.train.votes, clean, len(task.classes))
    if missing:
        warn(
            f"The rules often vote for {listed([task.classes[label] for label in missing])}, but "
            "no row has such a label. Rows that the rules label stand in. For a better model, "
            "and a score of every class, label a random sample: `boxwrench sample` draws one."
        )
    usual = len(clean) // len(np.unique(clean.labels))
    shuffled = np.random.default_rng(seed).permutation
    return {int(row): label for label, rows in missing.items() for row in shuffled(rows)[:usual]}


def _folds(rows: Rows, among: Ints, seed: int) -> Iterator[Ints]:
    """The rows to hold out in turn. Equal texts stay together."""
    texts = Rows(rows.frame.select("text")).take(among).fingerprints()
    distinct, group = np.unique(texts, return_inverse=True)
    if len(distinct) >= _FEWEST_TO_SCORE:
        fold = np.random.default_rng(seed).permutation(len(distinct))[group] % FOLDS
        yield from (among[fold == number] for number in range(FOLDS))


def _score(outcomes: Outcomes, metric: str, method: str) -> Score:
    [resampled] = resample([[[outcomes]]], metric)
    low, high = np.quantile(resampled.replicates, [0.025, 0.975]).tolist()
    value = outcomes.score(metric)
    rows = outcomes.gold.shape[0]
    # Resampling rows that are all right finds no doubt, however few they are.
    if metric == "accuracy" or low == high:
        low, high = wilson_interval(round(value * rows), rows) or (low, high)
    return Score(metric=metric, value=value, low=low, high=high, rows=rows, method=method)
