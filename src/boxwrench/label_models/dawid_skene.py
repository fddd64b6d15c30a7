"""Dawid and Skene (1979): a confusion matrix for each rule, by maximum likelihood."""

import numpy as np
from numpy.typing import ArrayLike

from boxwrench.label_models import checks
from boxwrench.label_models.confusion import ConfusionModel, Counts
from boxwrench.label_models.patterns import Patterns
from boxwrench.votes import Floats, VoteColumns


class DawidSkene(ConfusionModel):
    """Assumes that rules are independent given the class, and starts from the majority vote.

    Rows with a clean label keep it during the fit. The prior is learned unless it is given.

    Args:
        smoothing: Added to every count, so that no pattern of votes is impossible.
        max_rounds: The fit stops here if it has not converged; `converged_` tells which.
        tolerance: Convergence is a total change in the parameters below this.
    """

    def __init__(
        self,
        n_classes: int,
        *,
        class_balance: ArrayLike | None = None,
        smoothing: float = 0.01,
        max_rounds: int = 200,
        tolerance: float = 1e-5,
    ) -> None:
        super().__init__(n_classes, class_balance=class_balance)
        self.smoothing = smoothing
        self.max_rounds = max_rounds
        self.tolerance = tolerance

    def _pseudo_counts(self, patterns: Patterns, columns: VoteColumns) -> Counts:
        checks.require_positive("smoothing", self.smoothing)
        return Counts(self.smoothing, self.smoothing, self.smoothing)

    def _log(self, counts: Floats) -> Floats:
        return np.log(counts)
