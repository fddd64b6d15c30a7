"""Enhanced Bayesian classifier combination (Li, Rubinstein and Cohn 2019).

Each class is a mixture of subtypes with their own confusion matrices, which lets rules be
correlated. Priors are IBCC's. Arrays over subtypes have them on the last axis.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import digamma, entr, gammaln

from boxwrench.hashing import scramble
from boxwrench.label_models import checks
from boxwrench.label_models.additive import AdditiveModel, membership, normalize_scores
from boxwrench.label_models.confusion import log_likelihoods
from boxwrench.label_models.ibcc import IBCC, RIGHT_VOTES, WRONG_VOTES, abstain_prior, vote_prior
from boxwrench.label_models.majority import vote_shares
from boxwrench.label_models.patterns import Patterns
from boxwrench.metrics import TIE_TOLERANCE, top_classes
from boxwrench.votes import Floats, Ints, Mask, Votes

_SUBTYPE_PRIOR = 0.1
_MOST_CANDIDATES = 6
_SCORES_AT_ONCE = 2**22


class EBCC(AdditiveModel):
    """IBCC with subtypes of each class. It keeps the best of several random starts.

    With more than six classes, the fit considers for each row only the six that IBCC finds most
    probable, so that its work follows the votes cast. Predictions consider every class.

    Args:
        n_subtypes: Subtypes in each class.
        n_starts: Random starts; the one with the highest evidence lower bound is kept.
        max_rounds: Each start stops here if it has not converged; `converged_` tells which.
        tolerance: Convergence is a change below this in every row's class probabilities.
    """

    def __init__(
        self,
        n_classes: int,
        *,
        class_balance: ArrayLike | None = None,
        n_subtypes: int = 10,
        n_starts: int = 5,
        max_rounds: int = 1000,
        tolerance: float = 1e-3,
        seed: int = 0,
    ) -> None:
        super().__init__(n_classes, class_balance=class_balance)
        self.n_subtypes = n_subtypes
        self.n_starts = n_starts
        self.max_rounds = max_rounds
        self.tolerance = tolerance
        self.seed = seed

    def _fit(self, votes: Votes, y: Ints) -> None:
        for name in ("n_subtypes", "n_starts", "max_rounds"):
            checks.require_count(name, getattr(self, name))
        checks.require_count("seed", self.seed, least=0)
        checks.require_positive("tolerance", self.tolerance, or_zero=True)
        patterns = Patterns.of(votes, y)
        mixture = _Mixture(patterns, self._candidates(votes, y, patterns), self._given_prior())
        fits = (
            mixture.fit(mixture.start(seed, self.n_subtypes), self.max_rounds, self.tolerance)
            for seed in np.random.default_rng(self.seed).integers(2**63, size=self.n_starts)
        )
        best = max(fits, key=lambda fit: fit.bound)
        self._keep(mixture.columns, *mixture.full_tables(best.posterior))
        self.converged_ = best.converged

    def _candidates(self, votes: Votes, y: Ints, patterns: Patterns) -> Mask:
        """Patterns × classes: those that the fit considers."""
        if self.n_classes <= _MOST_CANDIDATES:
            return patterns.pin(np.ones((len(patterns.y), self.n_classes))) > 0
        guide = IBCC(self.n_classes, class_balance=self.class_balance)
        guide._fit(votes, y)
        likely = patterns.pin(guide._predict_proba(patterns.votes))
        cut = np.partition(likely, -_MOST_CANDIDATES - 1, axis=1)[:, [-_MOST_CANDIDATES - 1]]
        silent = ~patterns.votes.covered & (patterns.y < 0)
        return (likely > cut + TIE_TOLERANCE) | top_classes(likely) | silent[:, None]

    def _predict_proba(self, votes: Votes) -> Floats:
        probabilities = np.empty((votes.n_rows, self.n_classes))
        batch = max(1, _SCORES_AT_ONCE // len(self.bias_))
        for start in range(0, votes.n_rows, batch):
            rows = np.arange(start, min(start + batch, votes.n_rows))
            joint = normalize_scores(self._scores(votes.take(rows)))
            probabilities[rows] = joint.reshape(len(rows), self.n_classes, -1).sum(axis=2)
        return probabilities


class _Fit(NamedTuple):
    posterior: Floats
    bound: float
    converged: bool


class _Mixture:
    """Variational inference over *guesses*: the (pattern, class) pairs that are candidates.

    Counts are kept only for the *cells* (column, class) and *blocks* (rule, class) that some guess
    reaches. All others stay at their prior, and are summed in closed form.
    """

    def __init__(self, patterns: Patterns, candidates: Mask, prior: Floats | None) -> None:
        n_classes = candidates.shape[1]
        self.patterns, self.prior = patterns, prior
        self.columns = columns = patterns.votes.columns(n_classes)
        self.rows, self.classes = np.nonzero(candidates)
        self.weights = patterns.counts[self.rows, None]
        self.firsts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        shares = patterns.pin(vote_shares(patterns.votes, n_classes))
        self.shares = shares[self.rows, self.classes]
        self.class_prior = patterns.counts @ shares + 1e-3
        self.abstain_prior = abstain_prior(patterns, columns)

        cast = columns.matrix[self.rows].tocoo()
        keys = cast.col.astype(np.int64) * n_classes + self.classes[cast.row]
        self.cells, cell = np.unique(keys, return_inverse=True)
        self.cast = sparse.csr_array(
            (cast.data, (cast.row, cell)), shape=(len(self.rows), len(self.cells))
        )
        cell_columns, cell_classes = np.divmod(self.cells, n_classes)
        self.cell_prior = vote_prior(columns.labels[cell_columns], cell_classes)[:, None]
        keys = columns.rules[cell_columns] * n_classes + cell_classes
        blocks, self.cell_blocks = np.unique(keys, return_inverse=True)
        self.block_classes = blocks % n_classes
        self.sum_cells = membership(self.cell_blocks, len(blocks))
        self.sum_blocks = membership(self.block_classes, n_classes)
        self.sum_guesses = membership(self.classes, n_classes)

        # A block's prior total takes few values; `n_blocks[t, k]` of class k's have `totals[t]`.
        n_columns = np.bincount(columns.rules, minlength=patterns.votes.n_rules)
        totals = np.outer(self.abstain_prior + WRONG_VOTES * n_columns, np.ones(n_classes))
        totals[columns.rules, columns.labels] += RIGHT_VOTES - WRONG_VOTES
        self.totals = np.unique(totals)[:, None, None]
        self.n_blocks = (totals == self.totals).sum(axis=1)[:, :, None]

    def start(self, seed: int, n_subtypes: int) -> Floats:
        """The majority vote, split among subtypes at random, whatever the order of the rules."""
        salts = np.random.default_rng(seed).integers(2**63, size=n_subtypes, dtype=np.uint64)
        uniform = (scramble(self.patterns.signatures()[:, None] + salts) + 1.0) / 2.0**64
        split = -np.log(uniform) + 1e-12
        split /= split.sum(axis=1, keepdims=True)
        return self._normalized(split[self.rows] * (self.shares[:, None] + 1e-9))

    def fit(self, posterior: Floats, max_rounds: int, tolerance: float) -> _Fit:
        converged = False
        for _ in range(max_rounds):
            before, posterior = posterior, self._update(posterior)
            if converged := bool(np.abs((posterior - before).sum(axis=1)).max() < tolerance):
                break
        return _Fit(posterior, self.bound(posterior), converged)

    def _counts(self, posterior: Floats) -> tuple[Floats, Floats, Floats]:
        """Expected rows by class, votes by cell and abstains by block, the last two with priors."""
        weighted = posterior * self.weights
        rows, votes = self.sum_guesses @ weighted, self.cast.T @ weighted
        abstains = rows[self.block_classes] - self.sum_cells @ votes
        return rows, votes + self.cell_prior, abstains + self.abstain_prior

    def _update(self, posterior: Floats) -> Floats:
        rows, votes, abstains = self._counts(posterior)
        log_abstains, log_all = digamma(abstains), digamma(rows + self.abstain_prior)
        silent = (self.n_blocks * (log_all - digamma(self.totals + rows))).sum(axis=0)
        silent += self.sum_blocks @ (log_abstains - log_all[self.block_classes])
        scores = self.cast @ (digamma(votes) - log_abstains[self.cell_blocks])
        scores += (silent + self._log_mixing(rows))[self.classes]
        scores -= np.maximum.reduceat(scores, self.firsts).max(axis=1)[self.rows, None]
        return self._normalized(np.exp(np.maximum(scores, -200)))

    def _normalized(self, joint: Floats) -> Floats:
        return joint / np.bincount(self.rows, joint.sum(axis=1))[self.rows, None]

    def _log_mixing(self, rows: Floats) -> Floats:
        """The expected log-probability of each class and subtype, up to a constant."""
        sizes = rows.sum(axis=1)
        classes = digamma(sizes + self.class_prior) if self.prior is None else np.log(self.prior)
        classes -= digamma(sizes + _SUBTYPE_PRIOR)
        return classes[:, None] + digamma(rows + _SUBTYPE_PRIOR / rows.shape[1])

    def bound(self, posterior: Floats) -> float:
        """The evidence lower bound, up to a constant."""
        rows, votes, abstains = self._counts(posterior)
        sizes, all_abstain = rows.sum(axis=1), gammaln(rows + self.abstain_prior)
        terms = [
            gammaln(votes),
            gammaln(abstains) - all_abstain[self.block_classes],
            self.n_blocks * (all_abstain - gammaln(self.totals + rows)),
            gammaln(rows + _SUBTYPE_PRIOR / rows.shape[1]),
            -gammaln(sizes + _SUBTYPE_PRIOR),
            gammaln(sizes + self.class_prior) if self.prior is None else sizes * np.log(self.prior),
            entr(posterior) * self.weights,
        ]
        return float(sum(term.sum() for term in terms))

    def full_tables(self, posterior: Floats) -> tuple[Floats, Floats]:
        """Weights for each column, and a bias, over every class and subtype."""
        rows, cell_votes, _ = self._counts(posterior)
        columns, (n_classes, n_subtypes) = self.columns, rows.shape
        votes = np.zeros((len(columns.rules) * n_classes, n_subtypes))
        votes[self.cells] = cell_votes - self.cell_prior
        votes = votes.reshape(len(columns.rules), rows.size)
        by_rule = membership(columns.rules, self.patterns.votes.n_rules)
        abstains = rows.ravel() + self.abstain_prior - by_rule @ votes
        votes += vote_prior(columns.labels[:, None], np.arange(n_classes).repeat(n_subtypes))
        weights, silent = log_likelihoods(votes, abstains, columns.rules, digamma)
        return weights, silent + self._log_mixing(rows).ravel()
