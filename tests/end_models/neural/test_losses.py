"""Each loss and selection step, against a case worked out on paper."""

from math import log

import numpy as np
import pytest
import torch

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural import ars2, cosine
from boxwrench.end_models.neural.loop import rate_factor
from boxwrench.end_models.neural.network import Output
from boxwrench.end_models.neural.objectives import hardened, soft_cross_entropy
from boxwrench.end_models.neural.tokens import TokenInputs, Window
from boxwrench.end_models.schedule import Schedule
from boxwrench.votes import Votes


def logits_of(probabilities):
    return torch.tensor(probabilities).log().requires_grad_()


def numbered_inputs(n):
    return TokenInputs([(Window(np.array([i]), np.empty((1, 0, 2))),) for i in range(n)])


def numbers_of(inputs):
    return [int(window.ids[0]) for window in inputs.windows]


def test_soft_cross_entropy_skips_unlabelled_targets():
    logits = logits_of([[0.5, 0.5], [0.8, 0.2], [0.01, 0.99]])
    targets = np.array([[1, 0], [0.25, 0.75], [0, 0]])
    expected = -(log(0.5) + 0.25 * log(0.8) + 0.75 * log(0.2)) / 2
    assert soft_cross_entropy(logits, targets, np.zeros(2)).item() == pytest.approx(expected)


def test_logit_adjustment_turns_an_even_prediction_into_the_class_frequencies():
    shift = ars2.log_frequencies(np.array([[1, 0], [1, 0], [1, 0], [0, 1], [0, 0]]))
    loss = soft_cross_entropy(torch.zeros(1, 2), np.array([[0.0, 1.0]]), shift)
    assert loss.item() == pytest.approx(-log(1 / 4))
    assert np.isfinite(ars2.log_frequencies(np.array([[1, 0]]))).all()


def test_hard_labels_split_ties_evenly_and_leave_uncovered_rows():
    hard = hardened(np.array([[0.1, 0.2, 0.7], [0, 0, 0], *[[0.4, 0.4, 0.2]] * 1000]), seed=0)
    assert hard[:2].tolist() == [[0, 0, 1], [0, 0, 0]]
    assert hard[2:].mean(axis=0) == pytest.approx([0.5, 0.5, 0], abs=0.05)


def test_the_rate_rises_then_falls_to_zero():
    assert [rate_factor(step, 4, 0) for step in range(4)] == [1, 0.75, 0.5, 0.25]
    assert [rate_factor(step, 4, 0.5) for step in range(4)] == [0.5, 1, 1, 0.5]


def test_cosine_targets_and_confidence():
    teacher = np.array([[0.8, 0.2], [0.4, 0.6]])  # class totals 1.2 and 0.8
    # 0.64/1.2 : 0.04/0.8 = 32 : 3, and 0.16/1.2 : 0.36/0.8 = 8 : 27
    assert cosine.sharpened(teacher) == pytest.approx(np.array([[32, 3], [8, 27]]) / 35)
    spread = np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0.25] * 4])
    assert cosine.confidence(spread) == pytest.approx([1, 0.5, 0])


def test_cosine_contrast():
    features = torch.tensor([[0.0, 0.0], [0.2, 0.2], [0.6, 0.6], [5.0, 5.0]])
    # Alike at 0.2; unlike at 0.4; unlike beyond the margin, twice.
    loss = cosine.contrast(features, np.array([0, 0, 1, 2]), np.array([1, 2, 3, 0]), margin=1)
    assert loss.item() == pytest.approx((0.2**2 / 2 + 0.6**2 / 2) / 4)


def test_cosine_loss_weighs_confident_rows_and_moves_the_students_features():
    teacher = np.array([[1, 0, 0, 0], [0, 0.5, 0.5, 0], [0.25] * 4])  # confidence 1, 0.5 and 0
    logits = logits_of([[0.5, 0.25, 0.125, 0.125], [0.25] * 4, [0.7, 0.1, 0.1, 0.1]])
    features = torch.tensor([[0.0], [0.4], [9.0]], requires_grad=True)
    schedule = Schedule(confidence_threshold=0.4, smoothing_weight=0.1, contrast_weight=2)
    random = np.random.default_rng(0)
    loss = cosine.self_training_loss(Output(logits, features), teacher, schedule, random)
    fit = (1 * log(2) + 0.5 * log(2)) / 2
    smoothing = (log(0.5 * 1 * 2 * 2) / 4 + 0) / 2
    assert loss.item() == pytest.approx(fit + 0.1 * smoothing + 2 * 0.6**2 / 2)
    loss.backward()
    assert features.grad.ravel().tolist() == pytest.approx([1.2, -1.2, 0])
    assert not logits.grad[2].any()


