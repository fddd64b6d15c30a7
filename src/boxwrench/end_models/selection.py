"""What a few clean labels can tell: the class balance, a temperature, and which model is better."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, logsumexp

from boxwrench.metrics import METRICS, Totals, f1_by_class, top_classes
from boxwrench.votes import Floats, Ints

_REPLICATES = 200
_SURE_ENOUGH = 0.9
_MOST_ROWS = 5_000


def class_balance(counts: Floats) -> Floats:
    """The classes' shares, pulled towards equal as far as chance explains their differences.

    62 labels in 77 even classes look uneven. The pseudo-count is the one that makes the counts
    most likely under a symmetric Dirichlet prior.
    """
    pseudo = np.outer(np.geomspace(0.1, 100, 30), np.ones(len(counts)))
    smoothed = counts + pseudo[_log_evidence(counts, pseudo).argmax()]
    return smoothed / smoothed.sum()


def class_balance_given_votes(counts: Floats, votes: Floats) -> Floats:
    """The classes' shares, from the counts of clean labels and of the rules' votes.

    Votes may mirror the classes' sizes, or only which rules fire often. This is the posterior mean
    over Dirichlet priors that follow them more or less closely, and more or less firmly. Until the
    labels say otherwise, it leans towards following them.
    """
    closeness = np.linspace(0, 1, 6)
    centres = (votes + 0.02 * votes.mean() + 1) ** closeness[:, None]
    centres /= centres.sum(axis=1, keepdims=True)
    firmness = np.geomspace(0.3, 100, 14) * len(counts)
    pseudo = np.multiply.outer(firmness, centres).reshape(-1, len(counts))
    evidence = _log_evidence(counts, pseudo) + 4 * np.tile(closeness, len(firmness))
    means = (pseudo + counts) / (pseudo + counts).sum(axis=1, keepdims=True)
    return np.exp(evidence - logsumexp(evidence)) @ means


def _log_evidence(counts: Floats, pseudo: Floats) -> Floats:
    """How likely the counts are under each row of Dirichlet pseudo-counts."""
    whole = pseudo.sum(axis=1)
    by_class = gammaln(counts + pseudo) - gammaln(pseudo)
    return gammaln(whole) - gammaln(whole + counts.sum()) + by_class.sum(axis=1)


def choose(candidates: Sequence[Floats], labels: Ints, metric: str) -> int:
    """The index of the best held-out scores. The first stands unless another is clearly better."""
    if not len(labels):
        return 0
    every = slice(None, None, 1 + len(labels) // _MOST_ROWS)
    labels = labels[every]
    random = np.random.default_rng(0)
    # One row of a rare class moves macro-F1 past the margin below, so replicates must drop rows.
    draw = random.poisson if metric == "macro_f1" else random.exponential
    weights = draw(size=(len(labels), _REPLICATES)).astype(float).T
    truth = np.eye(candidates[0].shape[1], dtype=bool)[labels]
    gold = weights @ truth
    scores = np.empty((len(candidates), _REPLICATES))
    for candidate, score in zip(candidates, scores, strict=True):
        top = top_classes(candidate[every])
        predicted = top / top.sum(axis=1, keepdims=True)
        if metric == "accuracy":  # needs no counts by class, which take most of the time
            score[:] = weights @ predicted[truth] / gold.sum(axis=1)
        else:
            measure = _f1_over_all_classes if metric == "macro_f1" else METRICS[metric]
            score[:] = measure(Totals(weights @ (predicted * truth), weights @ predicted, gold))
    # One row's worth of margin, so that a single lucky row decides nothing.
    clearly_better = (scores > scores[0] + 0.5 / len(labels)).mean(axis=1) >= _SURE_ENOUGH
    return int(np.where(clearly_better, scores.mean(axis=1), -1).argmax())


def _f1_over_all_classes(totals: Totals) -> Floats:
    # Macro-F1 proper averages over the classes that occur. On a few labels without the rare
    # classes, one false alarm would halve it, and the model that never names them would win.
    return f1_by_class(totals).mean(axis=-1)


def inverse_temperature(logits: Floats, targets: Floats) -> float:
    """The factor on held-out logits that best calibrates them; near 1 when labels are few."""
    factors = np.geomspace(1 / 4, 8, 241).tolist()
    gaps = np.asfortranarray(logits - logits.max(axis=1, keepdims=True), np.float32)
    right = (gaps * targets).sum(dtype=np.float64)

    def loss(place: int) -> float:
        factor = factors[place]
        totals = np.exp(np.maximum(factor * gaps, -30)).sum(axis=1)
        return np.log(totals).sum(dtype=np.float64) - factor * right + 2 * np.log(factor) ** 2

    # The loss falls and then rises.
    return factors[bisect_left(range(len(factors) - 1), True, key=lambda i: loss(i) <= loss(i + 1))]
