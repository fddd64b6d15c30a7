from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import accuracy_score, f1_score

from boxwrench.kinds import predictor_named
from boxwrench.metrics import METRICS, Outcomes, Predictions, score
from boxwrench.task import label_sets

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


@given(arrays(bool, st.tuples(st.just(2), st.integers(1, 12), st.integers(2, 5))), st.data())
def test_scores_of_several_classes_a_row_and_of_resampled_rows_are_scikit_learns(both, data):
    (gold, chosen), kind, (_, rows, n_classes) = both, predictor_named("multi_label"), both.shape
    offsets = np.arange(rows + 1)
    outcomes = kind.outcomes(
        label_sets(gold), kind.decode(chosen * 0.9, offsets), offsets, n_classes
    )
    drawn = data.draw(arrays(int, rows, elements=st.integers(0, rows - 1)))
    totals = outcomes.totals(np.bincount(drawn, minlength=rows) * 1.0)
    # A class that is neither present nor predicted has no F1, and is left out of the mean.
    present = np.flatnonzero((gold | chosen)[drawn].any(axis=0))
    for metric in kind.metrics(()):
        reference = partial(REFERENCES[metric], gold[drawn], chosen[drawn], labels=present)
        assert METRICS[metric](totals) == pytest.approx(reference() if present.size else 0)


def test_ties_are_kept_and_count_at_their_expected_value():
    probabilities = np.array([[0.2, 0.7, 0.1], [0.4, 0.4, 0.2], [1 / 3] * 3, [0.4, 0.4, 0.2]])
    gold, predictions = np.array([1, 1, 2, 2]), Predictions.of(probabilities)
    assert predictions.ties == {1: [0, 1], 2: [], 3: [0, 1]}
    stored = Outcomes.of_choices(gold, predictions.chosen(3)).score("accuracy")
    assert stored == score("accuracy", gold, probabilities)
    assert stored == pytest.approx((1 + 1 / 2 + 1 / 3 + 0) / 4)
