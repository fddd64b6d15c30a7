"""Snorkel's label model (Ratner et al. 2019), and a search over its settings.

It learns μ, the probability of each (rule, class) vote under each true class, so that μ P μᵀ
matches how often different rules' votes occur together. A vote that is never cast starts at zero
and gets no gradient, so leaving it out is exact.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from boxwrench.errors import BoxwrenchError
from boxwrench.label_models import checks
from boxwrench.label_models.additive import (
    AdditiveModel,
    dense_if_full,
    membership,
    normalize_scores,
)
from boxwrench.metrics import ratio, score
from boxwrench.votes import Floats, Ints, Votes

_MOMENTUM = 0.9
_START_PRECISION = 0.7
_RATE, _L2, _STEPS = 0.01, 0.0, 100
_SEARCHED_RATES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
_SEARCHED_STEPS = (5, 10, 50, 100, 200)


def _overlaps(matrix: sparse.csr_array, rules: Ints) -> Callable[[Floats], Floats]:
    """Multiplication by the rates at which the columns of different rules vote together."""
    n_rows, n_columns = matrix.shape
    cast = matrix.tocoo()
    _, vote = np.unique(rules[cast.col] * n_rows + cast.row, return_inverse=True)
    by_vote = sparse.csr_array((cast.data, (vote, cast.col)), shape=(len(vote), n_columns))
    within_rules, back = (by_vote.T @ by_vote).tocsr() / n_rows, matrix.T.tocsr() / n_rows
    n_pairs = np.square(np.diff(matrix.indptr), dtype=float).sum()
    if min(n_pairs, n_columns**2 / 20) > 2 * matrix.nnz + n_rows:  # two passes over votes cost less
        return lambda mu: back @ (matrix @ mu) - within_rules @ mu
    overlaps = dense_if_full(back @ matrix - within_rules)
    return lambda mu: overlaps @ mu


class _Moments:
    """The co-occurrences of votes, and gradient descent towards them."""

    def __init__(self, votes: Votes, prior: Floats, seed: int) -> None:
        checks.require_count("seed", seed, least=0)
        self.prior, self.n_rules = prior, votes.n_rules
        self.columns = votes.columns(len(prior))
        # During descent, rules with as many columns lie together, to be stacked without a copy.
        widths = np.bincount(self.columns.rules)[self.columns.rules]
        order = np.argsort(widths, kind="stable")
        self.unsort = np.argsort(order)
        self.stacks = np.unique(widths[order], return_index=True, return_counts=True)
        matrix = self.columns.matrix[:, order]
        rules, labels = self.columns.rules[order], self.columns.labels[order]
        self.rates = matrix.sum(axis=0) / votes.n_rows
        self.overlaps_times = _overlaps(matrix, rules)
        self.floor = min(0.01, 10.0 ** -np.ceil(np.log10(votes.n_rows)))
        self.guess = np.zeros((len(rules), len(prior)))
        right = np.minimum(1, _START_PRECISION * self.rates / prior[labels])
        self.guess[np.arange(len(rules)), labels] = right
        # The legacy generator, so that a seed gives the same start as it does in snorkel.
        self.start = self.guess * np.random.RandomState(seed % 2**32).random_sample()

    def gradient(self, mu: Floats, l2: float) -> Floats:
        joint = mu * self.prior
        gradient = joint @ (mu.T @ mu) if len(mu) >= mu.shape[1] else (joint @ mu.T) @ mu
        gradient -= self.overlaps_times(mu)
        for width, first, size in zip(*self.stacks, strict=True):  # a rule's own block is masked
            own, own_joint, own_gradient = (
                each[first : first + size].reshape(-1, width, mu.shape[1])
                for each in (mu, joint, gradient)
            )
            own_gradient -= own_joint @ own.transpose(0, 2, 1) @ own
        gradient += (mu @ self.prior - self.rates)[:, None] / 2
        gradient *= 4 * self.prior
        if l2:
            gradient += 2 * l2**2 * (mu - self.guess) + l2 * mu
        return gradient

    def descend(self, rate: float, l2: float, stops: Sequence[int]) -> Iterator[tuple[int, Floats]]:
        """μ after each of these numbers of steps, for as long as the descent does not diverge."""
        mu, velocity = self.start.copy(), np.zeros_like(self.start)
        for step in range(1, max(stops) + 1):
            velocity *= _MOMENTUM
            velocity += self.gradient(mu, l2)
            mu -= rate * velocity
            if mu.max(initial=0) > 1e6:
                return
            if step in stops:
                yield step, self._aligned(np.clip(mu[self.unsort], self.floor, 1 - self.floor))

    def solve(self, rate: float, l2: float, n_steps: int) -> Floats:
        if reached := dict(self.descend(rate, l2, [n_steps])):
            return reached[n_steps]
        raise BoxwrenchError(
            f"Snorkel's descent diverged at learning_rate={rate}. Lower it, or use auto."
        )

    def _aligned(self, mu: Floats) -> Floats:
        """Classes of equal prior fit equally well in any order: pick the most accurate order."""
        n_classes = len(self.prior)
        cast = membership(self.columns.labels, n_classes) @ (mu - self.floor)
        accuracy = (cast + self.n_rules * self.floor) * self.prior
        accuracy += 1e-12 * np.eye(n_classes)  # on a tie, a class stays where it is
        order = np.arange(n_classes)
        if (accuracy.argmax(axis=1) == order).all():  # as is usual; the import outlasts the fit
            return mu
        from scipy.optimize import linear_sum_assignment

        rounded = self.prior.round(3)
        for value in np.unique(rounded):
            group = np.flatnonzero(rounded == value)
            order[group] = group[linear_sum_assignment(-accuracy[np.ix_(group, group)])[1]]
        return mu[:, order]


class _SnorkelModel(AdditiveModel):
    _min_rules = 3

    def _adopt(self, moments: _Moments, mu: Floats) -> None:
        _, rules, labels = moments.columns
        self.prior_ = moments.prior
        self._keep(moments.columns, np.log(mu), np.log(moments.prior))
        right = mu[np.arange(len(labels)), labels] * moments.prior[labels]
        by_rule = membership(rules, moments.n_rules)
        self.accuracies_ = np.minimum(
            1, ratio(by_rule @ right, by_rule @ moments.rates[moments.unsort])
        )


class Snorkel(_SnorkelModel):
    """Snorkel's `LabelModel`, with the same defaults and, for the same seed, the same result.

    It needs three rules, and assumes that they are independent. Clean labels set only the prior.

    Args:
        learning_rate: The step size of gradient descent with momentum; snorkel's `lr`.
        l2: The strength of the penalty.
        n_steps: Steps of descent; snorkel's `n_epochs`.
    """

    def __init__(
        self,
        n_classes: int,
        *,
        class_balance: ArrayLike | None = None,
        learning_rate: float = _RATE,
        l2: float = _L2,
        n_steps: int = _STEPS,
        seed: int = 0,
    ) -> None:
        super().__init__(n_classes, class_balance=class_balance)
        self.learning_rate = learning_rate
        self.l2 = l2
        self.n_steps = n_steps
        self.seed = seed

    def _fit(self, votes: Votes, y: Ints) -> None:
        checks.require_positive("learning_rate", self.learning_rate)
        checks.require_positive("l2", self.l2, or_zero=True)
        checks.require_count("n_steps", self.n_steps)
        moments = _Moments(votes, self._prior(y), self.seed)
        self._adopt(moments, moments.solve(self.learning_rate, self.l2, self.n_steps))


class SnorkelSearch(_SnorkelModel):
    """Snorkel, with the settings from BoxWRENCH's grid that are most accurate on the clean labels.

    The choice is in `learning_rate_`, `l2_` and `n_steps_`. Without labels, it is the default.
    """

    def __init__(
        self, n_classes: int, *, class_balance: ArrayLike | None = None, seed: int = 0
    ) -> None:
        super().__init__(n_classes, class_balance=class_balance)
        self.seed = seed

    def _fit(self, votes: Votes, y: Ints) -> None:
        moments = _Moments(votes, self._prior(y), self.seed)
        if (y >= 0).any():
            _, settings, mu = max(_trials(moments, y), key=lambda trial: trial[0])
        else:
            settings, mu = (_RATE, _L2, _STEPS), moments.solve(_RATE, _L2, _STEPS)
        self.learning_rate_, self.l2_, self.n_steps_ = settings
        self._adopt(moments, mu)


def _trials(
    moments: _Moments, y: Ints
) -> Iterator[tuple[tuple[float, float], tuple[float, float, int], Floats]]:
    """The merit, settings and μ of each point of the grid. Step counts share one descent."""
    labelled = np.flatnonzero(y >= 0)
    cast, gold = moments.columns.matrix[labelled], y[labelled]
    for rate, l2 in product(_SEARCHED_RATES, repeat=2):
        for n_steps, mu in moments.descend(rate, l2, _SEARCHED_STEPS):
            probabilities = normalize_scores(cast @ np.log(mu) + np.log(moments.prior))
            # Few labels leave many settings equally accurate; their likelihood tells them apart.
            likelihood = np.log(probabilities[np.arange(len(gold)), gold]).mean()
            merit = round(score("accuracy", gold, probabilities), 9), round(likelihood, 9)
            yield merit, (rate, l2, n_steps), mu
