"""The score as the labels grew, and what more labels would likely bring.

Error falls roughly as a + b·n^(−c) in the number of labels n. A project's own scores are too noisy
to give b: with a hundred random rows, their error is as large as the gain from doubling the labels.
So b comes from the share of unlabelled rows whose answer changed in the last doubling, which takes
no label to measure. The constants were fitted to simulated projects on other datasets than those
that benchmarks/projects.py checks them on.
"""

from typing import NamedTuple

import numpy as np

from boxwrench.bootstrap import score_with_interval
from boxwrench.fitting.base import Fitted, OutOfFold
from boxwrench.fitting.labels import Labels
from boxwrench.folds import assign_folds
from boxwrench.metrics import Outcomes
from boxwrench.project.records import Estimate, Forecast, Point
from boxwrench.task import Origin
from boxwrench.votes import Floats, Ints

STEPS = (100, 500)
FEWEST_LABELS = 40
MOST_GROWTH = 4  # no forecast looks further than this many times the labels in hand

_HALVINGS = 3
_FEWEST_TO_FIT = 10
_EXPONENT = 0.5
_GAIN_PER_CHANGE = 0.4
_SPREAD = 0.7  # of the gain, as a share of itself
_LUCK = 0.04  # of one fit beside the next, times the root of the share that changed


class Past(NamedTuple):
    """`changed` is the share of answers that differ from those of a model with half the labels."""

    points: list[Point]
    changed: float | None


def look_back(fitted: Fitted, in_order: Labels, unlabelled: Ints) -> Past:
    """Models of the first labels. Each random row is scored by one that had not learned from it."""
    workspace, points, changes = fitted.workspace, [], []
    groups = workspace.encoded.groups[in_order.rows]
    random = np.flatnonzero(in_order.origins == Origin.RANDOM)
    sides = assign_folds(groups[random], 2, seed=fitted.seed)
    halves = [random[sides == side] for side in (0, 1)]
    others = [np.flatnonzero(~np.isin(groups, groups[held])) for held in halves]
    half = min(len(in_order) // 2, *map(len, others))
    for size in (half >> step for step in reversed(range(_HALVINGS))):
        if size < _FEWEST_TO_FIT:
            continue
        parts = []
        for held, rest in zip(halves, others, strict=True):
            earlier = fitted.recipe.fit(workspace, in_order.take(rest[:size]), fitted.seed)
            parts.append(earlier.predict_proba(in_order.rows[held]))
            if size == half and len(unlabelled):
                changes.append(_changed(fitted, earlier.predict_proba(unlabelled), unlabelled))
        held_out = OutOfFold(in_order.take(np.concatenate(halves)), np.concatenate(parts))
        score = score_with_interval(fitted.outcomes(*held_out), workspace.settings.metric, "")
        points.append(Point(size, score.value, score.low, score.high))
    return Past(points, float(np.mean(changes)) if changes else None)


def _changed(fitted: Fitted, earlier: Floats, rows: Ints) -> float:
    """One less the earlier model's score, were the present one right."""
    chosen = fitted.workspace.kind.chosen
    outcomes = Outcomes.of_sets(chosen(fitted.predict_proba(rows)), chosen(earlier))
    return 1 - outcomes.score(fitted.workspace.settings.metric)


def forecast(score: Estimate, changed: float, labels: int, left: int) -> list[Forecast]:
    """For each of `STEPS` that is neither too far ahead nor more than the rows that are `left`."""
    found = []
    for more in STEPS:
        if labels < FEWEST_LABELS or more > min(left, (MOST_GROWTH - 1) * labels):
            continue
        ahead = (1 - (1 + more / labels) ** -_EXPONENT) / (2**_EXPONENT - 1)
        gain = _GAIN_PER_CHANGE * changed * ahead
        doubt = float(np.hypot(_SPREAD * gain, _LUCK * changed**0.5))
        gain, most = min(gain, 1 - score.value), min(gain + doubt, 1 - score.low)
        value = score.value + gain
        low = value - float(np.hypot(score.value - score.low, doubt))
        high = value + float(np.hypot(score.high - score.value, doubt))
        found.append(Forecast(more, value, max(low, 0), min(high, 1), gain, gain - doubt, most))
    return found
