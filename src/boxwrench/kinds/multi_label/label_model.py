"""Any label model, fitted to each class's binary problem on the rows where a rule speaks of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds.multi_label.rules import Cells
from boxwrench.label_models import LabelModel, make_label_model
from boxwrench.label_models.majority import vote_shares
from boxwrench.votes import Floats, Ints, Votes


class ByClass:
    """A class keeps the majority vote if its votes all point one way, or its rules are too few.

    A rule that does not fire says nothing, so only votes against give a model something to weigh.
    """

    def __init__(self, choice: Any, n_classes: int, seed: int) -> None:
        self._choice, self.n_classes, self._seed = choice, n_classes, seed
        model = make_label_model(choice, 2, seed)
        if getattr(model, "reads", ()):
            raise BoxwrenchError("With several classes a row, a label model can read only votes.")
        self.uses_labels, self.needs_fitting = model.uses_labels, model.needs_fitting
        self._fewest_rules = max(getattr(model, "_min_rules", 0), 2)
        self._models: dict[int, tuple[LabelModel, Ints]] = {}

    def fit(self, votes: Votes, labels: Ints) -> None:
        cells = Cells.of(votes)
        truth, self._models = cells.truth(labels), {}
        for label in np.unique(votes.against().labels).tolist() if self.needs_fitting else ():
            own = np.flatnonzero(cells.labels == label)
            binary = cells.votes.take(own)
            rules = np.unique(binary.rules)
            if binary.labels.any() and len(rules) >= self._fewest_rules:
                model = make_label_model(self._choice, 2, self._seed)
                self._models[label] = model.fit(_of_rules(binary, rules), truth[own]), rules

    def chances(self, votes: Votes) -> tuple[Cells, Floats]:
        """Each pair of a row and a class that has a vote, and the chance that it holds."""
        cells = Cells.of(votes)
        chances = vote_shares(cells.votes, 2)[:, 1]
        for label, (model, rules) in self._models.items():
            own = np.flatnonzero(cells.labels == label)
            known = _of_rules(cells.votes.take(own), rules)
            if known.covered.any():
                chances[own[known.covered]] = model.predict_proba(known)[known.covered, 1]
        return cells, chances

    def predict_proba(self, votes: Votes) -> Floats:
        """Rows × classes, with NaN where no rule speaks."""
        cells, chances = self.chances(votes)
        dense = np.full((len(votes), self.n_classes), np.nan, dtype=np.float32)
        dense[cells.rows, cells.labels] = chances
        return dense


def _of_rules(votes: Votes, rules: Ints) -> Votes:
    kept = votes.where(np.isin(votes.rules, rules))
    names = tuple(votes.rule_names[rule] for rule in rules)
    return replace(kept, rules=np.searchsorted(rules, kept.rules), rule_names=names)
