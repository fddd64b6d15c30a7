"""The last step in calibrating a self-trained model. It changes no prediction.

One temperature cannot fit both ends. Where labels are noisy, or a class has none, some errors are
made with full confidence, and allowing for them makes the model too unsure of all other rows. The
constants were chosen on rows set aside from training data.
"""

from dataclasses import replace

import numpy as np

from boxwrench.end_models.linear import LinearClassifier
from boxwrench.votes import Floats

_NOISES = np.array([0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.045, 0.06, 0.09, 0.12])
_USUAL_NOISE = 0.03  # the mean of an exponential prior
_FACTORS = np.geomspace(0.7, 1.7, 12)
_FACTOR_SPREAD = 0.15
_SHARPER_BY_NOISE = 4.0
_MOST_ROWS = 3_000


def calibrated(classifier: LinearClassifier, logits: Floats, targets: Floats) -> LinearClassifier:
    """`logits` are of held-out rows, from the models that the classifier's temperature follows."""
    if not len(targets):
        return classifier
    noise = label_noise(logits[:_MOST_ROWS], targets[:_MOST_ROWS])
    # It is better than those models, as it has all the labels and has trained on the pool.
    lead = 0.1 / (1 + len(targets) / 1_000)
    factor = 1 + lead + _SHARPER_BY_NOISE * noise
    return replace(
        classifier, inverse_temperature=factor * classifier.inverse_temperature, label_noise=noise
    )


def label_noise(logits: Floats, targets: Floats) -> float:
    """The share of rows whose label has nothing to do with their logits, as a posterior mean."""
    right = logits.argmax(axis=1) == targets.argmax(axis=1)
    gaps = (logits - logits.max(axis=1, keepdims=True)).astype(np.float32)
    sure = np.array([1 / np.exp(factor * gaps).sum(axis=1) for factor in _FACTORS.tolist()])
    # Factors × noises × rows.
    chances = sure[:, None] * (1 - _NOISES[:, None]) + _NOISES[:, None] / logits.shape[1]
    evidence = np.log(np.where(right, chances, 1 - chances).clip(1e-4)).sum(axis=2)
    evidence -= (np.log(_FACTORS)[:, None] / _FACTOR_SPREAD) ** 2 / 2 + _NOISES / _USUAL_NOISE
    weights = np.exp(evidence - evidence.max()).sum(axis=0) * np.gradient(_NOISES)
    return float(np.average(_NOISES, weights=weights))
