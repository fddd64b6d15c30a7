"""One model from all of a task's rules and clean labels, with an estimate of its score."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from boxwrench import progress
from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.fitting import evidence
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.own import OwnFitted, OwnRecipe
from boxwrench.fitting.registry import make_recipe, passed_over, resolve_recipe
from boxwrench.fitting.scoring import score_model
from boxwrench.fitting.unread_rules import cost_of_unread_rules
from boxwrench.fitting.workspace import Workspace
from boxwrench.io.tables import Columns
from boxwrench.io.tables.label_cells import class_values
from boxwrench.kinds import kind_named, supports
from boxwrench.metrics import check_metric
from boxwrench.model.rules import ModelRules
from boxwrench.model.saved import ModelCard, SavedModel
from boxwrench.own_code import is_plug_in
from boxwrench.rules.kept import KeptRules
from boxwrench.task import Role, Task, class_key
from boxwrench.votes import Floats, Ints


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
    keep_texts: bool = False,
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
    fitter = own or make_recipe(recipe)
    workspace = Workspace.of(task, settings, label_model, end_model)
    workspace = replace(workspace, open_classes=task.open_classes)
    if keep_texts:
        evidence.check_keeps_texts(workspace)
    if missing := {} if own else passed_over(workspace, labels):
        warn(
            f"The rules often vote for {listed([task.classes[label] for label in missing])}, but "
            "no row has such a label. The rules' labels are used for some rows. For a better "
            "model, and a score of every class, label a random sample: `boxwrench sample` draws "
            "one."
        )
    with progress.step("Training"):
        fitted = fitter.fit(workspace, labels, seed)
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
        "recipe": "auto" if recipe == "tuned" and fitted.recipe is not fitter else recipe,
        "clean_labels": len(labels),
        "development_labels": len(labels) - len(labels.random),
        "pool_rows": len(workspace.pool),
        "rules": workspace.votes.without_default().n_rules,
    }
    rules = _model_rules(task)
    overrule = partial(_overrule, task, rules)
    scores, held = score_model(fitted, test, remark, recipe, overrule) if scored else ([], None)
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
        label_counts=evidence.label_counts(workspace, labels),
        data_hash=evidence.data_hash(workspace, labels),
        packages=evidence.package_versions(settings),
    )
    kept = evidence.gather_evidence(fitted, held, keep_texts)
    return SavedModel(card, featurizer, fitted.classifier, kept, rules)


def _model_rules(task: Task) -> ModelRules | None:
    if task.kept_rules and supports(task.kind, "class probabilities"):
        return ModelRules(KeptRules(task.classes, task.kept_rules))
    return None


def _overrule(task: Task, rules: ModelRules | None, rows: Ints, probabilities: Floats) -> Floats:
    if rules is None:
        return probabilities
    return rules.overrule(task.whole.rows.take(rows), probabilities, kind_named(task.kind))


def _check_teachable(task: Task, labels: Labels, recipe: str) -> None:
    taught = np.union1d(task.train.votes.labels, labels.values)
    if taught.size:
        kind_named(task.kind).check_taught(task, taught)
        return
    if not task.has(Role.POOL).any() and task.has(Role.TEST).any():
        cause = "every row is marked test."
    elif task.train.votes.as_cast.rows.size:
        cause = "no vote for a class is left once the votes against are counted."
    elif task.train.votes.n_rules:
        cause = "no rule fires on it."
    elif len(task.classes) < 2:
        cause = "no rules were given. To learn from the classes' names alone, give --classes."
    elif recipe not in ("auto", "tuned") or task.whole.rows.form != "text":
        cause = "no rules were given. Only the auto recipe learns from names, and only for texts."
    else:
        return
    raise BoxwrenchError(f"{task.name} has nothing to learn from: no labels, and {cause}")
