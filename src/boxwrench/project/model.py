"""A project's model, and what it says of rows that it had not learned from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from boxwrench.fitting.base import FOLDS, Fitted, OutOfFold
from boxwrench.fitting.choosing import fit_if_taught
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.scoring import without_lone_classes
from boxwrench.fitting.workspace import Workspace
from boxwrench.folds import assign_folds
from boxwrench.task import Origin, Role, Task


@dataclass(frozen=True, eq=False)
class Model:
    """Each part is fitted when it is first asked for."""

    workspace: Workspace
    labels: Labels
    seed: int

    @classmethod
    def of(cls, task: Task, workspace: Workspace, seed: int) -> "Model":
        labels = Labels.of(task, task.rows_with(Role.VALID)) + Labels.development(task)
        if task.open_classes:
            workspace = replace(workspace, open_classes=True)
        return cls(workspace, labels, seed)

    @cached_property
    def fitted(self) -> Fitted | None:
        return fit_if_taught(self.workspace, self.labels, self.seed)

    @cached_property
    def on_random(self) -> OutOfFold | None:
        """The very predictions that `train` scores."""
        return self._out_of_fold(self.workspace)

    @cached_property
    def on_random_without_rules(self) -> OutOfFold | None:
        return self._out_of_fold(self.workspace.without_rules())

    def _out_of_fold(self, workspace: Workspace) -> OutOfFold | None:
        if self.fitted is None:
            return None
        held = replace(self.fitted, workspace=workspace).out_of_fold(threads=True)
        return without_lone_classes(held, self.workspace.lone_classes(self.labels))

    @cached_property
    def on_others(self) -> OutOfFold | None:
        """The same for the labels that are not random, which may be looked at and mended."""
        labels, fitted = self.labels, self.fitted
        others = np.flatnonzero(labels.origins != Origin.RANDOM)
        if fitted is None or len(others) < FOLDS:
            return None
        folds = assign_folds(
            self.workspace.encoded.groups[labels.rows[others]], FOLDS, seed=self.seed
        )
        return fitted.hold_out([others[folds == fold] for fold in np.unique(folds)], threads=True)
