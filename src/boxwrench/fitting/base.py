"""A way to fit, and what comes of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from boxwrench.end_models.base import Classifier, Featurizer
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Workspace
from boxwrench.folds import assign_folds
from boxwrench.io.threads import thread_map
from boxwrench.metrics import Outcomes, Predictions
from boxwrench.own_code import is_plug_in
from boxwrench.task import Origin
from boxwrench.votes import Floats, Ints

FOLDS = 5
FEWEST_TO_SCORE = 10  # distinct texts with a random label
_ENOUGH_FOR_ONE_FOLD = 3_000


class Recipe(ABC):
    """Keeps no state. It sees the workspace and its own labels, never a task."""

    @abstractmethod
    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> "Fitted": ...

    def fit_path(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator["Fitted"]:
        """What `fit` gives for each budget. A recipe may share work between them."""
        for labels in budgets:
            yield self.fit(workspace, labels, seed)


class PathRecipe(Recipe):
    """A recipe that shares work between budgets. One fit is a path of one budget."""

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> "Fitted":
        [fitted] = self.fit_path(workspace, [labels], seed)
        return fitted

    @abstractmethod
    def fit_path(
        self, workspace: Workspace, budgets: Sequence[Labels], seed: int
    ) -> Iterator["Fitted"]: ...


def is_thread_safe(recipe: str, workspace: Workspace, *label_models: Any) -> bool:
    """Whether fits may run side by side. PyTorch and plug-ins may keep state in the process."""
    is_ours = recipe in ("auto", "paper") and workspace.settings.name == "linear"
    return is_ours and not any(map(is_plug_in, (workspace.label_model, *label_models)))


class OutOfFold(NamedTuple):
    """Labelled rows, and each target's probabilities from a model that had not learned it."""

    labels: Labels
    probabilities: Floats


@dataclass(frozen=True, eq=False)
class Fitted:
    """A classifier, with all that it takes to fit it again."""

    recipe: Recipe
    workspace: Workspace
    labels: Labels
    seed: int
    classifier: Classifier
    _: KW_ONLY
    label_model: Any = None
    start: "Fitted | None" = None  # the weak model, if this one went on from it
    warnings: tuple[str, ...] = ()

    @property
    def steps(self) -> tuple[int, ...]:
        """Of a transformer: the step that was kept from each stage."""
        classifier: Any = self.classifier
        return classifier.steps if self.workspace.settings.name == "transformer" else ()

    @property
    def featurizer(self) -> Featurizer | None:
        """What makes the classifier's inputs from new rows."""
        return self.workspace.featurizer

    @property
    def uses_rules(self) -> bool:
        """Whether it would be another model without them."""
        return self.workspace.has_rules

    @property
    def unread_rules(self) -> list[str]:
        """Those whose votes the classifier would read, if a saved model could hold them."""
        return []

    def predict_proba(self, rows: Ints) -> Floats:
        return self.workspace.probabilities(self.classifier, rows)

    def predict(self, rows: Ints) -> Predictions:
        return self.workspace.kind.decode(self.predict_proba(rows), self.workspace.offsets_of(rows))

    def folds(self) -> list[Ints]:
        """The places in `labels` to hold out in turn: random ones, unless they are too few.

        One fold is held out where a fit is slow, or that fold is large enough by itself.
        """
        random = np.flatnonzero(self.labels.origins == Origin.RANDOM)
        groups = self.workspace.encoded.groups[self.labels.rows[random]]
        if len(np.unique(groups)) < FEWEST_TO_SCORE:
            return []
        is_slow = self.workspace.settings.name != "linear"
        n_scored = 1 if is_slow or len(self.labels) > _ENOUGH_FOR_ONE_FOLD else FOLDS
        folds = assign_folds(groups, FOLDS, seed=self.seed)
        return [random[folds == fold] for fold in range(n_scored)]

    def out_of_fold(
        self, advance: Callable[[int], object] = int, threads: bool = False
    ) -> OutOfFold | None:
        """Each fold runs the whole recipe again, label model included, and calls `advance(1)`."""
        return self.hold_out(folds, advance, threads) if (folds := self.folds()) else None

    def hold_out(
        self, folds: list[Ints], advance: Callable[[int], object] = int, threads: bool = False
    ) -> OutOfFold:
        """Predict the labels at each of these sets of places from all of the others."""
        groups = self.workspace.encoded.groups[self.labels.rows]

        def refit(held: Ints) -> Floats:
            # A copy of a held-out text would give its label away, however it was labelled.
            others = self.labels.take(np.flatnonzero(~np.isin(groups, groups[held])))
            refitted = self.recipe.fit(self.workspace, others, self.seed)
            advance(1)
            return refitted.predict_proba(self.labels.rows[held])

        parts = list(thread_map(refit, folds) if threads else map(refit, folds))
        return OutOfFold(self.labels.take(np.concatenate(folds)), np.concatenate(parts))

    def outcomes(self, labels: Labels, probabilities: Floats) -> Outcomes:
        kind, offsets = self.workspace.kind, labels.offsets
        predictions = kind.decode(probabilities, offsets)
        return kind.outcomes(labels.values, predictions, offsets, self.workspace.n_classes)
