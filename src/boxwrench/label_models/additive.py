"""The shape that the classics share: each vote adds a fixed amount to each class's score."""

import numpy as np
from scipy import sparse

from boxwrench.label_models.base import LabelModel
from boxwrench.votes import Floats, Ints, VoteColumns, Votes

_LOWEST_SCORE = -200.0  # keeps products of probabilities clear of subnormal numbers, which are slow


def normalize_scores(scores: Floats) -> Floats:
    """The softmax of each row, in place."""
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(np.maximum(scores, _LOWEST_SCORE, out=scores), out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return scores


def membership(groups: Ints, n_groups: int) -> sparse.csr_array:
    """Groups × items, with 1 where the item is in the group. Multiplying by it sums each group."""
    items = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), (groups, items)), shape=(n_groups, len(groups)))


def column_keys(columns: VoteColumns, n_classes: int) -> Ints:
    return columns.rules * n_classes + columns.labels


def in_known_columns(votes: Votes, keys: Ints, n_classes: int) -> sparse.csr_array:
    """Rows × the columns with these sorted keys. Votes of any other kind are left out."""
    cast = votes.rules.astype(np.int64) * n_classes + votes.labels
    known = np.isin(cast, keys)
    return sparse.csr_array(
        (votes.shares[known], (votes.rows[known], np.searchsorted(keys, cast[known]))),
        shape=(votes.n_rows, len(keys)),
    )


def dense_if_full(matrix: sparse.csr_array) -> sparse.csr_array | Floats:
    """The form of a matrix that multiplies faster."""
    return matrix.toarray() if matrix.nnz > 0.05 * np.prod(matrix.shape) else matrix


class AdditiveModel(LabelModel):
    """Scores a row as `bias_` plus one row of `weights_` for each of its votes.

    `weights_` has a row for each (rule, class) pair that was cast during the fit, and no others,
    so rules with one class each cost a K-th of what they would in a full table.
    """

    def _keep(self, columns: VoteColumns, weights: Floats, bias: Floats) -> None:
        self.columns_ = column_keys(columns, self.n_classes)
        self.weights_ = weights
        self.bias_ = bias

    def _scores(self, votes: Votes) -> Floats:
        scores = in_known_columns(votes, self.columns_, self.n_classes) @ self.weights_
        scores += self.bias_
        return scores

    def _predict_proba(self, votes: Votes) -> Floats:
        return normalize_scores(self._scores(votes))
