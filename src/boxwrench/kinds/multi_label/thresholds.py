"""What held-out labels tell of a model's logits: how to weigh them, and where to cut them."""

import numpy as np
from scipy.optimize import minimize

from boxwrench.kinds.multi_label.sigmoid import logit, sigmoid
from boxwrench.metrics import METRICS, Totals, f1_by_class
from boxwrench.votes import Floats

# With true probabilities, the best threshold is half of the best F1 (Lipton et al. 2014).
USUAL_THRESHOLD = 0.35

_CUTS = np.linspace(-4, 2, 31)  # as logits
_BLUR = 0.25  # a logit near a cut counts in part, so that no single row decides it
# The labels of a class at which its own threshold counts as much as the common one.
_PRIOR_LABELS = {"micro_f1": 40, "macro_f1": 10, "weighted_f1": 10}
_PENALTY = 3.0
_MOST_CELLS = 500_000


def stacking_weights(parts: list[Floats], targets: Floats) -> tuple[Floats, float]:
    """A factor for each part of the logits and then a constant, and the log loss that they give.

    All classes share them. They are pulled towards the plain sum of the parts.
    """
    every = slice(None, None, 1 + targets.size // _MOST_CELLS)
    truth, usual = targets[every].ravel(), np.append(np.ones(len(parts)), 0)
    inputs = np.array([*(part[every].ravel() for part in parts), np.ones(len(truth))])
    penalties = _PENALTY * np.append(np.ones(len(parts)), 0.1)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, unusual = weights @ inputs, weights - usual
        value = np.logaddexp(0, logits).sum() - truth @ logits + penalties @ unusual**2
        return value, inputs @ (sigmoid(logits) - truth) + 2 * penalties * unusual

    bounds = [(0.05, None)] * len(parts) + [(None, None)]
    found = minimize(loss, usual, jac=True, bounds=bounds, tol=1e-6)
    return found.x, found.fun


def thresholds(logits: Floats, targets: Floats, metric: str, by_class: bool = True) -> Floats:
    """Each class's threshold: its own best, drawn towards the common best if its labels are few."""
    gold = targets.sum(axis=0)
    chosen = (sigmoid((logits - cut) / _BLUR) for cut in _CUTS)
    hits, predicted = np.array([((c * targets).sum(0), c.sum(0)) for c in chosen]).swapaxes(0, 1)
    totals = Totals(hits, predicted, np.broadcast_to(gold, hits.shape))
    scores = METRICS[metric](totals)
    usual = logit(USUAL_THRESHOLD)
    common = _shrunk(usual, _CUTS[scores.argmax()], gold.sum(), _PRIOR_LABELS[metric])
    # A class raises micro-F1 by those predictions that are right more often than half of it.
    worth = hits - scores.max() / 2 * predicted if metric == "micro_f1" else f1_by_class(totals)
    own = _CUTS[worth.argmax(axis=0)]
    return sigmoid(_shrunk(common, own, gold * by_class, _PRIOR_LABELS[metric]))


def _shrunk(start: Floats, end: Floats, evidence: Floats, half: float) -> Floats:
    return start + (end - start) * evidence / (evidence + half)


def cut_at_half(probabilities: Floats, cuts: Floats) -> Floats:
    """Move each class's threshold to 0.5. The order stays, and so do values near 0 and 1."""
    nearness = np.minimum(probabilities / cuts, (1 - probabilities) / (1 - cuts))
    return probabilities + (0.5 - cuts) * nearness**2
