"""The score as the labels grew, and what more labels would likely bring.

Error falls roughly as a + b·n^(−c) in the number of labels n. A project's own scores are too noisy
to give b: with a hundred random rows, their error is as large as the gain from doubling the labels.
So b comes from the share of unlabelled rows whose answer changed in the last doubling, which takes
no label to measure. The constants were fitted to simulated projects on TREC, YouTube, Curekart,
Claude9 and MASSIVE18. benchmarks/projects.py checks them on others, but for MASSIVE's texts.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxwrench.bootstrap import score_with_interval
from boxwrench.fitting.base import Fitted
from boxwrench.fitting.labels import Labels
from boxwrench.folds import assign_folds
from boxwrench.io.threads import thread_map
from boxwrench.metrics import Outcomes
from boxwrench.project.records import Estimate, Forecast, Point
from boxwrench.task import Origin
from boxwrench.votes import Ints

STEPS = (100, 500)
FEWEST_LABELS = 40
MOST_GROWTH = 4  # no forecast looks further than this many times the labels in hand

_HALVINGS = 3
_FEWEST_TO_FIT = 10
_EXPONENT = 0.5
_GAIN_PER_CHANGE = 0.3
_GAIN_ERROR = 0.75  # of the gain, as a share of itself
_FIT_NOISE = 0.03  # of one fit beside the next, times the root of the share that changed


class Earlier(NamedTuple):
    """Two models of a project's first labels. Each has half of the random rows held out."""

    size: int
    models: list[Fitted]
    held: list[Labels]

    def point(self) -> Point:
        parts = [m.predict_proba(held.rows) for m, held in zip(self.models, self.held, strict=True)]
        outcomes = self.models[0].outcomes(self.held[0] + self.held[1], np.concatenate(parts))
        score = score_with_interval(outcomes, self.models[0].workspace.settings.metric, "")
        return Point(self.size, score.value, score.low, score.high)

    def changed(self, fitted: Fitted, rows: Ints) -> float:
        """One minus the score that these models would have, were `fitted` always right."""
        chosen, metric = fitted.workspace.kind.chosen, fitted.workspace.settings.metric
        now = chosen(fitted.predict_proba(rows))
        outcomes = (Outcomes.of_sets(now, chosen(each.predict_proba(rows))) for each in self.models)
        return 1 - float(np.mean([each.score(metric) for each in outcomes]))


def look_back(fitted: Fitted, in_order: Labels) -> Iterator[Earlier]:
    """With half of the labels, then a quarter, then an eighth."""
    workspace, seed = fitted.workspace, fitted.seed
    groups = workspace.encoded.groups[in_order.rows]
    random = np.flatnonzero(in_order.origins == Origin.RANDOM)
    sides = assign_folds(groups[random], 2, seed=seed)
    halves = [random[sides == side] for side in (0, 1)]
    others = [np.flatnonzero(~np.isin(groups, groups[held])) for held in halves]
    half = min(len(in_order) // 2, *map(len, others))
    for size in (half >> step for step in range(_HALVINGS)):
        if size >= _FEWEST_TO_FIT:
            first = [in_order.take(rest[:size]) for rest in others]
            models = thread_map(lambda labels: fitted.recipe.fit(workspace, labels, seed), first)
            yield Earlier(size, list(models), [in_order.take(held) for held in halves])


def forecast(score: Estimate, changed: float, labels: int, left: int) -> list[Forecast]:
    """For each of `STEPS` that is neither too far ahead nor more than the rows that are `left`."""
    found = []
    for more in STEPS:
        if labels < FEWEST_LABELS or more > min(left, (MOST_GROWTH - 1) * labels):
            continue
        ahead = (1 - (1 + more / labels) ** -_EXPONENT) / (2**_EXPONENT - 1)
        gain = _GAIN_PER_CHANGE * changed * ahead
        error = float(np.hypot(_GAIN_ERROR * gain, _FIT_NOISE * changed**0.5))
        gain, most = min(gain, 1 - score.low), min(gain + error, 1 - score.low)
        value = min(score.value + gain, 1)
        low = value - float(np.hypot(score.value - score.low, error))
        high = value + float(np.hypot(score.high - score.value, error))
        found.append(Forecast(more, value, max(low, 0), min(high, 1), gain, gain - error, most))
    return found
