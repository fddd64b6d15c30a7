"""Tagging as a kind of task: all that a study, or `train`, needs to know of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxwrench.end_models.base import EndModelSettings, Learner
from boxwrench.end_models.registry import check_settings
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.hmm import HMM
from boxwrench.kinds.tagging.label_models import TagModel, make_tag_model
from boxwrench.kinds.tagging.linear import LinearTagger
from boxwrench.kinds.tagging.tags import METRIC, Entities, entity_outcomes, type_names
from boxwrench.metrics import Outcomes, Predictions
from boxwrench.task import Form
from boxwrench.votes import Floats, Ints, Votes


class Tagging:
    def metrics(self, classes: Sequence[str]) -> tuple[str, ...]:
        """Both count entities: `macro_f1` is the mean of each type's entity F1."""
        return (METRIC, "macro_f1")

    def scored_classes(self, classes: Sequence[str]) -> Sequence[str]:
        return type_names(classes)

    def units(self, labels: Ints, offsets: Ints) -> dict[str, int]:
        return {"tokens": len(labels), "entities": len(Entities.of_tags(labels, offsets).starts)}

    def make_learner(self, settings: EndModelSettings, n_classes: int, form: Form) -> Learner:
        check_settings(settings)
        if settings.name == "linear":
            return LinearTagger(settings, n_classes)
        from boxwrench.kinds.tagging.transformer import TransformerTagger

        return TransformerTagger(settings, n_classes, form)

    def make_label_model(self, choice: Any, n_classes: int, seed: int) -> TagModel:
        if isinstance(choice, str) and choice.strip().lower() == "hmm":
            return HMM(n_classes)
        return make_tag_model(choice, n_classes, seed)

    def fit_label_model(self, model: TagModel, votes: Votes, offsets: Ints, labels: Ints) -> None:
        model.fit(votes, offsets, labels)

    def soft_labels(self, model: TagModel, votes: Votes, offsets: Ints) -> Floats:
        """No token is left out: where every rule is silent, the rules say O."""
        return model.predict_proba(votes, offsets).astype(np.float32)

    def vote(self, model: TagModel, votes: Votes, offsets: Ints) -> Predictions:
        return Predictions(model.predict(votes, offsets).tolist())

    def decode(self, probabilities: Floats, offsets: Ints) -> Predictions:
        return Predictions(valid_tags(probabilities, offsets).tolist())

    def outcomes(
        self, gold: Ints, predictions: Predictions, offsets: Ints, n_classes: int
    ) -> Outcomes:
        return entity_outcomes(gold, np.array(predictions.labels, dtype=int), offsets, n_classes)
