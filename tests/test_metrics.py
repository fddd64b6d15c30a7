from functools import partial

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from boxwrench.metrics import METRICS, Outcomes, Predictions, score

REFERENCES = {"accuracy": accuracy_score} | {
    f"{average}_f1": partial(f1_score, average=average, zero_division=0)
    for average in ("micro", "macro", "weighted", "binary")
}


@pytest.mark.parametrize("metric", REFERENCES)
@pytest.mark.parametrize("rows", [1, 4, 9, 200])  # few rows leave classes out of either side
def test_scores_and_their_replicates_are_scikit_learns(metric, rows):
    random, n_classes = np.random.default_rng(rows), 2 if metric == "binary_f1" else 6
    gold, guesses = random.integers(n_classes, size=(2, rows))
    predicted = np.where(random.random(rows) < 0.5, gold, guesses)
    chosen = np.eye(n_classes, dtype=bool)[predicted]
    assert score(metric, gold, chosen * 0.9) == pytest.approx(REFERENCES[metric](gold, predicted))

    drawn = random.integers(rows, size=(3, rows))
    weights = np.array([np.bincount(each, minlength=rows) for each in drawn], dtype=float)
    assert METRICS[metric](Outcomes.of_choices(gold, chosen).totals(weights)) == pytest.approx(
        [REFERENCES[metric](gold[each], predicted[each]) for each in drawn]
    )


def test_ties_are_kept_and_count_at_their_expected_value():
    probabilities = np.array([[0.2, 0.7, 0.1], [0.4, 0.4, 0.2], [1 / 3] * 3, [0.4, 0.4, 0.2]])
    gold, predictions = np.array([1, 1, 2, 2]), Predictions.of(probabilities)
    assert predictions.ties == {1: [0, 1], 2: [], 3: [0, 1]}
    stored = Outcomes.of_choices(gold, predictions.chosen(3)).score("accuracy")
    assert stored == score("accuracy", gold, probabilities)
    assert stored == pytest.approx((1 + 1 / 2 + 1 / 3 + 0) / 4)
