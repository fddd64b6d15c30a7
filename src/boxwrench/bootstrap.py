"""A paired bootstrap over seeds and test rows: every curve is resampled by the same draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from boxwrench.metrics import METRICS, Outcomes, Score, wilson_interval
from boxwrench.votes import Floats

REPLICATES = 1_000
_WEIGHTS_AT_ONCE = 4_000_000


class Resampled(NamedTuple):
    """A curve's mean at each budget, and the same for each replicate."""

    means: Floats
    replicates: Floats


def resample(
    curves: Sequence[Sequence[Sequence[Outcomes]]], metric: str, replicates: int = REPLICATES
) -> list[Resampled]:
    """Each curve holds, for each budget, the outcomes of each seed."""
    n_seeds, n_rows = len(curves[0][0]), curves[0][0][0].gold.shape[0]
    generator = np.random.default_rng(0)
    seed_weights = _seed_weights(n_seeds, replicates, generator)
    found = [np.zeros((replicates, len(curve))) for curve in curves]
    at_once = max(1, _WEIGHTS_AT_ONCE // n_rows)
    for start in range(0, replicates, at_once):
        some = slice(start, min(start + at_once, replicates))
        drawn = generator.integers(n_rows, size=(some.stop - start, n_rows))
        counts = np.array([np.bincount(rows, minlength=n_rows) for rows in drawn])
        row_weights = np.asfortranarray(counts, dtype=float)
        for curve, scores in zip(curves, found, strict=True):
            for budget, seeds in enumerate(curve):
                by_seed = [METRICS[metric](outcomes.totals(row_weights)) for outcomes in seeds]
                scores[some, budget] = (np.transpose(by_seed) * seed_weights[some]).sum(axis=1)
    return [
        Resampled(np.array([np.mean([o.score(metric) for o in seeds]) for seeds in curve]), scores)
        for curve, scores in zip(curves, found, strict=True)
    ]


def score_with_interval(outcomes: Outcomes, metric: str, method: str) -> Score:
    """One model's score. Accuracy gets Wilson's interval, and other metrics the bootstrap's."""
    [resampled] = resample([[[outcomes]]], metric)
    low, high = np.quantile(resampled.replicates, [0.025, 0.975]).tolist()
    value, rows = outcomes.score(metric), outcomes.gold.shape[0]
    # Resampling rows that are all right finds no doubt, however few they are.
    if metric == "accuracy" or low == high:
        low, high = wilson_interval(round(value * rows), rows) or (low, high)
    return Score(metric=metric, value=value, low=low, high=high, rows=rows, method=method)


def lead_over(opponent: Resampled, *rivals: Resampled) -> Resampled:
    """The lead of the best rival, which is chosen anew in each replicate."""
    return Resampled(
        np.max([rival.means for rival in rivals], axis=0) - opponent.means,
        np.max([rival.replicates for rival in rivals], axis=0) - opponent.replicates,
    )


def _seed_weights(n_seeds: int, replicates: int, generator: np.random.Generator) -> Floats:
    """Resampling a few seeds understates their spread, so it is widened to Student's t."""
    if n_seeds == 1:
        return np.ones((replicates, 1))
    shares = generator.multinomial(n_seeds, np.full(n_seeds, 1 / n_seeds), replicates) / n_seeds
    widening = stdtrit(n_seeds - 1, 0.975) / ndtri(0.975) * np.sqrt(n_seeds / (n_seeds - 1))
    return 1 / n_seeds + widening * (shares - 1 / n_seeds)
