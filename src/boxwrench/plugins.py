"""For a method of your own: the types that a recipe is handed, and checks of each contract.

A check fits the plug-in three times on part of the `example` task, and raises a `BoxwrenchError`
that says what it broke. Our own methods pass the same checks. A plug-in must:

- give answers of the right shape, even from a budget that lacks some classes;
- repeat its answers for the same labels and seed, even after a fit on more labels;
- answer a row alike in any order of rows and, unless it is a label model, among any others;
- do better than naming the commonest class, and survive being sent to another process.
"""

import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from boxwrench.end_models.registry import end_model_settings
from boxwrench.errors import BoxwrenchError, collecting_warnings
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.own import OwnRecipe
from boxwrench.fitting.paper import Cft
from boxwrench.fitting.registry import make_recipe, resolve_recipe
from boxwrench.metrics import score
from boxwrench.own_code import is_plug_in, name_of, running
from boxwrench.task import Role, Task
from boxwrench.votes import ABSTAIN, Floats, Ints, Votes
from boxwrench.workflows.tasks import load_task

__all__ = ["Labels", "Workspace", "check_end_model", "check_label_model", "check_recipe"]

_POOL_ROWS, _FEW_LABELS, _MORE_LABELS = 300, 12, 60  # the few leave out some of the 14 classes
_RULES = 5
_SEED = 1
_TOLERANCE = 1e-4

_Predict = Callable[[Ints], Floats]


def check_label_model(label_model: Any, *, encoder: str | None = None) -> None:
    """Raise an error if a label model breaks its contract.

    Args:
        label_model: Anything that `label_model=` takes. Its answers may depend on all the rows that
            it gets.
        encoder: A Hugging Face model or a folder; "none" works offline.
    """

    def fit(workspace: Workspace, labels: Labels) -> _Predict:
        model = workspace.weakly_label(labels, _SEED).model
        return lambda rows: workspace.shown(model, rows).predict_proba(workspace.votes_on(rows))

    _check(label_model, fit, encoder, label_model=label_model, row_by_row=False)


def check_end_model(end_model: Any, *, encoder: str | None = None, **options: Any) -> None:
    """Raise an error if an end model breaks its contract.

    Args:
        end_model: Anything that `end_model=` takes.
        encoder: A Hugging Face model or a folder; "none" works offline.
        options: `metric`, `max_steps` or `end_model_options`, as in `boxwrench.train`.
    """

    def fit(workspace: Workspace, labels: Labels) -> _Predict:
        return Cft().fit(workspace, labels, _SEED).predict_proba

    _check(end_model, fit, encoder, end_model=end_model, **options)


def check_recipe(recipe: Any, *, encoder: str | None = None) -> None:
    """Raise an error if a recipe breaks its contract.

    Args:
        recipe: Anything that `recipe=` takes.
        encoder: A Hugging Face model or a folder; "none" works offline.
    """

    def fit(workspace: Workspace, labels: Labels) -> _Predict:
        kind = workspace.kind.name
        if is_plug_in(recipe):
            return OwnRecipe(recipe, kind).fit(workspace, labels, _SEED).predict_proba
        ours = make_recipe(resolve_recipe(recipe, kind, workspace.settings))
        return ours.fit(workspace, labels, _SEED).predict_proba

    _check(recipe, fit, encoder)


def _check(
    choice: Any,
    fit: Callable[[Workspace, Labels], _Predict],
    encoder: str | None,
    *,
    label_model: Any = "majority",
    end_model: Any = "linear",
    row_by_row: bool = True,
    **options: Any,
) -> None:
    name = name_of(choice)
    with running(f"{name} cannot be sent to another process, for --jobs"):
        pickle.loads(cloudpickle.dumps(choice))
    with collecting_warnings():  # they would be about the example
        task = _small_task()
        settings = end_model_settings(end_model, encoder, **options).for_task(task)
        workspace = Workspace.of(task, settings, label_model, end_model)
        valid, test = task.rows_with(Role.VALID), task.rows_with(Role.TEST)
        few, more = (Labels.of(task, valid[:size]) for size in (_FEW_LABELS, _MORE_LABELS))
        first = fit(workspace, few)(test)
        predict = fit(workspace, more)
        answers, order = predict(test), np.random.default_rng(0).permutation(len(test))
        faults = []
        if _differ(fit(workspace, few)(test), first):
            faults.append(
                "A fit with the same labels and seed gave other answers. Draw random numbers from "
                "the seed, and keep nothing between fits."
            )
        if _differ(predict(test[order]), answers[order]):
            faults.append("Its answers change with the order of the rows that it predicts.")
        if row_by_row and _differ(predict(test[:7]), answers[:7]):
            faults.append("Its answer for a row changes with the other rows that it predicts.")
    gold = task.test.labels
    if score("accuracy", gold, answers) <= np.bincount(gold).max() / len(gold):
        faults.append("It does no better than the commonest class. Are its classes in order?")
    if faults:
        raise BoxwrenchError("\n- ".join([f"{name} breaks the contract:", *faults]))


def _small_task() -> Task:
    """With simulated votes, which suit every label model, as keyword rules would not."""
    task = load_task("example")
    task = task.revoking(Role.POOL, task.rows_with(Role.POOL)[_POOL_ROWS:]).without_unused()
    gold, random = task.whole.labels[:, None], np.random.default_rng(0)
    right, guess, voting = random.random((3, len(gold), _RULES))
    votes = np.where(right < 0.8, gold, (guess * len(task.classes)).astype(int))
    cast = Votes.from_dense(np.where(voting < 0.5, votes, ABSTAIN))
    return replace(task, whole=replace(task.whole, votes=cast))


def _differ(these: Floats, those: Floats) -> bool:
    return not np.allclose(these, those, atol=_TOLERANCE)
