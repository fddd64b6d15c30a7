"""The last step in calibrating a self-trained model. It changes no prediction.

One temperature cannot fit both ends. Where labels are noisy, or a class has none, some errors are
made with full confidence, and allowing for them makes the model too unsure of all other rows. The
constants were chosen on rows set aside from training data.
"""

from dataclasses import replace

import numpy as np

from boxwrench.end_models.linear import LinearClassifier
from boxwrench.votes import Floats, Mask

_NOISES = np.array([0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.045, 0.06, 0.09, 0.12])
_USUAL_NOISE = 0.03  # the mean of an exponential prior
_FACTORS = np.geomspace(0.4, 1.7, 19)
_NARROW, _WIDE = 0.15, 0.5  # priors on the logarithm of a factor
_SHARPER_BY_NOISE = 4.0
_MOST_ROWS = 3_000


def calibrated(
    classifier: LinearClassifier, logits: Floats, targets: Floats, lone: Mask
) -> LinearClassifier:
    """`logits` are of held-out rows, from the models that the classifier's temperature follows.

    A row of a `lone` class is judged as if the model lacked that class.
    """
    if not len(targets):
        return classifier
    # It is better than those models, as it has all the labels and has trained on the pool.
    lead = 0.1 / (1 + len(targets) / 1_000)
    logits, targets = logits[:_MOST_ROWS], targets[:_MOST_ROWS]
    _, noise = factor_and_noise(logits, targets)
    factor = 1 + lead + _SHARPER_BY_NOISE * noise
    if (lacking := (targets > 0) & lone).any():
        before, _ = factor_and_noise(logits, targets, _WIDE)
        after, noise = factor_and_noise(np.where(lacking, -np.inf, logits), targets, _WIDE)
        factor *= after / before
    return replace(
        classifier, inverse_temperature=factor * classifier.inverse_temperature, label_noise=noise
    )


def factor_and_noise(
    logits: Floats, targets: Floats, spread: float = _NARROW
) -> tuple[float, float]:
    """Posterior means of a factor on the logits, and of the share of labels that ignore them."""
    right = logits.argmax(axis=1) == targets.argmax(axis=1)
    gaps = (logits - logits.max(axis=1, keepdims=True)).astype(np.float32)
    sure = np.array([1 / np.exp(factor * gaps).sum(axis=1) for factor in _FACTORS.tolist()])
    # Factors × noises × rows.
    chances = sure[:, None] * (1 - _NOISES[:, None]) + _NOISES[:, None] / logits.shape[1]
    evidence = np.log(np.where(right, chances, 1 - chances).clip(1e-4)).sum(axis=2)
    evidence -= (np.log(_FACTORS)[:, None] / spread) ** 2 / 2 + _NOISES / _USUAL_NOISE
    weights = np.exp(evidence - evidence.max()) * np.gradient(_NOISES)
    weights /= weights.sum()
    return float(weights.sum(axis=1) @ _FACTORS), float(weights.sum(axis=0) @ _NOISES)
