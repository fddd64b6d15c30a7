from itertools import pairwise

import numpy as np
import pytest
from toy_task import toy_files, write_files

from boxwrench.end_models.base import EndModelSettings
from boxwrench.errors import BoxwrenchError
from boxwrench.io.wrench import read_wrench
from boxwrench.study.budgets import budget_sizes, parse_budgets
from boxwrench.study.runner import Study
from boxwrench.study.settings import StudySettings


def settings(**given):
    return StudySettings(end_model=EndModelSettings(), recipe="paper", **given)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    files = toy_files(shares=[0.6, 0.33, 0.07])
    return read_wrench(write_files(tmp_path_factory.mktemp("toy"), files))


def spent(task, **given):
    """The draws, and for each seed the rows of each budget, which every job must agree on."""
    study = Study(task, settings(**given), {name: name for name in ("majority", "weighted")})
    by_seed = {}
    for job in study.jobs:
        for size, budget in zip(job.sizes, study.draws.labels_of(job).budgets, strict=True):
            rows = budget.rows.tolist()
            assert by_seed.setdefault(job.seed, {}).setdefault(size, rows) == rows
            assert budget.values.tolist() == task.whole.labels[rows].tolist()
    return study.draws, [list(each.values()) for each in by_seed.values()]


@pytest.mark.parametrize(
    ("valid", "papers"),
    [
        (1000, [62, 125, 250, 500, 1000]),
        (1607, [100, 200, 401, 803, 1607]),
        (200, [12, 25, 50, 100, 200]),
    ],
)
def test_the_default_budgets_are_the_papers(valid, papers):
    assert budget_sizes(settings(), valid, 0) == papers


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        ("62, 1/4,29%,all", [25, 29, 62, 100]),
        ([1, 1.0, np.int64(7), 0.07], [1, 7, 100]),
        (0.001, [1]),
    ],
)
def test_counts_and_shares(given, sizes):
    assert budget_sizes(settings(budgets=parse_budgets(given)), 100, 0) == sizes


@pytest.mark.parametrize("given", ["0", "-5", "1,000", "1.5", "1/0", "nan", "many", "", [True]])
def test_what_is_not_a_budget(given):
    with pytest.raises(BoxwrenchError, match="is not a budget"):
        parse_budgets(given)


def test_budgets_are_nested_and_shared_within_a_seed_and_differ_between_seeds(task):
    draws, seeds = spent(task)
    for budgets in seeds:
        assert [len(set(rows)) for rows in budgets] == [3, 6, 12, 24, 48]
        assert all(set(small) < set(large) for small, large in pairwise(budgets))
        assert set(budgets[-1]) == set(draws.valid_by_fold[0])
    assert len({frozenset(budgets[1]) for budgets in seeds}) == 5


def test_a_rare_class_gives_what_it_has_without_repeats(task):
    _, [[small, large]] = spent(task, per_class=(1, 10), seeds=1)
    rare = np.sum(task.valid.labels == 2)
    assert np.bincount(task.whole.labels[small]).tolist() == [1, 1, 1]
    assert np.bincount(task.whole.labels[large]).tolist() == [10, 10, rare] and rare < 10
    assert set(small) < set(large) and len(set(large)) == len(large)


def test_only_on_request_do_budgets_go_on_into_gold_training_rows(task):
    with pytest.raises(BoxwrenchError, match=r"more than the 48 clean labels.*--budgets-from both"):
        spent(task, budgets=(60,))
    draws, [budgets] = spent(task, budgets_from="both", seeds=1)
    assert [len(rows) for rows in budgets] == [3, 6, 12, 24, 48, 96, 192, 198]
    assert budgets[:5] == spent(task, seeds=1)[1][0]
    assert set(budgets[-1][48:]) == set(draws.gold)
