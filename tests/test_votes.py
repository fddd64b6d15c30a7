import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from boxwrench.errors import BoxwrenchError
from boxwrench.votes import Votes

matrices = arrays(np.int64, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-1, 2))


@given(matrices, st.data())
def test_sparse_votes_behave_as_the_dense_matrix(dense, data):
    votes = Votes.from_dense(dense)
    rows = data.draw(st.lists(st.integers(0, len(dense) - 1)))
    assert np.array_equal(votes.to_dense(), dense)
    assert np.array_equal(votes.covered, (dense >= 0).any(axis=1))
    assert np.array_equal(votes.tally(3).toarray(), (dense[:, :, None] == range(3)).sum(axis=1))
    joined = Votes.concat([votes.take(rows), votes])
    assert np.array_equal(joined.to_dense(), np.vstack([dense[rows], dense]))
    matrix, rules, labels = votes.columns(3)
    assert np.array_equal(matrix.toarray(), dense[:, rules] == labels)
    assert matrix.sum() == (dense >= 0).sum()


def test_the_default_class_votes_where_no_rule_does():
    votes = Votes.from_dense([[0, -1], [-1, -1]]).with_default(2)
    assert votes.to_dense().tolist() == [[0, -1, -1], [-1, -1, 2]]
    assert votes.without_default().to_dense().tolist() == [[0, -1], [-1, -1]]


def test_a_group_of_classes_shares_one_vote():
    votes = Votes.from_entries([0, 0, 0], [1, 0, 0], [1, 1, 0], 1, ["either", "second"])
    assert votes.tally(2).toarray().tolist() == [[0.5, 1.5]]
    with pytest.raises(BoxwrenchError, match="'either' votes for a group"):
        votes.to_dense()


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, 1], [0]], "differ in length"),
        ([0, 1], "shape"),
        ([["a"]], "type"),
        ([[0, 0], [0, -2]], "rule 1 votes -2 on row 1"),
        ([[0.5]], "votes 0.5"),
        ([[np.nan]], "votes nan"),
        ([[2**40]], "votes 1099511627776"),
        (sparse.eye_array(2), "cannot tell class 0 from no vote"),
    ],
)
def test_what_is_not_a_vote_matrix_is_refused(matrix, message):
    with pytest.raises(BoxwrenchError, match=message):
        Votes.from_dense(matrix)
