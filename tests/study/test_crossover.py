from itertools import pairwise

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import ttest_1samp

from boxwrench.benchmark.published import published_curves
from boxwrench.bootstrap import Resampled, Sampling, lead_over, resample
from boxwrench.metrics import Outcomes
from boxwrench.study.budgets import draw_order, seed_overlaps
from boxwrench.study.crossover import estimate_crossover
from boxwrench.study.results import TaskFacts

BUDGETS = [50, 100, 200, 400, 800]
SAMPLING = Sampling(BUDGETS, np.divide(BUDGETS, 800))
ONE_BUDGET = Sampling([50], np.zeros(1))


@pytest.mark.parametrize(
    ("leads", "margin", "status", "labels"),
    [
        ([0.3, 0.2, 0.1, -0.1, -0.1], 0, "crossed", 283),  # √(200 · 400)
        ([0.3, 0.04, 0.0, 0.0, 0.0], 0.01, "crossed", 168),  # 100 · 2^¾
        ([0.3, -0.1, 0.1, -0.1, -0.1], 0, "crossed", 283),  # the lead must stay within
        ([0.3, 0.2, 0.1, 0.05, 0.86 - 0.85], 0.01, "crossed", 800),
        ([0.3, 0.0, 0.0, 0.0, 0.02], 0.01, "beyond", None),
        ([0.01, 0.0, -0.1, -0.1, 0.0], 0.01, "never_ahead", None),
    ],
)
def test_worked_cases_from_means_alone(leads, margin, status, labels):
    found = estimate_crossover(BUDGETS, leads, margin)
    assert (found.status, found.labels, found.low, found.high) == (status, labels, None, None)


@pytest.mark.parametrize("task", ["banking77", "claude9"])
@pytest.mark.parametrize("margin", [0, 0.01])
def test_the_papers_curves_cross_beyond_its_budgets(task, margin):
    curves = published_curves(task).curves
    supervised, weak, cft = ([p.mean for p in curves[n]] for n in ("supervised", "weak", "cft"))
    budgets = [point.labels for point in curves["supervised"]]
    found = estimate_crossover(budgets, np.maximum(weak, cft) - supervised, margin)
    assert (found.status, found.low, found.high) == ("beyond", None, None)


@pytest.mark.parametrize(
    ("leads", "noise", "status", "bounds", "significant"),
    [
        ([0.3, 0.2, 0.1, 0.1, 0.1], 0.01, "beyond", (800, None), 800),
        ([-0.1] * 5, 0.01, "never_ahead", (None, 50), None),
        ([0.02] * 5, 0.05, "inconclusive", (None, None), None),
        ([0.0] * 5, 0.05, "inconclusive", (None, None), None),
    ],
)
def test_noise_tells_the_statuses_apart(leads, noise, status, bounds, significant):
    replicates = leads + np.random.default_rng(0).normal(scale=noise, size=(500, 1))
    found = estimate_crossover(BUDGETS, leads, 0.01, replicates, n_test=100)
    assert (found.status, (found.low, found.high), found.labels) == (status, bounds, None)
    assert found.significant_up_to == significant
    assert (found.more_test_labels is not None) == (status == "inconclusive")


def test_the_better_rival_is_chosen_in_each_replicate_and_gains_nothing_by_it():
    def curve(*replicates):
        return Resampled(np.mean(replicates, keepdims=True), np.array(replicates)[:, None])

    lead = lead_over(curve(1, 1), curve(4, 2), curve(1, 3))
    assert lead.means.tolist() == [2] and lead.replicates.ravel().tolist() == [2.5, 1.5]


def outcomes(right):
    """Accuracy needs only one column, and dense ones keep the simulations quick."""
    return Outcomes(right[:, None].astype(float), *[np.ones((len(right), 1))] * 2)


def test_the_bootstrap_is_paired_and_has_the_binomial_spread():
    curve = [[outcomes(np.arange(400) < 200)] * 3]
    ours, theirs = resample([curve, curve], [ONE_BUDGET] * 2, "accuracy")
    assert ours.replicates.std() == pytest.approx(np.sqrt(0.5 * 0.5 / 400), rel=0.1)
    assert not lead_over(ours, theirs).replicates.any()


def test_two_seeds_that_disagree_give_no_impossible_bound():
    rows = np.arange(100)
    ours, theirs = resample(
        [[[outcomes(rows < 90), outcomes(rows < 30)]], [[outcomes(rows < 10)] * 2]],
        [ONE_BUDGET] * 2,
        "accuracy",
    )
    lead = lead_over(theirs, ours)
    [found] = estimate_crossover([50], lead.means, 0.01, lead.replicates).leads
    assert (found.low, found.mean, found.high) == (-1, pytest.approx(0.5), 1)


def half_widths(rows_right, sampling):
    """Of the intervals of a curve with these scores in 1,000, less one whose seeds are all alike.

    Only the seeds' spread is left: the other curve has their mean on every row.
    """
    right = np.arange(1000) < np.array(rows_right)[..., None]
    level = np.broadcast_to(right.mean(axis=1, keepdims=True), right.shape)
    curves = [[list(map(outcomes, seeds)) for seeds in curve] for curve in (level, right)]
    lead = lead_over(*resample(curves, [sampling] * 2, "accuracy", replicates=2000))
    return 1.96 * lead.replicates.std(axis=0)


