"""Each row's class probabilities, which are the evidence that suggested rules rest on."""

from dataclasses import replace

import numpy as np

from boxwrench.end_models.base import EndModelSettings
from boxwrench.end_models.selection import class_balance
from boxwrench.fitting import Labels, Workspace
from boxwrench.fitting.registry import AutoOfKind
from boxwrench.kinds import kind_named, supports
from boxwrench.rules.views import View, read_view
from boxwrench.task import Role, Rows, Split, Task, has_label, indicator
from boxwrench.votes import Floats

# Chosen on rows set aside from training data. With no label to calibrate it, a model is too unsure.
_TEMPERATURE, _TEMPERATURE_WITHOUT_LABELS = 0.9, 0.75
_AROUND_ENTITIES = r"(?s)(?:\S+\s+){0,3}\S*<[12]>.*<[12]>\S*(?:\s+\S+){0,3}"


def pseudo_labels(task: Task, split: Split, encoder: str | None, seed: int) -> Floats:
    """Rows × classes, by the `auto` recipe on the split's labels and votes and the task's classes.

    A labelled row keeps its label.
    """
    whole = replace(split, rows=_as_texts(split.rows), votes=split.votes.without_default())
    roles = np.where(has_label(split.labels), Role.VALID, Role.POOL)
    searched = replace(task, whole=whole, roles=roles, row_folds=None)
    labels = Labels.of(searched, split.labelled_rows)
    settings = EndModelSettings(encoder=encoder, metric=kind_named(task.kind).default_metric)
    fitted = AutoOfKind().fit(Workspace.of(searched, settings), labels, seed)
    probabilities = fitted.predict_proba(np.arange(len(split)))
    known = indicator(labels.values, len(task.classes))
    if supports(task.kind, "exclusive classes"):
        temperature = _TEMPERATURE if len(labels) else _TEMPERATURE_WITHOUT_LABELS
        probabilities **= 1 / temperature
        # The recipe keeps half of the log prior, which would flatter a rule for a rare class.
        probabilities *= class_balance(known.sum(axis=0) * 1.0) ** 0.5
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    probabilities[labels.rows] = known
    return probabilities


def _as_texts(rows: Rows) -> Rows:
    """A relation as the words around its entities, which can be likened to a class's name."""
    if rows.form != "relation":
        return rows
    around = read_view(rows, View("masked")).str.extract(_AROUND_ENTITIES, 0)
    return Rows.from_texts(around.to_list())
