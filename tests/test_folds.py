import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from boxwrench.folds import assign_folds

ROWS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3)), min_size=1, max_size=80)


@given(ROWS, st.integers(2, 6), st.randoms())
def test_folds_keep_groups_whole_and_ignore_the_order_of_rows(rows, n_folds, random):
    def fold_of_group(rows):
        groups, strata = np.array(rows).T
        return set(
            zip(groups.tolist(), assign_folds(groups, n_folds, strata).tolist(), strict=True)
        )

    found = fold_of_group(rows)
    assert len(found) == len({group for group, _ in rows})
    assert found == fold_of_group(random.sample(rows, len(rows)))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=80), st.integers(2, 6))
def test_each_stratum_is_dealt_out_evenly(strata, n_folds):
    folds = assign_folds(np.arange(len(strata)), n_folds, np.array(strata))
    for stratum in set(strata):
        assert np.ptp(np.bincount(folds[np.equal(strata, stratum)], minlength=n_folds)) <= 1


def test_another_seed_gives_other_folds():
    first, second = (assign_folds(np.arange(1_000), 5, seed=seed) for seed in (0, 1))
    assert 0.15 < np.mean(first == second) < 0.25
