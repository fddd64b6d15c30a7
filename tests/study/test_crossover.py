import numpy as np
import pytest
from scipy.special import ndtri

from boxwrench.benchmark.published import published_curves
from boxwrench.bootstrap import Resampled, lead_over, resample
from boxwrench.metrics import Outcomes
from boxwrench.study.crossover import estimate_crossover

BUDGETS = [50, 100, 200, 400, 800]
DRAW_SPREAD = np.array([0.08, 0.06, 0.04, 0.02, 0])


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


def test_the_better_rival_is_chosen_in_each_replicate():
    def curve(*replicates):
        return Resampled(np.mean(replicates, keepdims=True), np.array(replicates)[:, None])

    lead = lead_over(curve(1, 1), curve(4, 2), curve(1, 3))
    assert lead.means.tolist() == [2] and lead.replicates.ravel().tolist() == [3, 2]


def outcomes(right):
    """Accuracy needs only one column, and dense ones keep the simulations quick."""
    return Outcomes(right[:, None].astype(float), *[np.ones((len(right), 1))] * 2)


def test_the_bootstrap_is_paired_and_has_the_binomial_spread():
    curve = [[outcomes(np.arange(400) < 200)] * 3]
    ours, theirs = resample([curve, curve], "accuracy")
    assert ours.replicates.std() == pytest.approx(np.sqrt(0.5 * 0.5 / 400), rel=0.1)
    assert not lead_over(ours, theirs).replicates.any()


def test_two_seeds_that_disagree_give_no_impossible_bound():
    rows = np.arange(100)
    ours, theirs = resample(
        [[[outcomes(rows < 90), outcomes(rows < 30)]], [[outcomes(rows < 10)] * 2]], "accuracy"
    )
    lead = lead_over(theirs, ours)
    [found] = estimate_crossover([50], lead.means, 0.01, lead.replicates).leads
    assert (found.low, found.mean, found.high) == (-1, pytest.approx(0.5), 1)


def simulate(accuracies, random, rows=600, seeds=5):
    """A run gets a row right by the row's ease for all runs, for its curve, and by luck.

    Seeds draw better or worse labels, but at the top budget they share their rows and their luck.
    """
    ease = 0.8 * random.normal(size=rows)
    curves = []
    for means in accuracies:
        own = 0.4 * random.normal(size=rows)
        luck = 0.2**0.5 * random.normal(size=(len(means), seeds, rows))
        luck[:-1] += DRAW_SPREAD[:-1, None, None] * random.normal(size=(len(means) - 1, seeds, 1))
        luck[-1] = luck[-1, 0]
        bar = ndtri(means) * np.sqrt(1 + DRAW_SPREAD**2)
        curves.append([list(map(outcomes, at)) for at in ease + own + luck < bar[:, None, None]])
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
def test_the_interval_covers_the_truth_nine_times_in_ten(name):
    weak, cft, margin, truth = SIMULATIONS[name]
    random, intervals = np.random.default_rng(0), []
    for _ in range(150):
        curves = resample(simulate([SUPERVISED, weak, cft], random), "accuracy", replicates=200)
        means, replicates = lead_over(*curves)
        found = estimate_crossover(BUDGETS, means, margin, replicates)
        intervals.append((found.low or 0, found.high or np.inf))
    low, high = np.transpose(intervals)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    # An interval that says nothing would cover too.
    assert np.median(low) > truth / 2.5
    assert np.median(high) < truth * 2 or "converging" in name


@pytest.mark.parametrize(("rows", "status"), [(3, "inconclusive"), (300, "never_ahead")])
def test_agreement_on_a_few_rows_rules_nothing_out(rows, status):
    assert estimate_crossover(BUDGETS, [0] * 5, 0.01, np.zeros((9, 5)), rows).status == status
