"""Where supervised learning catches up, and how sure that is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from boxwrench.study.results import Crossover, Lead, Status
from boxwrench.votes import Floats

_TAILS = (0.025, 0.975)
_SMALLEST_GAP_WORTH_SETTLING = 0.01
_ROUNDING = 1e-12
# Two models can agree on so few rows by chance, and resampling them then finds no doubt.
FEWEST_ROWS_TO_RULE_OUT = 30


def crossing(budgets: Sequence[int], leads: Floats, margin: float) -> Floats:
    """For each row of leads, the budget from which they stay within the margin.

    It is interpolated on a log scale: -inf if they always are, and inf if the last is not.
    """
    ahead = leads > margin + _ROUNDING
    last = len(budgets) - 1 - ahead[:, ::-1].argmax(axis=1)
    following = np.minimum(last + 1, len(budgets) - 1)
    rows, logs = np.arange(len(leads)), np.log(budgets)
    before, after = leads[rows, last], leads[rows, following]
    part = np.clip((before - margin) / np.maximum(before - after, _ROUNDING), 0, 1)
    found = np.exp(logs[last] + part * (logs[following] - logs[last]))
    return np.where(ahead[:, -1], np.inf, np.where(ahead.any(axis=1), found, -np.inf))


def paired_leads(budgets: Sequence[int], means: Floats, replicates: Floats) -> list[Lead]:
    # Widening the spread of two seeds can take a bound past any possible lead.
    lows, highs = np.quantile(replicates, _TAILS, axis=0).clip(-1, 1).tolist()
    return [
        Lead(labels=budget, mean=mean, low=low, high=high)
        for budget, mean, low, high in zip(budgets, means.tolist(), lows, highs, strict=True)
    ]


def estimate_crossover(
    budgets: Sequence[int],
    leads: ArrayLike,
    margin: float,
    replicates: Floats | None = None,
    n_test: int | None = None,
) -> Crossover:
    """`leads` has the mean lead at each budget, and `replicates` a row of them for each resample.

    From means alone there is no interval, and so no way to be inconclusive.
    """
    means = np.asarray(leads, dtype=float)
    found = float(crossing(budgets, means[None], margin)[0])
    status: Status = "crossed" if np.isfinite(found) else "beyond" if found > 0 else "never_ahead"
    estimate = Crossover(status=status, labels=_count(found), low=None, high=None, margin=margin)
    if replicates is None:
        estimate.leads = [
            Lead(labels=b, mean=float(m)) for b, m in zip(budgets, means, strict=True)
        ]
        return estimate
    low, high = np.quantile(crossing(budgets, replicates, margin), _TAILS, method="nearest")
    low, high = min(low, found), max(high, found)
    too_few = max(FEWEST_ROWS_TO_RULE_OUT - n_test, 0) if n_test else 0
    high = np.inf if too_few and status == "never_ahead" else high
    estimate.low, estimate.high = _count(min(low, budgets[-1])), _count(max(high, budgets[0]))
    estimate.leads = paired_leads(budgets, means, replicates)
    significant = [lead.labels for lead in estimate.leads if lead.low and lead.low > 0]
    estimate.significant_up_to = max(significant, default=None)
    if not significant:  # noise alone puts some budget ahead in most replicates
        estimate.low = None
    # To say that the rules lead needs a lower bound; to say that they never do, an upper one.
    if (estimate.high if status == "never_ahead" else estimate.low) is None:
        estimate.status, estimate.labels = "inconclusive", None
        if n_test:
            more = _more_to_settle(means - margin, replicates, n_test)
            estimate.more_test_labels = max(more, too_few)
    return estimate


def _count(budget: float) -> int | None:
    return round(budget) if np.isfinite(budget) else None


def _more_to_settle(gaps: Floats, replicates: Floats, n_test: int) -> int:
    """Errors shrink with the root of the test rows: enough of them to clear the margin, roughly."""
    growth = (2 * replicates.std(axis=0) / np.maximum(abs(gaps), _SMALLEST_GAP_WORTH_SETTLING)) ** 2
    needed = growth[gaps > 0].min() if (gaps > 0).any() else growth[-1]
    return int(float(f"{max(needed - 1, 0.25) * n_test + 1:.2g}"))
