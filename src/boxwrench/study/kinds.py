"""What differs between kinds of task. The runner, the records and the report know only this."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from boxwrench.end_models.base import EndModelSettings, Learner
from boxwrench.end_models.registry import make_learner
from boxwrench.kinds.tagging.kind import Tagging
from boxwrench.label_models import LabelModel, make_label_model
from boxwrench.metrics import Outcomes, Predictions
from boxwrench.task import Form
from boxwrench.votes import Floats, Ints, Votes


class Kind(Protocol):
    """Row i owns the targets from `offsets[i]` up to `offsets[i + 1]`."""

    def metrics(self, classes: Sequence[str]) -> tuple[str, ...]: ...

    def scored_classes(self, classes: Sequence[str]) -> Sequence[str]:
        """The names of the columns of `outcomes`."""

    def units(self, labels: Ints, offsets: Ints) -> dict[str, int]:
        """What these labels cost, in any units besides rows."""

    def make_learner(self, settings: EndModelSettings, n_classes: int, form: Form) -> Learner: ...

    def make_label_model(self, choice: Any, n_classes: int, seed: int) -> Any:
        """An unfitted label model, with the attribute `uses_labels`."""

    def fit_label_model(self, model: Any, votes: Votes, offsets: Ints, labels: Ints) -> None: ...

    def soft_labels(self, model: Any, votes: Votes, offsets: Ints) -> Floats:
        """What the end model learns from: all zeros for a target that the rules leave out."""

    def vote(self, model: Any, votes: Votes, offsets: Ints) -> Predictions:
        """The label model's own predictions."""

    def decode(self, probabilities: Floats, offsets: Ints) -> Predictions: ...

    def outcomes(
        self, gold: Ints, predictions: Predictions, offsets: Ints, n_classes: int
    ) -> Outcomes: ...


class Classification:
    def metrics(self, classes: Sequence[str]) -> tuple[str, ...]:
        binary = ("binary_f1",) if len(classes) == 2 else ()
        return ("accuracy", "micro_f1", "macro_f1", "weighted_f1", *binary)

    def scored_classes(self, classes: Sequence[str]) -> Sequence[str]:
        return classes

    def units(self, labels: Ints, offsets: Ints) -> dict[str, int]:
        return {}

    def make_learner(self, settings: EndModelSettings, n_classes: int, form: Form) -> Learner:
        return make_learner(settings, n_classes, form)

    def make_label_model(self, choice: Any, n_classes: int, seed: int) -> LabelModel:
        return make_label_model(choice, n_classes, seed)

    def fit_label_model(self, model: LabelModel, votes: Votes, offsets: Ints, labels: Ints) -> None:
        model.fit(votes, labels)

    def soft_labels(self, model: LabelModel, votes: Votes, offsets: Ints) -> Floats:
        return (model.predict_proba(votes) * votes.covered[:, None]).astype(np.float32)

    def vote(self, model: LabelModel, votes: Votes, offsets: Ints) -> Predictions:
        return Predictions.of(model.predict_proba(votes))

    def decode(self, probabilities: Floats, offsets: Ints) -> Predictions:
        return Predictions.of(probabilities)

    def outcomes(
        self, gold: Ints, predictions: Predictions, offsets: Ints, n_classes: int
    ) -> Outcomes:
        return Outcomes.of_choices(gold, predictions.chosen(n_classes))


def kind_named(name: str) -> Kind:
    kinds: dict[str, Kind] = {"classification": Classification(), "tagging": Tagging()}
    return kinds[name]
