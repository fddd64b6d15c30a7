import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from boxwrench.end_models import blocks
from boxwrench.end_models.featurizer import TextFeaturizer
from boxwrench.end_models.softmax import fit_softmax, softmax
from boxwrench.task import Rows


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    features = random.normal(size=(80, 12)) / 12**0.5
    return features, softmax(features @ random.normal(scale=4, size=(12, 4)))


def fitted_weights(features, targets, penalty, offsets=0.0):
    gram = (features @ features.T).astype(np.float32)
    return features.T @ fit_softmax(gram.__matmul__, targets, penalty, offsets, max_steps=200)


@pytest.mark.parametrize("penalty", [0.03, 3.0])
@pytest.mark.parametrize("soft", [False, True])
def test_the_fit_is_scikit_learns(problem, penalty, soft):
    features, targets = problem
    targets = targets * np.linspace(0.5, 2, 80)[:, None] if soft else np.eye(4)[targets.argmax(1)]
    # A soft label is each class in turn, with its share as the weight.
    reference = LogisticRegression(C=1 / penalty, fit_intercept=False, tol=1e-9, max_iter=2000).fit(
        features.repeat(4, axis=0), np.tile(range(4), 80), sample_weight=targets.ravel()
    )
    ours = softmax(features @ fitted_weights(features, targets, penalty))
    assert ours == pytest.approx(reference.predict_proba(features), abs=0.02)


def test_offsets_that_already_fit_leave_nothing_to_learn(problem):
    features, targets = problem
    assert abs(fitted_weights(features, targets, 0.1, np.log(targets))).max() < 1e-4
    assert abs(fitted_weights(features, targets, 0.1)).max() > 1


def test_passes_over_blocks_reach_scikit_learns_fit(monkeypatch):
    monkeypatch.setattr(blocks, "_ROWS_A_BLOCK", 25)
    random = np.random.default_rng(0)
    words = [f"{stem}{end}" for stem in ("red", "blue", "green") for end in range(30)]
    drawn = random.integers(len(words), size=(110, 3))
    rows = Rows.from_texts([" ".join(words[word] for word in text) for text in drawn])
    inputs, labels = TextFeaturizer.fit(rows, "none").transform(rows), drawn[:, 0] // 30
    reference = LogisticRegression(C=1 / 0.3, fit_intercept=False, tol=1e-9)
    reference.fit(inputs.matrix().astype(float), labels)
    origin = np.zeros((inputs.width, 3), dtype=np.float32)
    weights = blocks.fit_blocks(blocks.in_blocks(inputs), np.eye(3)[labels], 0.3, 0, origin, 30)
    np.testing.assert_allclose(weights, reference.coef_.T, atol=0.01)
