"""How much the embedding should count beside the n-grams, by the labels and the texts' length.

An embedding says what a text is about. Where the classes turn on something else, such as a
review's verdict, it drowns the few words that tell.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from boxwrench.end_models.base import Examples
from boxwrench.end_models.features import Features
from boxwrench.task import Origin
from boxwrench.votes import Floats

_STEP = 4.0
_FACTORS = _STEP ** -np.arange(4)  # on the embedding's part
_NOISES = (0.05, 0.3, 2.0)
_MOST_ROWS = 300
_SHORT_BYTES = 500
_ENOUGH_A_CLASS = 25
_PULL_TO_EXPECTED = 2.5


def choose_emphasis(clean: Examples, mean_bytes: float, n_taught: int) -> tuple[float, float]:
    """`Features.emphasis`, for texts of this length. `n_taught` rows have a label or a vote."""
    inputs: Features = clean.inputs
    if not inputs.dense.shape[1]:
        return 1.0, 1.0
    # A long text has more n-grams that tell, but it takes some examples to learn which.
    learnable = min(n_taught / (_ENOUGH_A_CLASS * clean.targets.shape[1]), 1)
    expected = (_SHORT_BYTES / max(mean_bytes, _SHORT_BYTES)) ** (2 * learnable)
    scores = -_PULL_TO_EXPECTED * (np.log(_FACTORS / expected) / np.log(_STEP)) ** 2
    # Chosen rows are those that some weighting found hard, and copies would seem easy.
    assert clean.groups is not None
    fair = np.flatnonzero(clean.origins != Origin.CHOSEN)
    rows = np.sort(fair[np.unique(clean.groups[fair], return_index=True)[1]])[:_MOST_ROWS]
    if len(np.unique(clean.targets[rows].argmax(axis=1))) > 1:
        by_embedding, by_ngrams = inputs.take(rows).similarities_by_group()
        scores += [
            _log_evidence(f * by_embedding + by_ngrams, clean.targets[rows]) for f in _FACTORS
        ]
    factor = float(_FACTORS[scores.argmax()])
    # The n-grams take up what the embedding gives up, so that penalties keep their meaning.
    return factor, 2 - factor


def _log_evidence(similarities: Floats, targets: Floats) -> float:
    """How likely the targets are under a Gaussian process, at its best scale and noise.

    It needs no folds, and tells settings apart on far fewer labels than accuracy does.
    """
    size, centred = len(targets), targets - targets.mean(axis=0)
    kernel = similarities.astype(np.float64) / max(similarities.diagonal().mean(), 1e-6)

    def at(noise: float) -> float:
        root = cholesky(kernel + noise * np.eye(size), lower=True, check_finite=False)
        misfit = np.square(solve_triangular(root, centred, lower=True, check_finite=False)).sum()
        return -size / 2 * np.log(misfit) - np.log(root.diagonal()).sum()

    return max(map(at, _NOISES))
