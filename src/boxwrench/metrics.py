"""Scores, computed from each test row's outcome so that they can be bootstrapped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.votes import Floats, Ints, Mask

TIE_TOLERANCE = 1e-9
_Z = 1.959964  # the normal quantile of a 95% interval


class Predictions(msgspec.Struct, omit_defaults=True):
    """A class for each target, or a list of them where a row may have several.

    `ties` lists the classes of the targets that tie; [] means all of them.
    """

    labels: list[Any]
    ties: dict[int, list[int]] = {}

    @classmethod
    def of(cls, probabilities: Floats) -> "Predictions":
        top = top_classes(probabilities)
        ties = {
            int(row): [] if top[row].all() else np.flatnonzero(top[row]).tolist()
            for row in np.flatnonzero(top.sum(axis=1) > 1)
        }
        return cls(top.argmax(axis=1).tolist(), ties)

    def chosen(self, n_classes: int) -> Mask:
        top = np.zeros((len(self.labels), n_classes), dtype=bool)
        top[np.arange(len(top)), self.labels] = True
        for row, classes in self.ties.items():
            top[row, classes or slice(None)] = True
        return top


class Score(msgspec.Struct, frozen=True, kw_only=True):
    """A score on rows that the model had not learned from, with its 95% interval."""

    metric: str
    value: float
    low: float
    high: float
    rows: int
    method: str


class Totals(NamedTuple):
    """Counts by class, on the last axis: right predictions, all predictions, gold labels."""

    hits: Floats
    predicted: Floats
    gold: Floats


@dataclass(frozen=True)
class Outcomes:
    """What each row adds to the `Totals`, as rows × classes matrices."""

    hits: sparse.csr_array
    predicted: sparse.csr_array
    gold: sparse.csr_array

    @classmethod
    def of_choices(cls, gold: Ints, chosen: Mask | sparse.csr_array) -> "Outcomes":
        """Outcomes where each row chose one class or, at their expected value, several."""
        predicted = sparse.csr_array(chosen, dtype=np.float64)
        n_chosen = np.diff(predicted.indptr)
        predicted.data /= np.repeat(n_chosen, n_chosen)
        truth = sparse.csr_array(
            (np.ones(len(gold)), (np.arange(len(gold)), gold)), shape=predicted.shape
        )
        return cls(predicted * truth, predicted, truth)

    @classmethod
    def of_sets(cls, gold: Mask, chosen: Mask) -> "Outcomes":
        """Outcomes where each row has any number of classes, and chose any number."""
        truth, predicted = (sparse.csr_array(each, dtype=np.float64) for each in (gold, chosen))
        return cls(predicted * truth, predicted, truth)

    @classmethod
    def concat(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        blocks = zip(*((part.hits, part.predicted, part.gold) for part in parts), strict=True)
        return cls(*(sparse.vstack(block, format="csr") for block in blocks))

    def totals(self, row_weights: Floats | None = None) -> Totals:
        """Sums over the rows; with weights of shape (replicates, rows), one for each replicate."""
        weights = np.ones(self.gold.shape[0]) if row_weights is None else row_weights
        return Totals(weights @ self.hits, weights @ self.predicted, weights @ self.gold)

    def score(self, metric: str) -> float:
        return float(METRICS[metric](self.totals()))


def top_classes(probabilities: Floats) -> Mask:
    """Rows × classes: each row's most probable class, or all of those that tie."""
    return probabilities >= probabilities.max(axis=1, keepdims=True) - TIE_TOLERANCE


def score(metric: str, gold: Ints, probabilities: Floats) -> float:
    """Score the most probable classes, with ties at their expected value."""
    return Outcomes.of_choices(gold, top_classes(probabilities)).score(metric)


def wilson_interval(right: int, total: int) -> tuple[float, float] | None:
    """The 95% Wilson score interval of a share, as SciPy's `binomtest` gives it.

    Importing `scipy.stats` would make `boxwrench analyze` a third slower.
    """
    if not total:
        return None
    middle = (right + _Z**2 / 2) / (total + _Z**2)
    radius = _Z * (right * (total - right) / total + _Z**2 / 4) ** 0.5 / (total + _Z**2)
    return 0.0 if right == 0 else middle - radius, 1.0 if right == total else middle + radius


def ratio(numerator: Floats | Ints, denominator: Floats | Ints) -> Floats:
    """The quotient, or 0 where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def share_of(part: float | np.number, whole: float | np.number) -> float | None:
    """The quotient, or None where there is nothing to divide by."""
    return float(part / whole) if whole else None


def f1_by_class(totals: Totals) -> Floats:
    return ratio(2 * totals.hits, totals.predicted + totals.gold)


def _accuracy(totals: Totals) -> Floats:
    return ratio(totals.hits.sum(-1), totals.gold.sum(-1))


def _micro_f1(totals: Totals) -> Floats:
    return ratio(2 * totals.hits.sum(-1), totals.predicted.sum(-1) + totals.gold.sum(-1))


def _macro_f1(totals: Totals) -> Floats:
    # As in scikit-learn, a class that is neither present nor predicted does not count.
    return ratio(f1_by_class(totals).sum(-1), (totals.predicted + totals.gold > 0).sum(-1))


def _weighted_f1(totals: Totals) -> Floats:
    return ratio((f1_by_class(totals) * totals.gold).sum(-1), totals.gold.sum(-1))


def _binary_f1(totals: Totals) -> Floats:
    return f1_by_class(totals)[..., 1]


METRICS: dict[str, Callable[[Totals], Floats]] = {
    "accuracy": _accuracy,
    "micro_f1": _micro_f1,
    "macro_f1": _macro_f1,
    "weighted_f1": _weighted_f1,
    "binary_f1": _binary_f1,
    "entity_f1": _micro_f1,  # over outcomes that count entities, not rows
}
METRIC_NAMES = {
    "accuracy": "accuracy",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "weighted_f1": "weighted F1",
    "binary_f1": "binary F1",
    "entity_f1": "entity F1",
}


def check_metric(metric: str, available: tuple[str, ...]) -> None:
    if metric not in available:
        hint = "" if metric in METRICS else did_you_mean(metric, available)
        raise BoxwrenchError(
            f"This task has no metric {metric!r}.{hint} It has {listed(available)}."
        )