@pytest.mark.parametrize("overlap", [0, 1])
def test_one_budget_gets_students_interval_of_the_seeds(overlap):
    [found] = half_widths([[500, 520, 570]], Sampling([50], np.array([overlap])))
    low, high = ttest_1samp([0.5, 0.52, 0.57], 0).confidence_interval()
    assert found == pytest.approx((high - low) / 2, rel=0.05)


@pytest.mark.parametrize(("development", "variance_ratio"), [(0, 1 / 2), (100, 9 / 8)])
def test_the_top_budget_takes_its_spread_from_smaller_ones(development, variance_ratio):
    # With 100 more labels, the ratio is (100 / 200²) / (50 / 150²).
    sampling = Sampling([50, 100], np.array([0.5, 1]), development)
    _, found = half_widths([[480, 500, 520], [600] * 3], sampling)
    one_fit = 0.02**2 / (1 - 0.5**1.5)
    assert found == pytest.approx(4.303 * np.sqrt(one_fit * variance_ratio), rel=0.05)


def test_one_seed_leaves_only_the_test_rows():
    assert not half_widths([[500], [600]], Sampling([50, 100], np.array([0.5, 1]))).any()


@pytest.mark.parametrize("source", ["valid", "both", "train"])
@pytest.mark.parametrize(("n_valid", "folds"), [(80, None), (100, 5)])
def test_overlaps_are_those_of_the_rows_that_seeds_draw(source, n_valid, folds):
    rows = {"train": 200, "valid": n_valid}
    task = TaskFacts(name="", kind="", classes=[], rows=rows, folds=folds, rules=1, coverage=1)
    sizes = {"valid": [20, 80], "both": [20, 80, 160, 280], "train": [20, 200]}[source]
    orders = [draw_order(np.arange(80), np.arange(80, 280), source, seed) for seed in range(200)]
    drawn = [np.mean([np.isin(a[:n], b[:n]).mean() for a, b in pairwise(orders)]) for n in sizes]
    assert seed_overlaps(sizes, task, source) == pytest.approx(drawn, abs=0.02)


def simulate(accuracies, random, rows=1000, seeds=5):
    """A run gets a row right by the row's ease for all runs, for its curve, and by luck.

    Each labelled row helps or harms a curve, alone and with one other row. All seeds draw from the
    same 800, so at the top budget they are the same fit. A curve varies there by a point.
    """
    ease, sizes = 0.8 * random.normal(size=rows), np.array(BUDGETS)[:, None]
    places = np.array([random.permutation(800) for _ in range(seeds)])
    drawn = places < sizes[..., None]
    pairs = drawn[..., ::2] & drawn[..., 1::2]
    spread, curves = 1.2 / np.sqrt(sizes), []
    for means in accuracies:
        own = 0.4 * random.normal(size=rows)
        luck = 0.2**0.5 * random.normal(size=(len(means), seeds, rows))
        luck[-1] = luck[-1, 0]
        for effects in (drawn, pairs):
            count = np.maximum(effects.sum(axis=2), 1)
            total = effects @ random.normal(size=effects.shape[2]) / np.sqrt(2 * count)
            luck += (spread * total)[..., None]
        bar = ndtri(means)[:, None] * np.sqrt(1 + spread**2)
        curves.append([list(map(outcomes, at)) for at in ease + own + luck < bar[..., None]])
    return curves


SUPERVISED = [0.45, 0.58, 0.70, 0.78, 0.83]
# Each has weak, CFT, the margin, and the true crossover worked out by hand.
SIMULATIONS = {
    "crossing": ([0.64] * 5, [0.55, 0.60, 0.66, 0.72, 0.78], 0, 100 * 2**0.6),
    "crossing with level rivals": ([0.66] * 5, [0.66] * 5, 0.01, 100 * 2 ** (7 / 12)),
    "converging": ([0.62] * 5, [0.60, 0.66, 0.73, 0.785, 0.83], 0.01, 200 * 2**0.8),
    "converging late": ([0.62] * 5, [0.63, 0.70, 0.76, 0.80, 0.835], 0.01, 400 * 2 ** (2 / 3)),
}


@pytest.mark.parametrize("name", SIMULATIONS)
def test_the_intervals_cover_the_truth_nine_times_in_ten(name):
    weak, cft, margin, truth = SIMULATIONS[name]
    random, intervals, leads = np.random.default_rng(0), [], []
    for _ in range(100):
        curves = simulate([SUPERVISED, weak, cft], random)
        means, replicates = lead_over(*resample(curves, [SAMPLING] * 3, "accuracy", 200))
        found = estimate_crossover(BUDGETS, means, margin, replicates)
        intervals.append((found.low or 0, found.high or np.inf))
        leads.append([(lead.low, lead.mean, lead.high) for lead in found.leads])
    low, high = np.transpose(intervals)
    lows, means, highs = np.transpose(leads, (2, 0, 1))
    true_leads = np.maximum(weak, cft) - SUPERVISED
    covered = (lows <= true_leads) & (true_leads <= highs)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert covered.mean() >= 0.9 and covered.mean(axis=0).min() >= 0.85
    # An interval that says nothing would cover too.
    needed = 2 * 1.96 * np.sqrt(np.mean((means - true_leads) ** 2, axis=0))
    assert np.mean((highs - lows) / needed) < 1.5
    assert np.median(low) > truth / 4


@pytest.mark.parametrize(("rows", "status"), [(3, "inconclusive"), (300, "never_ahead")])
def test_agreement_on_a_few_rows_rules_nothing_out(rows, status):
    assert estimate_crossover(BUDGETS, [0] * 5, 0.01, np.zeros((9, 5)), rows).status == status
