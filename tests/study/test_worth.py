"""Labels saved, against curves whose answer is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boxwrench.bootstrap import Resampled
from boxwrench.study.worth import estimate_gains

BUDGETS = [10, 100, 1000]


def gains(with_rules, without, noise=0.0, budgets=BUDGETS, n_test=10_000):
    shifts = np.linspace(-noise, noise, 1001)[:, None] / 0.95  # the 95% interval is ± noise
    ours, theirs = np.array(with_rules, dtype=float), np.array(without, dtype=float)
    return estimate_gains(
        budgets, Resampled(ours, ours + shifts), Resampled(theirs, theirs + 0 * shifts), n_test
    )


def test_a_worked_case():
    # Without rules, ten times the labels add 0.2.
    first, second, last = gains([0.5, 0.55, 0.85], [0.4, 0.6, 0.8], noise=0.02)
    assert (first.gain, first.gain_low, first.gain_high) == pytest.approx((0.1, 0.08, 0.12))
    assert (first.saved, first.low, first.high) == (32 - 10, 25 - 10, 40 - 10)
    assert (second.saved, second.low, second.high) == (56 - 100, 45 - 100, 71 - 100)
    assert (last.saved, last.low, last.high) == (None, 0, None)


def test_models_that_agree_on_every_one_of_few_rows_may_still_differ():
    _, point, _ = gains([0.4, 0.6, 0.8], [0.4, 0.6, 0.8], n_test=50)
    exact = 1 - 0.05 ** (1 / 50)  # the share of rows that 50 draws miss one time in twenty
    assert (point.gain_low, point.gain_high) == pytest.approx((-exact, exact), abs=0.002)
    assert (point.saved, point.low, point.high) == (0, 50 - 100, 200 - 100)


def test_a_score_that_the_opponent_never_reaches_has_only_a_lower_bound():
    first, *_ = gains([0.81, 0.9, 0.9], [0.4, 0.6, 0.8], noise=0.11)
    assert (first.saved, first.high) == (None, None)
    assert first.low == pytest.approx(316 - 10, abs=2)


def test_a_loss_at_the_smallest_budget_follows_the_first_segment():
    assert gains([0.3, 0.6, 0.8], [0.4, 0.6, 0.8])[0].saved == 3 - 10


@pytest.mark.parametrize(("gain", "expected"), [(0.1, (None, 0, None)), (-0.1, (None, -10, 0))])
def test_one_budget_gives_only_bounds(gain, expected):
    [point] = gains([0.5 + gain], [0.5], budgets=[10])
    assert (point.saved, point.low, point.high) == expected


curves = st.lists(st.integers(0, 20).map(lambda n: n / 20), min_size=3, max_size=3)


@settings(derandomize=True, deadline=None)
@given(curves, curves, st.sampled_from([37, 10_000]))
def test_labels_never_disagree_with_points_even_on_curves_with_dips(with_rules, without, n_test):
    points = gains(with_rules, without, noise=0.07, n_test=n_test)
    for point, score in zip(points, with_rules, strict=True):
        assert point.low >= 0 or point.gain_low <= 0
        assert point.gain_high >= 0 or point.high <= 0
        assert point.low <= 0 or point.gain_low > 0
        if point.saved is not None:
            assert point.saved * point.gain >= 0
            assert point.low <= point.saved <= (np.inf if point.high is None else point.high)
            if (needed := point.labels + point.saved) > BUDGETS[0]:
                read = np.interp(np.log(needed), np.log(BUDGETS), without)
                assert read == pytest.approx(score, abs=0.02)
