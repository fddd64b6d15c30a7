"""A researcher's own recipe: any class with `fit(workspace, labels, seed)`."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxwrench.end_models.own import answers_of, as_distributions
from boxwrench.errors import BoxwrenchError, collecting_warnings
from boxwrench.fitting.base import Fitted, Recipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.workspace import Trained, Workspace
from boxwrench.kinds import supports
from boxwrench.own_code import PlugIn, require_methods, running
from boxwrench.votes import Floats, Ints


class OwnRecipe(Recipe):
    """Every fit is by a new object, so none can carry a label into another."""

    def __init__(self, choice: Any, kind: str) -> None:
        self._plug_in = PlugIn.of(choice)
        self.name = self._plug_in.name
        if not supports(kind, "plug-ins"):
            raise BoxwrenchError(f"A recipe of your own, as {self.name} is, cannot do {kind}.")
        require_methods(self._plug_in.make({}), f"Recipe {self.name}", "fit")

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> Fitted:
        recipe, own_labels = self._plug_in.make({}), copy.deepcopy(workspace.arranged(labels))
        with collecting_warnings() as raised, running(f"{self.name} failed in fit"):
            model = recipe.fit(workspace, own_labels, seed)
        warnings = tuple(map(str, raised))
        if isinstance(model, Trained | Fitted):
            return Fitted(self, workspace, labels, seed, model.classifier, warnings=warnings)
        if not (callable(model) or _reads_texts(model)):
            raise BoxwrenchError(
                f"The fit of {self.name} returned {model!r:.80}. It must return what "
                "workspace.train gives, a model that predicts from texts, or a function of rows."
            )
        return OwnFitted(self, workspace, labels, seed, model, warnings=warnings, name=self.name)


def _reads_texts(model: Any) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "predict")


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnFitted(Fitted):
    """Its `classifier` is a model of texts or a function of rows, and cannot be saved."""

    name: str
    steps = ()

    def predict_proba(self, rows: Ints) -> Floats:
        model: Any = self.classifier
        n_classes = self.workspace.n_classes
        if _reads_texts(model):
            classes = np.arange(n_classes)
            if hasattr(model, "predict_proba"):  # a small budget may lack some
                classes = np.asarray(getattr(model, "classes_", classes))
            if classes.dtype.kind not in "iu" or not np.isin(classes, range(n_classes)).all():
                raise BoxwrenchError(f"The classes_ of {self.name} must be indices of classes.")
            return answers_of(model, self.workspace.texts(rows), classes, n_classes, self.name)
        with running(f"{self.name} failed to predict"):
            returned = model(rows.copy())
        return as_distributions(returned, (len(rows), n_classes), f"What {self.name} predicts")
