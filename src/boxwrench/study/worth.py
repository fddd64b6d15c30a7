"""What the rules add to the same recipe without them, in score and in labels."""

from collections.abc import Sequence

import numpy as np

from boxwrench.bootstrap import Resampled, lead_over
from boxwrench.study.crossover import paired_leads
from boxwrench.study.results import Gain
from boxwrench.votes import Floats

_ROUNDING = 1e-12


def estimate_gains(
    budgets: Sequence[int], with_rules: Resampled, opponent: Resampled, n_test: int
) -> list[Gain]:
    """The points of `worth`, from two curves that were resampled together."""
    # Resampling cannot find the rows that the test rows lack. By the rule of three, those may be
    # this share of all rows, and the two models may differ on every one.
    unseen = 3 / n_test
    gains = []
    for at, lead in enumerate(paired_leads(budgets, *lead_over(opponent, with_rules))):
        assert lead.low is not None and lead.high is not None
        scores = with_rules.means[at] + np.array([-unseen, 0, unseen])
        least, needed, most = budget_needed(budgets, np.tile(opponent.means, (3, 1)), scores, at)
        replicates = budget_needed(budgets, opponent.replicates, with_rules.replicates[:, at], at)
        low = min(np.quantile(replicates, 0.025, method="lower"), least, needed)
        high = max(np.quantile(replicates, 0.975, method="higher"), most, needed)
        gains.append(
            Gain(
                labels=lead.labels,
                gain=lead.mean,
                gain_low=max(min(lead.low, lead.mean - unseen), -1.0),
                gain_high=min(max(lead.high, lead.mean + unseen), 1.0),
                saved=round(needed) - lead.labels if np.isfinite(needed) else None,
                low=round(np.clip(low, 0, budgets[-1])) - lead.labels,
                high=_upper_bound(float(high), budgets[0], lead.labels),
            )
        )
    return gains


def _upper_bound(needed: float, smallest: int, budget: int) -> int | None:
    if needed == np.inf:
        return None
    return (smallest if needed == -np.inf else round(needed)) - budget


def budget_needed(budgets: Sequence[int], curves: Floats, scores: Floats, at: int) -> Floats:
    """For each row of `curves`, the budget at which it has that row's score, on a log scale.

    The search starts at `budgets[at]`, so that on a curve with dips a gain never reads as a loss
    of labels. Past the largest budget it gives inf. Below the smallest, the first segment is
    extended, or if that does not rise it gives -inf.
    """
    logs, gaps = np.log(budgets), curves - scores[:, None]
    rises = np.diff(curves, axis=1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        on_segment = np.exp(logs[:-1] - gaps[:, :-1] / rises * np.diff(logs))
    needed = np.where(gaps[:, at] < 0, np.inf, -np.inf)
    if len(budgets) > 1:
        needed = np.where((needed < 0) & (rises[:, 0] > 0), on_segment[:, 0], needed)
    # Nearer segments come later, and overwrite.
    for segment in range(at):
        found = (gaps[:, at] > 0) & (gaps[:, segment] < 0)
        needed = np.where(found, on_segment[:, segment], needed)
    for segment in reversed(range(at, len(budgets) - 1)):
        found = (gaps[:, at] < 0) & (gaps[:, segment + 1] >= -_ROUNDING)
        needed = np.where(found, on_segment[:, segment], needed)
    return np.where(abs(gaps[:, at]) <= _ROUNDING, budgets[at], needed)
