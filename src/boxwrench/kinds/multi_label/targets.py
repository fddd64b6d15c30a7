"""An estimator's `y` with several classes a row."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boxwrench.kinds.multi_label import forms
from boxwrench.kinds.targets import Given, Targets
from boxwrench.task import Rows

if TYPE_CHECKING:
    from boxwrench.model.saved import SavedModel
    from boxwrench.rules import RuleSet


class SetTargets(Targets):
    multi_label = True

    def read(self, y: Any, n_rows: int, rules: RuleSet | None, named: Mapping[str, Any]) -> Given:
        return forms.read_sets(
            y, n_rows, list((rules is not None and rules.declared_classes) or ())
        )

    def predict(self, model: SavedModel, rows: Rows) -> Any:
        form = model.card.facts.get("answers", "lists")
        return forms.in_form(self.probabilities(model, rows), self.classes(model).tolist(), form)

    def score(self, model: SavedModel, rows: Rows, y: Any, weights: Any) -> float:
        classes = self.classes(model).tolist()
        return forms.micro_f1(y, self.probabilities(model, rows), classes, weights)

    def classes(self, model: SavedModel) -> NDArray[Any]:
        if model.card.facts.get("answers") in forms.MATRICES:  # the values are its columns
            return np.array(model.card.classes)[self.order(model)]
        return super().classes(model)


TARGETS = SetTargets()
