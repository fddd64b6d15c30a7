"""A hierarchical logistic regression that learns how far to depart from the majority vote.

A row's score for each class is

    scales[0] × reach + scales[1] × lead + inputs @ weights

which with scales of 1 and no weights is the majority vote. The weights are a sum of effects, some
shared by all rules and some particular to one, each with a Gaussian prior centred on zero. So a
few labels move the shared effects, and a rule departs from them only as its own evidence grows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from boxwrench.label_models.additive import normalize_scores
from boxwrench.votes import Floats, Ints, Mask

# Prior standard deviations, in units of log-odds.
_SCALE_STD = 0.5
_COVARIATE_STD = 0.3
_CLASS_STD = 0.5
_CLIQUE_STD = 0.7
_PAIR_STD = 0.7
_LEAST_SCALE = 0.05  # above zero, so that the scales alone never change a row's winner
_CAP_MARGIN = 0.05
_SIGN_TEST = 1.645  # one-sided, at 5%


class Parameters(NamedTuple):
    scales: Floats
    weights: Floats  # inputs × classes
    justified: Mask  # inputs × classes: where labels allow a class to win without a vote


@dataclass(frozen=True, eq=False)
class Features:
    """Rows as the model reads them.

    `reach` is what a class gains by having any vote, and `lead` is its count of votes; both are
    rows × classes. `inputs` has a column for each clique, then one each for covered and uncovered.
    """

    reach: sparse.csr_array
    lead: sparse.csr_array
    inputs: sparse.csr_array

    def take(self, rows: Ints) -> Self:
        return type(self)(self.reach[rows], self.lead[rows], self.inputs[rows])

    def scores(self, scales: Floats, weights: Floats) -> Floats:
        scores = self.inputs @ weights
        scores[self.voted] += scales[0] * self.reach.data + scales[1] * self.lead.data
        return scores

    @cached_property
    def voted(self) -> tuple[Ints, Ints]:
        """The rows and classes of the entries in `reach`, which are also those of `lead`."""
        return self.lead.tocoo().coords

    def probabilities(self, parameters: Parameters) -> Floats:
        """The scores' softmax, with no class ahead that lacks both a vote and a justification."""
        scores = self.scores(parameters.scales, parameters.weights)
        best_voted = np.full(len(scores), -np.inf)
        np.maximum.at(best_voted, self.voted[0], scores[self.voted])
        capped = ~(self.inputs.astype(bool) @ parameters.justified)
        capped[self.voted] = False
        np.minimum(scores, best_voted[:, None] - _CAP_MARGIN, out=scores, where=capped)
        return normalize_scores(scores)


@dataclass(frozen=True, eq=False)
class Effects:
    """Where the weights start, and the ways in which they may depart from there."""

    labels: Ints  # each clique's class
    clique_covariates: Floats  # cliques × covariates
    class_covariates: Floats  # classes × covariates
    prior: Floats  # for uncovered rows

    @property
    def start(self) -> Floats:
        """The weights before any label."""
        weights = np.zeros((len(self.labels) + 2, len(self.prior)))
        weights[-1] = np.log(self.prior)
        return weights

    def justified(self, seen: Floats) -> Mask:
        """Where a clique has significantly more labelled rows of another class than of its own."""
        own = seen[np.arange(len(self.labels)), self.labels][:, None]
        justified = np.zeros(seen.shape, dtype=bool)
        justified[:-2] = seen[:-2] - own > _SIGN_TEST * np.sqrt(seen[:-2] + own)
        justified[-1] = True
        return justified

    def design(self, seen: Floats) -> sparse.csr_array:
        """Flattened weights × effects, scaled so that each effect has a standard normal prior.

        `seen` is inputs × classes, positive where some labelled row has that input and class.
        """
        n_cliques, n_classes = len(self.labels), len(self.class_covariates)
        classes = np.arange(n_classes)
        own = np.arange(n_cliques) * n_classes + self.labels
        covered, uncovered = n_cliques * n_classes + classes, (n_cliques + 1) * n_classes + classes
        pairs = np.flatnonzero(seen[:n_cliques])

        def effect(cells: Ints, groups: Ints | int, std: Floats | float) -> sparse.coo_array:
            values, rows, columns = np.broadcast_arrays(std, cells, groups)
            shape = (seen.size, columns.max(initial=0) + 1)
            return sparse.coo_array((values, (rows, columns)), shape=shape)

        return sparse.hstack(
            [
                *(effect(own, 0, _COVARIATE_STD * x) for x in self.clique_covariates.T),
                *(effect(uncovered, 0, _COVARIATE_STD * x) for x in self.class_covariates.T),
                effect(own, self.labels, _CLASS_STD),
                effect(own, np.arange(n_cliques), _CLIQUE_STD),
                effect(pairs, np.arange(len(pairs)), _PAIR_STD),
                effect(np.r_[covered, uncovered], np.r_[classes, classes], _CLASS_STD),
                effect(uncovered, classes, _PAIR_STD),
            ],
            format="csr",
        )


def fit_map(features: Features, gold: Floats, effects: Effects, prior_scale: float) -> Parameters:
    """The maximum a posteriori fit to `gold`: rows × classes, how many of each label a row has.

    `prior_scale` multiplies the standard deviation of every effect. At 0 only the scales, and so
    only the confidence of predictions, can change.
    """
    seen = features.inputs.T @ gold
    design = effects.design(seen) * prior_scale if prior_scale else sparse.csr_array((seen.size, 0))
    scales, weights = _maximize(features, gold, design, effects.start)
    return Parameters(scales, weights, effects.justified(seen))


def _maximize(
    features: Features, gold: Floats, design: sparse.csr_array, centre: Floats
) -> tuple[Floats, Floats]:
    from scipy.optimize import Bounds, minimize

    n_labels = gold.sum(axis=1, keepdims=True)
    labelled = np.nonzero(gold)
    scaled = np.array([features.reach.data, features.lead.data])
    from_scores, from_weights = features.inputs.T, design.T

    def unpack(effects: Floats) -> tuple[Floats, Floats]:
        departures = (design @ effects[2:]).reshape(centre.shape)
        return 1 + _SCALE_STD * effects[:2], centre + departures

    def loss(effects: Floats) -> tuple[float, Floats]:
        probabilities = normalize_scores(features.scores(*unpack(effects)))
        surprise = -gold[labelled] @ np.log(probabilities[labelled])
        errors = n_labels * probabilities - gold
        of_scales = _SCALE_STD * (scaled @ errors[features.voted])
        of_weights = from_weights @ (from_scores @ errors).ravel()
        gradient = np.concatenate([of_scales, of_weights]) + effects
        return float(surprise + effects @ effects / 2), gradient

    start = np.zeros(2 + design.shape[1])
    lower = np.r_[[(_LEAST_SCALE - 1) / _SCALE_STD] * 2, np.full(design.shape[1], -np.inf)]
    best = minimize(loss, start, jac=True, bounds=Bounds(lower), method="L-BFGS-B", tol=1e-7)
    return unpack(best.x)
