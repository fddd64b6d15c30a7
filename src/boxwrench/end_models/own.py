"""Any scikit-learn classifier as the end model, on the linear model's features.

If `fit` takes `sample_weight`, a soft label becomes a weighted row for each class, down to a
twentieth of the likeliest. Otherwise it becomes the likeliest class, and the seed breaks ties. CFT
fits the weak and the clean rows together, as scikit-learn has no one way to train further. With
weights, the clean rows together count as much as the weak ones, and never less each. An unset
`random_state` is the run's seed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.features import Features
from boxwrench.end_models.featurizer import NO_ENCODER, TextFeaturizer
from boxwrench.end_models.registry import refuse_to_save
from boxwrench.errors import BoxwrenchError, warn
from boxwrench.metrics import top_classes
from boxwrench.own_code import PlugIn, require_methods, running
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints

# A class gets no weighted row below this share of the likeliest, or there would be rows × classes.
_LEAST_SHARE = 0.05


def as_distributions(returned: Any, shape: tuple[int, int], name: str) -> Floats:
    """Rows × classes, from a class's index for each row, or from probabilities."""
    answers = np.asarray(returned)
    if answers.dtype.kind in "biuf":
        if answers.shape == shape[:1] and np.isin(answers, np.arange(shape[1])).all():
            return (answers[:, None] == np.arange(shape[1])).astype(float)
        if answers.shape == shape and (answers >= 0).all() and np.isfinite(answers).all():
            return answers.astype(float)
    raise BoxwrenchError(
        f"{name} must be a class from 0 to {shape[1] - 1} for each of {shape[0]:,} rows, or "
        f"probabilities of shape {shape}. Got shape {answers.shape}: {answers.ravel()[:3]}..."
    )


def answers_of(model: Any, inputs: Any, classes: Ints, n_classes: int, name: str) -> Floats:
    """Rows × all classes, from a model whose probabilities are for these `classes` only."""
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    with running(f"{name} failed in {method}"):
        returned = getattr(model, method)(inputs)
    n_rows = len(inputs) if isinstance(inputs, list) else inputs.shape[0]
    answers = np.zeros((n_rows, n_classes))
    what = f"What {method} of {name} returns"
    answers[:, classes] = as_distributions(returned, (n_rows, len(classes)), what)
    return answers


@dataclass(frozen=True)
class OwnClassifier:
    """`model` knows the `classes` that it saw as 0, 1 and so on. One class needs no model."""

    learner: "OwnLearner"
    model: Any
    classes: Ints
    weak: Examples | None = None  # what it learned from, if CFT may go on from it

    def predict_proba(self, inputs: Features) -> Floats:
        learner = self.learner
        if self.model is None or not len(inputs):
            return np.tile(np.arange(learner.n_classes) == self.classes[0], (len(inputs), 1)) * 1.0
        matrix = learner.matrix(inputs)
        return answers_of(self.model, matrix, self.classes, learner.n_classes, learner.name)

    def save(self, folder: Path) -> NoReturn:
        refuse_to_save(self.learner.name)


class OwnLearner:
    """Every fit is of a new model, so none can carry a label into another."""

    def __init__(self, choice: Any, settings: EndModelSettings, n_classes: int) -> None:
        # Importing scikit-learn takes a second, which our own end models need not spend.
        from sklearn.utils import get_tags
        from sklearn.utils.validation import has_fit_parameter

        self._plug_in, self.name = PlugIn.of(choice), settings.name
        self.settings, self.n_classes = settings, n_classes
        model = self._new(seed=0)
        require_methods(model, f"End model {self.name}", "fit", "predict")
        self._takes_weights = has_fit_parameter(model, "sample_weight")
        is_dense = hasattr(model, "__sklearn_tags__") and not get_tags(model).input_tags.sparse
        self._embeddings_only = is_dense and settings.encoder != NO_ENCODER

    def fit_featurizer(self, rows: Rows) -> TextFeaturizer:
        if self._embeddings_only:
            warn(f"{self.name} takes no sparse input, so it gets the embedding without n-grams.")
        return TextFeaturizer.fit(rows, self.settings.encoder)

    def matrix(self, inputs: Features) -> Any:
        is_dense = self._embeddings_only and inputs.dense.shape[1]
        return inputs.dense.copy() if is_dense else inputs.matrix()

    def fit_clean(
        self, clean: Examples, seed: int, start: OwnClassifier | None = None
    ) -> OwnClassifier:
        """scikit-learn has no one way to go on from a model, so CFT fits both kinds of row anew."""
        if start is None or (weak := start.weak) is None:
            return self._fit(clean.inputs, clean.targets, seed)
        weight = max(len(weak.targets) / len(clean.targets), 1)
        targets = np.vstack([weak.targets, weight * clean.targets])
        return self._fit(weak.inputs.followed_by(clean.inputs), targets, seed)

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[OwnClassifier]:
        labelled = np.flatnonzero(pool.targets.any(axis=1))
        weak = Examples(pool.inputs.take(labelled), pool.targets[labelled])
        return iter([replace(self._fit(weak.inputs, weak.targets, seed), weak=weak)] * len(budgets))

    def load(self, folder: Path) -> NoReturn:
        refuse_to_save(self.name)

    def _new(self, seed: int) -> Any:
        from sklearn.base import clone

        offered = {"n_classes": self.n_classes, "seed": seed}
        model = self._plug_in.make(offered, self.settings.options)
        if not hasattr(model, "set_params"):
            return model
        with running(f"Cannot make a {self.name}"):
            unset = [k for k, v in model.get_params().items() if v is None and "random_state" in k]
            return clone(model).set_params(**dict.fromkeys(unset, seed))

    def _fit(self, inputs: Features, targets: Floats, seed: int) -> OwnClassifier:
        if self._takes_weights:
            rows, labels = np.nonzero(targets >= _LEAST_SHARE * targets.max(axis=1, keepdims=True))
            weights = {"sample_weight": targets[rows, labels].astype(float)}
        else:
            lots = 1 + np.random.default_rng(seed).random(targets.shape)  # to break ties
            rows, weights = np.arange(len(targets)), {}
            labels = (top_classes(targets) * lots).argmax(axis=1)
        # Some classifiers refuse classes with gaps between them, and most refuse a single class.
        classes, numbered = np.unique(labels, return_inverse=True)
        if len(classes) == 1:
            return OwnClassifier(self, None, classes)
        model, matrix = self._new(seed), self.matrix(inputs.take(rows))
        with running(f"{self.name} failed in fit"):
            model.fit(matrix, numbered, **weights)
        return OwnClassifier(self, model, classes)
