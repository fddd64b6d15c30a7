"""The default end model: logistic regression over embeddings and n-grams.

Every fit is offset by the log of its own class counts, so the weights learn what sets a class apart
and not how often the rules, or a small sample, happened to name it. A share of the log prior is
added back afterwards. The defaults were chosen on rows set aside from training data.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boxwrench.end_models import selection
from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.features import Features
from boxwrench.end_models.featurizer import TextFeaturizer
from boxwrench.end_models.softmax import dense_kernel, fit_softmax, softmax
from boxwrench.io.cache import digest
from boxwrench.io.threads import Memo, one_blas_thread, thread_map
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints

# In each list the first is the default, which the clean labels overrule only on clear evidence.
_SUPERVISED = ((0.0, 0.03), (0.0, 0.3))  # (share of the weak weights kept, penalty)
_CONTINUED = ((0.8, 0.1), (0.3, 0.05), (1.0, 1.0))
_CLEAN_PRIOR_SHARES = (0.3, 0.0, 0.6, 1.0)
_WEAK_PENALTIES = (3.0, 0.5)  # at 5,000 rows
_WEAK_PRIOR_SHARES = (0.15, 0.0, 0.3, 0.5, 1.0)

FOLDS = 4
_MOST_ROWS_TO_TUNE = 3_000  # beyond this, rows × rows is too large, and tuning gains little
_CLEAN_STEPS = 60
_WEAK_STEPS = 30
_WEAK_TOLERANCE = 0.03  # the labels are rough, and a closer fit scores no higher


@dataclass(frozen=True)
class LinearClassifier:
    weights: Floats
    bias: Floats
    inverse_temperature: float = 1.0
    label_noise: float = 0.0  # this much of the probability is spread evenly

    @cached_property
    def _precise_weights(self) -> Floats:
        """In double precision, so that how rows are batched cannot move a prediction."""
        return self.weights.astype(np.float64)

    def logits(self, inputs: Features) -> Floats:
        return inputs.times(self._precise_weights) + self.bias

    def predict_proba(self, inputs: Features) -> Floats:
        probabilities = softmax(self.inverse_temperature * self.logits(inputs))
        return (1 - self.label_noise) * probabilities + self.label_noise / len(self.bias)

    def save(self, folder: Path) -> None:
        np.savez(
            folder / "linear.npz",
            weights=self.weights,
            bias=self.bias,
            sharpness=self.inverse_temperature,
            label_noise=self.label_noise,
        )

    @classmethod
    def load(cls, folder: Path) -> "LinearClassifier":
        with np.load(folder / "linear.npz", allow_pickle=False) as arrays:
            noise = float(arrays.get("label_noise", 0))
            return cls(arrays["weights"], arrays["bias"], float(arrays["sharpness"]), noise)


class CleanFit(NamedTuple):
    """A classifier, and the logits that some of its rows got, before any prior, when held out."""

    classifier: LinearClassifier
    held_rows: Ints
    held_logits: Floats


class _Choice(NamedTuple):
    """A `CleanFit` without its weights, which are far larger than their coefficients."""

    kept: float
    coefficients: Floats
    bias: Floats
    inverse_temperature: float
    held_rows: Ints
    held_logits: Floats


class LinearLearner:
    """Its fits are deterministic, so it ignores seeds. One BLAS thread keeps them so anywhere."""

    def __init__(self, settings: EndModelSettings, n_classes: int) -> None:
        self.settings, self.n_classes = settings, n_classes
        self.values_rare_classes = settings.metric in ("macro_f1", "binary_f1")
        # Seeds, budgets and folds share soft labels, and `auto` starts as the paper's recipes do.
        # Folds may differ between two emphases.
        self._weak_fits, self._clean_fits = Memo(2), Memo(16)

    def fit_featurizer(self, rows: Rows) -> TextFeaturizer:
        return TextFeaturizer.fit(rows, self.settings.encoder)

    def fit_clean(
        self, clean: Examples, seed: int, start: LinearClassifier | None = None
    ) -> LinearClassifier:
        return self.fit_and_hold_out(clean, start).classifier

    def fit_and_hold_out(self, clean: Examples, start: LinearClassifier | None) -> CleanFit:
        with one_blas_thread:
            given = None if start is None else clean.inputs.times(start.weights)
            key = digest(clean.inputs.digest(), clean.targets, clean.groups, clean.origins, given)
            choice = self._clean_fits.get(key, lambda: self._choose(clean, given))
            weights = clean.inputs.transposed_times(choice.coefficients)
        if start is not None:
            weights += choice.kept * start.weights
        classifier = LinearClassifier(weights, choice.bias, choice.inverse_temperature)
        return CleanFit(classifier, choice.held_rows, choice.held_logits)

    def _choose(self, clean: Examples, given: Floats | None) -> _Choice:
        """The setting that does best on held-out rows. `given` are the weak model's logits."""
        labels = clean.targets.argmax(axis=1)
        shares: tuple[float, ...] = _CLEAN_PRIOR_SHARES
        if self.values_rare_classes and given is None:
            shares = (0.1, *shares)
        grid = _SUPERVISED if given is None else _CONTINUED
        settings = grid[: 1 if len(labels) > _MOST_ROWS_TO_TUNE else None]
        given = np.zeros_like(clean.targets) if given is None else given
        problem = _CleanProblem(clean, given, self.settings.max_steps or _CLEAN_STEPS)
        scored, held_out = problem.cross_validate(settings)
        log_prior = np.log(selection.class_balance(clean.class_counts))
        candidates = [logits + share * log_prior for logits in held_out for share in shares]
        best = selection.choose(candidates, labels[scored], self.settings.metric)
        kept, penalty = settings[best // len(shares)]
        [coefficients] = problem.fit(np.arange(len(labels)), [(kept, penalty)])
        return _Choice(
            kept,
            coefficients,
            shares[best % len(shares)] * log_prior,
            selection.inverse_temperature(candidates[best], clean.targets[scored]),
            scored,
            held_out[best // len(shares)],
        )

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[LinearClassifier]:
        covered = np.flatnonzero(pool.targets.any(axis=1))
        targets = pool.targets[covered]
        log_prior = np.log((targets.sum(axis=0) + 0.1) / len(targets))
        inputs = pool.inputs.take(covered)
        key = digest(inputs.digest(), targets)
        weights = self._weak_fits.get(key, lambda: self._fit_soft_labels(inputs, targets))
        options = [(fit, share) for fit in range(len(weights)) for share in _WEAK_PRIOR_SHARES]
        if self.values_rare_classes:
            options.insert(0, (1, 0.3))
        for budget in budgets:
            labels = budget.targets.argmax(axis=1)
            with one_blas_thread:
                logits = [budget.inputs.times(each) for each in weights]
                candidates = [logits[fit] + share * log_prior for fit, share in options]
                best = selection.choose(candidates, labels, self.settings.metric)
            fit, share = options[best]
            factor = selection.inverse_temperature(candidates[best], budget.targets)
            yield LinearClassifier(weights[fit], share * log_prior, factor)

    def _fit_soft_labels(self, inputs: Features, targets: Floats) -> list[Floats]:
        """Weights for each penalty, with rare classes weighted up."""
        steps = self.settings.max_steps or _WEAK_STEPS
        weighted = targets * (targets.sum(axis=0) + 1) ** -0.75
        weighted *= len(targets) / weighted.sum()
        offsets = np.log(weighted.sum(axis=0) + 0.1)

        def fit(penalty: float) -> Floats:
            scaled = penalty * (len(targets) / 5_000) ** 0.5
            coefficients = fit_softmax(
                inputs.kernel, weighted, scaled, offsets, steps, tolerance=_WEAK_TOLERANCE
            )
            return inputs.transposed_times(coefficients)

        with one_blas_thread:
            return list(thread_map(fit, _WEAK_PENALTIES))

    def load(self, folder: Path) -> tuple[TextFeaturizer, LinearClassifier]:
        return TextFeaturizer.load(folder), LinearClassifier.load(folder)


class _CleanProblem:
    """Clean labels, to be fitted many times: on subsets, from more or less of `given` logits."""

    def __init__(self, clean: Examples, given: Floats, steps: int) -> None:
        self._inputs: Features = clean.inputs
        self._targets, self._random, self._steps = clean.targets, clean.random, steps
        self._folds = clean.folds(FOLDS, strata=clean.targets.argmax(axis=1))
        self._given = given
        is_small = len(self._inputs) <= _MOST_ROWS_TO_TUNE
        self._similarities = self._inputs.similarities() if is_small else None

    def _kernel(self, rows: Ints, onto: Ints) -> Callable[[Floats], Floats]:
        if self._similarities is not None:
            return dense_kernel(self._similarities[rows].take(onto, axis=1))
        source = self._inputs.take(rows)
        if rows is onto:
            return source.kernel
        destination = self._inputs.take(onto)
        return lambda values: destination.times(source.transposed_times(values))

    def fit(self, rows: Ints, settings: Sequence[tuple[float, float]]) -> list[Floats]:
        targets, given, kernel = self._targets[rows], self._given[rows], self._kernel(rows, rows)
        log_counts = np.log(targets.sum(axis=0) + 0.5)
        return [
            fit_softmax(kernel, targets, penalty, kept * given + log_counts, self._steps)
            for kept, penalty in settings
        ]

    def cross_validate(self, settings: Sequence[tuple[float, float]]) -> tuple[Ints, list[Floats]]:
        """The random rows, held out in turn, and each setting's logits. Many need only one fold."""
        folds, n_scored = self._folds, 1 if self._similarities is None else FOLDS
        scored = self._random & (folds < n_scored)
        by_setting = [kept * self._given for kept, _ in settings]

        def hold_out(fold: int) -> None:
            rows, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            onto_held = self._kernel(rows, held)
            for logits, coefficients in zip(by_setting, self.fit(rows, settings), strict=True):
                logits[held] += onto_held(coefficients)

        list(thread_map(hold_out, np.unique(folds[scored]).tolist() if folds.any() else []))
        return np.flatnonzero(scored), [logits[scored] for logits in by_setting]