@pytest.mark.parametrize("teacher", [[[0.5, 0.5]] * 2, [[1, 0], [0.5, 0.5]], [[1, 0], [0, 1]]])
def test_cosine_gradients_are_finite_with_few_confident_rows_or_equal_features(teacher):
    shared = torch.zeros(2, 2, requires_grad=True)
    random = np.random.default_rng(0)
    output = Output(shared, shared)
    cosine.self_training_loss(output, np.array(teacher), Schedule(), random).backward()
    assert shared.grad.isfinite().all()


def test_cosine_asks_the_teacher_only_at_each_refresh_and_covers_all_rows():
    schedule = Schedule(batch_size=2, teacher_every=2, refine_steps=4)
    objective = cosine.SelfTraining(numbered_inputs(8), schedule, seed=0)
    asked = []

    def predict(inputs):
        asked.append(numbers_of(inputs))
        return np.full((len(inputs), 2), 0.5)

    batches = [objective.choose(step, predict).tolist() for step in range(4)]
    assert asked == [sorted(batches[0] + batches[1]), sorted(batches[2] + batches[3])]
    assert sorted(asked[0] + asked[1]) == list(range(8))


def test_ars2_margins():
    probabilities = np.array([[0.6, 0.3, 0.1], [0.6, 0.3, 0.1]])
    assert ars2.margins(probabilities, np.array([0, 2])) == pytest.approx([0.3, -0.5])


def test_ars2_takes_the_best_of_each_class_above_the_threshold():
    labels, scores = np.array([0, 0, 0, 1, 1]), np.array([0.1, 0.9, 0.5, -0.2, 0.05])
    assert ars2.select_by_class(labels, scores, 2, 0).tolist() == [-1, 0, 0, -1, 1]


def test_ars2_relabels_by_rule_and_leaves_out_rows_that_two_classes_claim():
    votes = Votes.from_dense([[0, 1, -1], [0, -1, 0], [0, -1, -1], [-1, 1, -1], [-1, 1, -1]])
    scores = np.array([0.9, 0.5, 0.1, -0.3, -0.6])
    assert ars2.select_by_rule(votes, scores, np.array([2, 2])).tolist() == [-1, 0, -1, 1, -1]


def test_ars2_quotas_never_round_to_zero():
    votes = Votes.from_dense([[0, -1], [0, 1], [-1, -1], [0, -1]])
    labels, scores = np.array([0, 0, 2, 0]), np.array([0.9, 0.2, 0.3, 0.1])
    selected = ars2.select(labels, votes, scores, size=10, n_classes=50, threshold=0)
    # Class 0's rule takes ⌊0.75 · 10 / 2⌋ = 3 rows; class 1's takes its floor, and contests one.
    assert selected.tolist() == [0, -1, 2, 0]


def test_ars2_averages_two_passes_and_accumulates_its_selections():
    hard = np.array([[1.0, 0.0]] * 12 + [[0.0, 0.0]])
    pool = Examples(numbered_inputs(13), hard)
    schedule = Schedule(batch_size=1, rank_every=10, max_ratio=1)  # 5 rows a class, each round
    objective = ars2.RankedSelection(pool, Votes.from_dense([[-1]] * 13), schedule, seed=0)
    rising = np.linspace(0.6, 0.9, 12)
    passes = iter([rising, 0.9 - rising / 2, rising[::-1], rising[::-1]])

    def predict(inputs):
        assert numbers_of(inputs) == list(range(12))
        own = next(passes)
        return np.stack([own, 1 - own], axis=1)

    batches = [int(objective.choose(step, predict)[0]) for step in range(20)]
    assert set(batches[5:15]) == {7, 8, 9, 10, 11}
    assert np.flatnonzero(objective.state["selected"] == 0).tolist() == [*range(5), *range(7, 12)]
