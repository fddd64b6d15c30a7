import numpy as np
import pytest

from boxwrench import load_task
from boxwrench.kinds.classification.sampling_check import unlike_pool


@pytest.fixture(scope="module")
def rows():
    return load_task("example").train


def check(rows, chosen):
    return unlike_pool(rows.take(np.setdiff1d(np.arange(len(rows)), chosen)), rows.take(chosen))


def test_random_samples_seldom_warn(rows):
    random = np.random.default_rng(0)
    alarms = [check(rows, random.choice(len(rows), 100, replace=False)) for _ in range(60)]
    assert sum(alarm is not None for alarm in alarms) <= 2  # At a rate of 1%, 98% likely.


def test_labelling_only_what_the_rules_cover_warns(rows):
    assert "100.0% of them are covered by a rule" in check(
        rows, np.flatnonzero(rows.votes.covered)[:80]
    )


def test_labelling_the_short_texts_warns(rows):
    assert "longer than" in check(rows, np.argsort(list(map(len, rows.rows.texts)))[:200:3])


def test_labelling_the_top_of_a_table_sorted_by_class_warns(rows):
    assert check(rows, np.argsort(rows.labels, kind="stable")[:100])


def test_a_handful_of_rows_says_nothing(rows):
    assert check(rows, np.flatnonzero(rows.votes.covered)[:5]) is None
