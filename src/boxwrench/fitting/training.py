"""One model from all of a task's rules and clean labels, with an estimate of its score."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from boxwrench import progress
from boxwrench.bootstrap import score_with_interval
from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.fitting.base import Fitted, is_thread_safe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.own import OwnFitted, OwnRecipe
from boxwrench.fitting.registry import make_recipe, passed_over, resolve_recipe
from boxwrench.fitting.unread_rules import cost_of_unread_rules
from boxwrench.fitting.workspace import Workspace
from boxwrench.io.tables import Columns
from boxwrench.io.tables.label_cells import class_values
from boxwrench.kinds import kind_named
from boxwrench.metrics import Score, check_metric
from boxwrench.model.saved import WITHOUT_RULES, ModelCard, SavedModel
from boxwrench.own_code import is_plug_in
from boxwrench.task import Role, Task, class_key


def train_model(
    task: Task,
    settings: EndModelSettings,
    *,
    label_model: Any,
    end_model: Any,
    recipe: Any,
    seed: int,
    columns: Columns,
    scored: bool,
) -> SavedModel:
    """Learn from the pool's votes, and from the labels of the validation and development rows."""
    if not isinstance(seed, Integral) or seed < 0:
        raise BoxwrenchError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    # A study's folds score the very rows that they spend.
    task = task.revoking(Role.TEST, task.has(Role.VALID))
    kind, settings = kind_named(task.kind), settings.for_task(task)
    check_metric(settings.metric, kind.metrics(task.classes))
    own = OwnRecipe(recipe, task.kind) if is_plug_in(recipe) else None
    recipe = own.name if own else resolve_recipe(recipe, task.kind, settings)
    labels = Labels.of(task, task.rows_with(Role.VALID)) + Labels.development(task)
    _check_teachable(task, labels, recipe)
    kind.make_label_model(label_model, len(task.classes), seed)
    # A study may read the votes that came with its test rows, but new text comes with none.
    task = replace(task, kept_rules=task.kept_rules or ())
    workspace = Workspace.of(task, settings, label_model, end_model)
    if missing := {} if own else passed_over(workspace, labels):
        warn(
            f"The rules often vote for {listed([task.classes[label] for label in missing])}, but "
            "no row has such a label. The rules' labels are used for some rows. For a better "
            "model, and a score of every class, label a random sample: `boxwrench sample` draws "
            "one."
        )
    with progress.step("Training"):
        fitted = (own or make_recipe(recipe)).fit(workspace, labels, seed)
    if isinstance(fitted, OwnFitted):
        raise BoxwrenchError(
            f"The model of {recipe} cannot be saved without pickle, so only a study can use it. "
            "`train` takes a recipe that returns what workspace.train gives."
        )
    for message in fitted.warnings:
        warn(message)
    remark = ", only on the classes that have labels" if missing else ""
    test = Labels.of(task, task.rows_with(Role.TEST))
    featurizer = fitted.featurizer
    assert featurizer is not None
    facts = featurizer.describe(workspace.encoded.inputs) | {
        "recipe": recipe,
        "clean_labels": len(labels),
        "development_labels": len(labels) - len(labels.random),
        "pool_rows": len(workspace.pool),
        "rules": workspace.votes.without_default().n_rules,
    }
    scores = _scores(fitted, test, remark, is_thread_safe(recipe, workspace)) if scored else []
    if scored and fitted.unread_rules:
        warn(cost_of_unread_rules(fitted, test, scores))
    card = ModelCard(
        kind=task.kind,
        form=task.whole.rows.form,
        classes=list(task.classes),
        columns=Columns(columns.text, columns.label, columns.split),
        label_model=str(label_model),
        end_model=settings,
        seed=int(seed),
        facts=facts,
        scores=scores,
        values=class_values(task.classes, task.label_type),
        descriptions={
            name: task.descriptions[class_key(name)]
            for name in kind.scored_classes(task.classes)
            if task.descriptions
        },
        joiners=kind.joiners(task),
    )
    return SavedModel(card, featurizer, fitted.classifier)


def _check_teachable(task: Task, labels: Labels, recipe: str) -> None:
    taught = np.union1d(task.train.votes.labels, labels.values)
    if taught.size:
        kind_named(task.kind).check_taught(task, taught)
        return
    if not task.has(Role.POOL).any() and task.has(Role.TEST).any():
        cause = "every row is marked test."
    elif task.train.votes.n_rules:
        cause = "no rule fires on it."
    elif len(task.classes) < 2:
        cause = "no rules were given. To learn from the classes' names alone, give --classes."
    elif recipe != "auto" or task.whole.rows.form != "text":
        cause = "no rules were given. Only the auto recipe learns from names, and only for texts."
    else:
        return
    raise BoxwrenchError(f"{task.name} has nothing to learn from: no labels, and {cause}")


def _scores(fitted: Fitted, test: Labels, remark: str, threads: bool) -> list[Score]:
    """The model's own and then, on the same rows, those of the same recipe without the rules."""
    workspace, n_folds = fitted.workspace, len(fitted.folds())
    if not n_folds and not len(test):
        return []
    compares = fitted.uses_rules and len(np.unique(fitted.labels.values)) > 1
    compares &= not isinstance(fitted.recipe, OwnRecipe)  # which may well need rules
    with progress.step("Scoring", 2 * n_folds + 1 if compares else n_folds) as advance:
        scores = list(_scores_of(fitted, test, remark, "", advance, threads))
        if compares:
            unaided = replace(fitted, workspace=workspace.without_rules())
            if len(test):  # only the test rows need the fit to all of the labels
                unaided = fitted.recipe.fit(unaided.workspace, fitted.labels, fitted.seed)
            advance(1)
            scores += _scores_of(unaided, test, remark, WITHOUT_RULES, advance, threads)
    return scores


def _scores_of(
    fitted: Fitted,
    test: Labels,
    remark: str,
    suffix: str,
    advance: Callable[[int], object],
    threads: bool,
) -> Iterator[Score]:
    metric = fitted.workspace.settings.metric
    if held := fitted.out_of_fold(advance, threads):
        method = "held out" if len(fitted.folds()) == 1 else "cross-validated"
        yield score_with_interval(fitted.outcomes(*held), metric, method + remark + suffix)
    if len(test):
        outcomes = fitted.outcomes(test, fitted.predict_proba(test.rows))
        yield score_with_interval(outcomes, metric, "test" + suffix)
