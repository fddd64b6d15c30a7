"""The default end model: logistic regression over embeddings and n-grams.

Every fit is offset by the log of its own class counts, so the weights learn what sets a class apart
and not how often the rules, or a small sample, happened to name it. A share of the log prior is
added back afterwards. The defaults were chosen on rows set aside from training data.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from boxwrench.end_models import selection
from boxwrench.end_models.base import EndModelSettings, Examples
from boxwrench.end_models.features import Features, TextFeaturizer
from boxwrench.end_models.softmax import fit_softmax, softmax
from boxwrench.io.cache import digest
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


@dataclass(frozen=True)
class LinearClassifier:
    weights: Floats
    bias: Floats
    inverse_temperature: float = 1.0

    def logits(self, inputs: Features) -> Floats:
        # In double precision, so that how rows are batched cannot move a prediction.
        return inputs.times(self.weights.astype(np.float64)) + self.bias

    def predict_proba(self, inputs: Features) -> Floats:
        return softmax(self.inverse_temperature * self.logits(inputs))

    def save(self, folder: Path) -> None:
        path = folder / "linear.npz"
        np.savez(path, weights=self.weights, bias=self.bias, sharpness=self.inverse_temperature)

    @classmethod
    def load(cls, folder: Path) -> "LinearClassifier":
        with np.load(folder / "linear.npz", allow_pickle=False) as arrays:
            return cls(arrays["weights"], arrays["bias"], float(arrays["sharpness"]))


class CleanFit(NamedTuple):
    """A classifier, and the logits that some of its rows got, before any prior, when held out."""

    classifier: LinearClassifier
    held_rows: Ints
    held_logits: Floats


class LinearLearner:
    """Its fits are deterministic, so it ignores seeds. One BLAS thread keeps them so anywhere."""

    def __init__(self, settings: EndModelSettings, n_classes: int) -> None:
        self.settings, self.n_classes = settings, n_classes
        self.values_rare_classes = settings.metric in ("macro_f1", "binary_f1")
        # Seeds, budgets and folds that share soft labels share the latest weak fit, by its hash.
        self._weak_fit: dict[str, list[Floats]] = {}

    def fit_featurizer(self, rows: Rows) -> TextFeaturizer:
        return TextFeaturizer.fit(rows, self.settings.encoder)

    def fit_clean(
        self, clean: Examples, seed: int, start: LinearClassifier | None = None
    ) -> LinearClassifier:
        return self.fit_and_hold_out(clean, start).classifier

    def fit_and_hold_out(self, clean: Examples, start: LinearClassifier | None) -> CleanFit:
        labels = clean.targets.argmax(axis=1)
        origin = np.zeros((clean.inputs.width, self.n_classes), dtype=np.float32)
        origin = origin if start is None else start.weights
        shares: tuple[float, ...] = _CLEAN_PRIOR_SHARES
        if self.values_rare_classes and start is None:
            shares = (0.1, *shares)
        with threadpool_limits(1, "blas"):
            problem = _CleanProblem(clean, origin, self.settings.max_steps or _CLEAN_STEPS)
            grid = _SUPERVISED if start is None else _CONTINUED
            settings = grid[: 1 if len(labels) > _MOST_ROWS_TO_TUNE else None]
            scored, held_out = zip(*(problem.cross_validate(*s) for s in settings), strict=True)
            log_prior = np.log(selection.class_balance(clean.class_counts))
            candidates = [logits + share * log_prior for logits in held_out for share in shares]
            best = selection.choose(candidates, labels[scored[0]], self.settings.metric)
            kept, penalty = settings[best // len(shares)]
            coefficients = problem.fit(np.arange(len(labels)), kept, penalty)
            classifier = LinearClassifier(
                kept * origin + clean.inputs.transposed_times(coefficients),
                shares[best % len(shares)] * log_prior,
                selection.inverse_temperature(candidates[best], clean.targets[scored[0]]),
            )
            return CleanFit(classifier, scored[0], held_out[best // len(shares)])

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[LinearClassifier]:
        covered = np.flatnonzero(pool.targets.any(axis=1))
        targets = pool.targets[covered]
        log_prior = np.log((targets.sum(axis=0) + 0.1) / len(targets))
        weights = self._fit_soft_labels(pool.inputs.take(covered), targets)
        options = [(fit, share) for fit in range(len(weights)) for share in _WEAK_PRIOR_SHARES]
        if self.values_rare_classes:
            options.insert(0, (1, 0.3))
        for budget in budgets:
            labels = budget.targets.argmax(axis=1)
            logits = [budget.inputs.times(each) for each in weights]
            candidates = [logits[fit] + share * log_prior for fit, share in options]
            best = selection.choose(candidates, labels, self.settings.metric)
            fit, share = options[best]
            factor = selection.inverse_temperature(candidates[best], budget.targets)
            yield LinearClassifier(weights[fit], share * log_prior, factor)

    def _fit_soft_labels(self, inputs: Features, targets: Floats) -> list[Floats]:
        """Weights for each penalty, with rare classes weighted up."""
        steps = self.settings.max_steps or _WEAK_STEPS
        key = digest(inputs.digest(), targets, steps)
        if (known := self._weak_fit.get(key)) is not None:
            return known
        weighted = targets * (targets.sum(axis=0) + 1) ** -0.75
        weighted *= len(targets) / weighted.sum()
        offsets = np.log(weighted.sum(axis=0) + 0.1)
        fits, coefficients = [], None
        with threadpool_limits(1, "blas"):
            for penalty in _WEAK_PENALTIES:
                scaled = penalty * (len(targets) / 5_000) ** 0.5
                coefficients = fit_softmax(
                    inputs.kernel, weighted, scaled, offsets, steps, start=coefficients
                )
                fits.append(inputs.transposed_times(coefficients))
        self._weak_fit = {key: fits}
        return fits

    def load(self, folder: Path) -> tuple[TextFeaturizer, LinearClassifier]:
        return TextFeaturizer.load(folder), LinearClassifier.load(folder)


class _CleanProblem:
    """Clean labels, to be fitted many times: on subsets, and pulled more or less to `origin`."""

    def __init__(self, clean: Examples, origin: Floats, steps: int) -> None:
        self._inputs: Features = clean.inputs
        self._targets, self._random, self._steps = clean.targets, clean.random, steps
        self._folds = clean.folds(FOLDS, strata=clean.targets.argmax(axis=1))
        self._origin_logits = self._inputs.times(origin)
        is_small = len(self._inputs) <= _MOST_ROWS_TO_TUNE
        self._similarities = self._inputs.similarities() if is_small else None

    def _kernel(self, rows: Ints, onto: Ints) -> Callable[[Floats], Floats]:
        if self._similarities is not None:
            return self._similarities[np.ix_(onto, rows)].__matmul__
        source, destination = self._inputs.take(rows), self._inputs.take(onto)
        return lambda values: destination.times(source.transposed_times(values))

    def fit(self, rows: Ints, kept: float, penalty: float) -> Floats:
        targets = self._targets[rows]
        offsets = kept * self._origin_logits[rows] + np.log(targets.sum(axis=0) + 0.5)
        return fit_softmax(self._kernel(rows, rows), targets, penalty, offsets, self._steps)

    def cross_validate(self, kept: float, penalty: float) -> tuple[Ints, Floats]:
        """The random rows, held out in turn, and their logits. Many rows need only one fold."""
        folds, n_scored = self._folds, 1 if self._similarities is None else FOLDS
        scored = self._random & (folds < n_scored)
        logits = kept * self._origin_logits
        for fold in np.unique(folds[scored]) if folds.any() else ():
            rows, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            logits[held] += self._kernel(rows, held)(self.fit(rows, kept, penalty))
        return np.flatnonzero(scored), logits[scored]
