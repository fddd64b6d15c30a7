"""A paired bootstrap over the test rows and the labelled rows, by the same draws for every curve.

A replicate is the study as it might have been with other rows.

- The test rows are drawn again, with replacement. Two models may agree on all n of them by chance,
  so a gain's interval reaches at least 3 / n to each side.
- The labelled rows cannot be, so their effect is estimated from how the seeds differ. All seeds
  draw from the same rows, so they differ less than new samples would. If two seeds share a part p
  of their rows, a part p^1.5 of a fit's variance is taken as common to them. More seeds do not
  shrink that part. With --per-class, seeds share more rows of rare classes than this assumes.
- Budgets pool their estimates, the nearest in size counting most, on the rule that variance falls
  as one over the number of labels. This gives a spread to the top budget, where all seeds have the
  same rows. With d development labels, the rule for a budget of b is b / (b + d)².
- Few seeds give an unsure spread, so it is widened to Student's t.

benchmarks/interval_coverage.py measures how often the intervals cover.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from boxwrench.metrics import METRICS, Outcomes, Score, ratio, wilson_interval
from boxwrench.votes import Floats

Curve = Sequence[Sequence[Outcomes]]  # for each budget, the outcomes of each seed

REPLICATES = 1_000
# Seeds that share this much of their rows tell nothing of what other rows would have given.
SAME_ROWS = 0.9
# Fits that share a part p of their rows correlate by p if each row acts alone, and by p² if rows
# act in pairs (Hoeffding 1948). The linear end model was measured between the two.
_OVERLAP_POWER = 1.5
_WEIGHTS_AT_ONCE = 4_000_000


class Sampling(NamedTuple):
    """How a curve got its labels. `overlaps` has the part of each budget that two seeds share."""

    budgets: Sequence[int]
    overlaps: Floats
    development_labels: int = 0  # which every fit gets besides


class Resampled(NamedTuple):
    """A curve's mean at each budget, and the same for each replicate."""

    means: Floats
    replicates: Floats


def resample(
    curves: Sequence[Curve],
    samplings: Sequence[Sampling],
    metric: str,
    replicates: int = REPLICATES,
) -> list[Resampled]:
    """Each replicate is the study as it might have been with other test and labelled rows."""
    scores = np.array([[[o.score(metric) for o in seeds] for seeds in curve] for curve in curves])
    n_budgets, n_seeds = scores.shape[1:]
    means = scores.mean(axis=2)
    # A multiplier bootstrap: random sums of the seeds' deviations have the seeds' covariance.
    multipliers = np.random.default_rng(1).normal(size=(replicates, n_budgets, n_seeds))
    found = _resample_rows(curves, metric, replicates)
    if n_seeds > 1:
        deviations = (scores - means[..., None]) / np.sqrt(n_seeds - 1)
        for by_rows, own, sampling in zip(found, deviations, samplings, strict=True):
            by_rows += (multipliers * own).sum(axis=2) @ _label_sampling_errors(sampling, n_seeds).T
    return list(map(Resampled, means, found))


def score_with_interval(outcomes: Outcomes, metric: str, method: str) -> Score:
    """One model's score. Accuracy gets Wilson's interval, and other metrics the bootstrap's."""
    [replicates] = _resample_rows([[[outcomes]]], metric, REPLICATES)
    low, high = np.quantile(replicates, [0.025, 0.975]).tolist()
    value, rows = outcomes.score(metric), outcomes.gold.shape[0]
    # Resampling rows that are all right finds no doubt, however few they are.
    if metric == "accuracy" or low == high:
        low, high = wilson_interval(round(value * rows), rows) or (low, high)
    return Score(metric=metric, value=value, low=low, high=high, rows=rows, method=method)


def gain_with_interval(own: Outcomes, other: Outcomes, metric: str) -> tuple[float, float, float]:
    """One model's lead over another on the same rows, and the ends of its 95% interval."""
    first, second = _resample_rows([[[own]], [[other]]], metric, REPLICATES)
    low, high = np.quantile(first - second, [0.025, 0.975]).tolist()
    # By the rule of three, the two may differ on this share of rows, with none of them here.
    gain, unseen = own.score(metric) - other.score(metric), 3 / own.gold.shape[0]
    return gain, min(low, gain - unseen), max(high, gain + unseen)


def lead_over(opponent: Resampled, *rivals: Resampled) -> Resampled:
    """The lead of the best rival, which is chosen anew in each replicate."""
    replicates = np.array([rival.replicates for rival in rivals])
    best = replicates.max(axis=0)
    # The maximum of close rivals is biased upwards. The estimate has that bias already.
    selection_bias = best.mean(axis=0) - replicates.mean(axis=1).max(axis=0)
    return Resampled(
        np.max([rival.means for rival in rivals], axis=0) - opponent.means,
        best - selection_bias - opponent.replicates,
    )


def _resample_rows(curves: Sequence[Curve], metric: str, replicates: int) -> Floats:
    """Curves × replicates × budgets: the mean over seeds, on test rows drawn with replacement."""
    n_rows, generator = curves[0][0][0].gold.shape[0], np.random.default_rng(0)
    found = np.zeros((len(curves), replicates, len(curves[0])))
    at_once = max(1, _WEIGHTS_AT_ONCE // n_rows)
    for start in range(0, replicates, at_once):
        some = slice(start, min(start + at_once, replicates))
        drawn = generator.integers(n_rows, size=(some.stop - start, n_rows))
        counts = np.array([np.bincount(rows, minlength=n_rows) for rows in drawn])
        row_weights = np.asfortranarray(counts, dtype=float)
        for curve, scores in zip(curves, found, strict=True):
            for budget, seeds in enumerate(curve):
                by_seed = [METRICS[metric](outcomes.totals(row_weights)) for outcomes in seeds]
                scores[some, budget] = np.mean(by_seed, axis=0)
    return found


def _label_sampling_errors(sampling: Sampling, n_seeds: int) -> Floats:
    """Budgets × budgets: how much of the seeds' spread at each (columns) is in a mean's error.

    Seeds draw from the same rows, so their spread shows only a part of one fit's variance, and
    at the top budget none. The rest is common to them, and averaging does not shrink it.
    """
    sizes = np.asarray(sampling.budgets, dtype=float)
    common, tells = sampling.overlaps**_OVERLAP_POWER, sampling.overlaps < SAME_ROWS
    # One fit's variance, up to a factor. Each budget estimates that from those near it in size.
    trend = sizes / (sizes + sampling.development_labels) ** 2
    nearness = np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes) * tells
    weights = nearness * (1 - common)
    of_mean = trend * (common + (1 - common) / n_seeds)
    variances = of_mean[:, None] * ratio(nearness / trend, weights.sum(axis=1, keepdims=True))
    # Satterthwaite's degrees of freedom.
    n_pooled = np.maximum(ratio(weights.sum(axis=1) ** 2, (weights**2).sum(axis=1)), 1)
    of_labels = np.sqrt(variances) * _student(n_pooled * (n_seeds - 1))[:, None]
    # Seeds with the same rows can still differ, as training is random.
    return of_labels + np.diag(~tells * _student(n_seeds - 1) / np.sqrt(n_seeds))


def _student(degrees: Floats | int) -> Floats:
    """A spread from a few seeds is itself unsure, so it is widened to Student's t."""
    return stdtrit(degrees, 0.975) / ndtri(0.975)
