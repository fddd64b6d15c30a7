"""The linear end model for several classes a row: a logistic regression for each class.

Each stage starts from the logits of the one before, and learns only what they lack: the classes'
names, then the rules' votes, then the clean labels. The defaults were chosen on development rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.features import Features
from boxwrench.end_models.featurizer import TextFeaturizer
from boxwrench.io.cache import digest
from boxwrench.io.threads import Memo, one_blas_thread
from boxwrench.kinds.multi_label import thresholds
from boxwrench.kinds.multi_label.sigmoid import fit_sigmoid, logit, sigmoid
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints

_NGRAM_WEIGHT = 3.0  # one word often decides one class, and is little of a text's embedding
_BIAS_WEIGHT = 0.3
_NAME_STDS = (0.8, 0.8)  # of the logits from a name's embedding, and from its n-grams
_CLASSES_A_ROW = 1.5  # where no label tells

_WEAK_NGRAM_WEIGHT = 50.0  # most rules are keywords, which the model must be able to match
_WEAK_PENALTY = 0.2  # at 5,000 rows
_SILENT_WEIGHT = 0.3
_SILENT_SHARE = 0.25
_WEAK_STEPS = 30

_KEPT = 0.8  # of the earlier stages' logits, at most
_LEAST_WEIGHT_OF_START = 0.2
_PENALTIES = (0.05, 0.5)  # at 200 rows
_FOLDS = 4
_MOST_ROWS_TO_TUNE = 3_000  # beyond this, rows × rows is too large, and one fold is enough
_CLEAN_STEPS = 30


@dataclass(frozen=True)
class SigmoidClassifier:
    """A class is predicted where its probability is above 0.5, to which `thresholds` are moved."""

    weights: Floats
    bias: Floats
    thresholds: Floats

    @classmethod
    def untuned(cls, weights: Floats, bias: Floats) -> "SigmoidClassifier":
        return cls(weights, bias, np.full(len(bias), thresholds.USUAL_THRESHOLD))

    @cached_property
    def _precise_weights(self) -> Floats:
        """In double precision, so that how rows are batched cannot move a prediction."""
        return self.weights.astype(np.float64)

    def logits(self, inputs: Features) -> Floats:
        return inputs.times(self._precise_weights) + self.bias

    def predict_proba(self, inputs: Features) -> Floats:
        return thresholds.cut_at_half(sigmoid(self.logits(inputs)), self.thresholds)

    def save(self, folder: Path) -> None:
        path = folder / "sigmoid.npz"
        np.savez(path, weights=self.weights, bias=self.bias, thresholds=self.thresholds)

    @classmethod
    def load(cls, folder: Path) -> "SigmoidClassifier":
        with np.load(folder / "sigmoid.npz", allow_pickle=False) as arrays:
            return cls(arrays["weights"], arrays["bias"], arrays["thresholds"])


class SigmoidLearner:
    """A target is each class's chance, or NaN where the rules say nothing of that class.

    Its fits are deterministic, so it ignores seeds.
    """

    def __init__(self, settings: EndModelSettings, n_classes: int) -> None:
        self.settings, self.n_classes = settings, n_classes
        # Seeds, budgets and folds that share soft labels share the latest weak fit, by its hash.
        self._weak_fits = Memo(2)

    def fit_featurizer(self, rows: Rows) -> TextFeaturizer:
        return TextFeaturizer.fit(rows, self.settings.encoder)

    def load(self, folder: Path) -> tuple[TextFeaturizer, SigmoidClassifier]:
        return TextFeaturizer.load(folder), SigmoidClassifier.load(folder)

    def fit_names(self, names: Features, sample: Features) -> SigmoidClassifier:
        """A row's similarity to each class's name, standardised on a sample of the rows."""
        with one_blas_thread:
            weights = names.transposed_times(np.eye(self.n_classes, dtype=np.float32))
            embedded = np.arange(len(weights)) < names.dense.shape[1]
            # What many names share, such as the wording of their descriptions, tells none apart.
            weights[~embedded] /= (
                np.maximum((weights[~embedded] > 0).sum(1, keepdims=True), 1) ** 0.5
            )
            weights -= weights.sum(axis=1, keepdims=True) / (self.n_classes + 2)
            for block, std in zip((embedded, ~embedded), _NAME_STDS, strict=True):
                weights[block] /= np.linalg.norm(weights[block], axis=0) + 0.01
                similarity = sample.times(weights * block[:, None])
                weights[block] *= std / max(np.sqrt(similarity.var(axis=0).mean()), 0.01)
            logits = sample.times(weights)
        centres = logits.mean(axis=0)
        cut = np.quantile(logits - centres, 1 - self._usual_share)
        return SigmoidClassifier.untuned(weights, logit(0.2) - cut - centres)

    @property
    def _usual_share(self) -> float:
        return _CLASSES_A_ROW / (self.n_classes + 2)

    def _blank(self, inputs: Features, share: float) -> SigmoidClassifier:
        weights = np.zeros((inputs.width, self.n_classes), dtype=np.float32)
        return SigmoidClassifier.untuned(weights, np.full(self.n_classes, logit(share)))

    def fit_votes(self, pool: Examples, start: SigmoidClassifier | None) -> SigmoidClassifier:
        """Where no rule speaks of a class, a row counts for little, and `start` gives its label."""
        start = start or self._blank(pool.inputs, self._usual_share)
        key = digest(pool.inputs.digest(), pool.targets, start.weights, start.bias)
        return self._weak_fits.get(key, lambda: self._fit_votes(pool, start))

    def _fit_votes(self, pool: Examples, start: SigmoidClassifier) -> SigmoidClassifier:
        silent, steps = np.isnan(pool.targets), self.settings.max_steps or _WEAK_STEPS
        with one_blas_thread:
            offsets = start.logits(pool.inputs).astype(np.float32)
            # The rules have found a part of their class, so less of it is left among the others.
            left = np.where((pool.targets > 0.5).any(axis=0), _SILENT_SHARE, 1).astype(np.float32)
            coefficients = fit_sigmoid(
                _kernel(pool.inputs, pool.inputs, _WEAK_NGRAM_WEIGHT),
                np.where(silent, left * sigmoid(offsets), pool.targets),
                np.where(silent, np.float32(_SILENT_WEIGHT), np.float32(1)),
                _WEAK_PENALTY * (len(silent) / 5_000) ** 0.5,
                offsets,
                steps,
            )
            weights, bias = _weights(pool.inputs, coefficients, _WEAK_NGRAM_WEIGHT)
        return SigmoidClassifier.untuned(start.weights + weights, start.bias + bias)

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[SigmoidClassifier]:
        weak = self.fit_votes(pool, None)
        for budget in budgets:
            logits = weak.logits(budget.inputs)
            (factor, shift), _ = thresholds.stacking_weights([logits], budget.targets)
            cuts = thresholds.thresholds(
                factor * logits + shift, budget.targets, self.settings.metric, by_class=False
            )
            yield SigmoidClassifier(float(factor) * weak.weights, factor * weak.bias + shift, cuts)

    def fit_clean(
        self, clean: Examples, seed: int, start: SigmoidClassifier | None = None
    ) -> SigmoidClassifier:
        """A class that no label has stays as `start` has it, since the labels would erase it."""
        share = (clean.targets.sum() + 0.5) / (clean.targets.size + 1)
        with one_blas_thread:
            if start is None:
                return self._fit_labels(clean, self._blank(clean.inputs, share), share, _KEPT)
            before = start.logits(clean.inputs)
            # Names such as "7" or "T12" say nothing, and the labels should not have to undo them.
            centred = (before - before.mean())[clean.random]
            (of_start, _), _ = thresholds.stacking_weights([centred], clean.targets[clean.random])
            taught = self._fit_labels(clean, start, share, _KEPT * min(float(of_start), 1))
        is_taught = clean.targets.any(axis=0) | (of_start < _LEAST_WEIGHT_OF_START)
        # The labels do show that such a class is rare, so only a few of their rows may get it.
        allowed = 2 + len(before) // 200
        highest = np.sort(before, axis=0)[-1 - allowed] if allowed < len(before) else -np.inf
        lowered = start.bias - np.maximum(highest - logit(start.thresholds), 0)
        return SigmoidClassifier(
            np.where(is_taught, taught.weights, start.weights),
            np.where(is_taught, taught.bias, lowered),
            np.where(is_taught, taught.thresholds, start.thresholds),
        )

    def _fit_labels(
        self, clean: Examples, start: SigmoidClassifier, share: float, kept: float
    ) -> SigmoidClassifier:
        """Out-of-fold logits choose the penalty, weigh `start`, and set the thresholds."""
        given = kept * start.logits(clean.inputs)
        lift = float(logit(share) - logit(sigmoid(given).mean()))
        problem = _CleanProblem(clean, given + lift, self.settings.max_steps or _CLEAN_STEPS)
        scored, tried = problem.scored, []
        # Centred, so that a factor on it does not also move every class's share.
        centre = float(given.mean())
        for penalty in np.multiply(_PENALTIES, (len(given) / 200) ** 0.5).tolist():
            gained = problem.cross_validate(penalty)
            parts = [gained, given[scored] - centre, np.full_like(gained, centre + lift)]
            factors, loss = thresholds.stacking_weights(parts, clean.targets[scored])
            tried.append((loss, penalty, factors, np.tensordot(factors[:-1], parts, 1)))
        _, penalty, factors, logits = min(tried, key=lambda trial: trial[0])
        coefficients = problem.fit(np.arange(len(given)), penalty)
        weights, bias = _weights(clean.inputs, coefficients, _NGRAM_WEIGHT)
        learned, earlier, level, shift = factors.tolist()
        return SigmoidClassifier(
            learned * weights + earlier * kept * start.weights,
            learned * bias
            + earlier * (kept * start.bias - centre)
            + level * (centre + lift)
            + shift,
            thresholds.thresholds(logits + shift, clean.targets[scored], self.settings.metric),
        )


def _weights(inputs: Features, coefficients: Floats, ngram_weight: float) -> tuple[Floats, Floats]:
    """The weights and the bias that these coefficients of the rows stand for."""
    weights = inputs.transposed_times(coefficients)
    weights[inputs.dense.shape[1] :] *= ngram_weight
    return weights, _BIAS_WEIGHT * coefficients.sum(axis=0)


def _kernel(
    source: Features, destination: Features, ngram_weight: float
) -> Callable[[Floats], Floats]:
    def logits(coefficients: Floats) -> Floats:
        weights, bias = _weights(source, coefficients, ngram_weight)
        return destination.times(weights) + bias

    return logits


class _CleanProblem:
    """Clean labels, to be fitted many times. `scored` are the random rows that are held out."""

    def __init__(self, clean: Examples, offsets: Floats, steps: int) -> None:
        inputs: Features = clean.inputs
        self._inputs, self._targets, self._offsets = inputs, clean.targets, offsets
        self._folds, self._steps, self._similarities = clean.folds(_FOLDS), steps, None
        if is_small := len(inputs) <= _MOST_ROWS_TO_TUNE:
            embedded = (1 - _NGRAM_WEIGHT) * inputs.dense @ inputs.dense.T
            self._similarities = _NGRAM_WEIGHT * inputs.similarities() + embedded + _BIAS_WEIGHT
        held = (self._folds < (_FOLDS if is_small else 1)) & self._folds.any()
        self.scored = np.flatnonzero(clean.random & held)

    def _kernel(self, rows: Ints, onto: Ints) -> Callable[[Floats], Floats]:
        if self._similarities is not None:
            return self._similarities[np.ix_(onto, rows)].__matmul__
        source = self._inputs.take(rows)
        destination = source if onto is rows else self._inputs.take(onto)
        return _kernel(source, destination, _NGRAM_WEIGHT)

    def fit(self, rows: Ints, penalty: float) -> Floats:
        kernel, targets = self._kernel(rows, rows), self._targets[rows]
        offsets = self._offsets[rows]
        return fit_sigmoid(kernel, targets, np.ones_like(targets), penalty, offsets, self._steps)

    def cross_validate(self, penalty: float) -> Floats:
        """What each scored row's logits gain from the labels of the other folds."""
        gained = np.zeros_like(self._targets)
        for fold in np.unique(self._folds[self.scored]):
            rows, held = np.flatnonzero(self._folds != fold), np.flatnonzero(self._folds == fold)
            gained[held] = self._kernel(rows, held)(self.fit(rows, penalty))
        return gained[self.scored]
