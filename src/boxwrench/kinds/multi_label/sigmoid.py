"""A logistic regression for each class, all solved at once over rows, as `fit_softmax` does."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from boxwrench.metrics import ratio
from boxwrench.votes import Floats

_TOLERANCE = 3e-3  # of the gradient's length, relative to its length at the start
_LINE_STEPS = 3


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)  # several times faster than SciPy's `expit`


def logit(chances: ArrayLike) -> Floats:
    return np.log(np.add(chances, 1e-9) / np.subtract(1 + 1e-9, chances, dtype=np.float64))


def fit_sigmoid(
    kernel: Callable[[Floats], Floats],
    targets: Floats,
    weights: Floats,
    penalty: float,
    offsets: Floats,
    max_steps: int,
) -> Floats:
    """Minimise the weighted log loss of offsets + X @ W, plus penalty/2 · |W|².

    `kernel(A)` is `X @ X.T @ A`, and the result is the rows × classes A with W = X.T @ A. Each
    class takes its own conjugate gradient steps.
    """
    logits = np.broadcast_to(offsets, targets.shape).astype(np.float32)
    direction: Floats
    direction_image: Floats
    coefficients, direction, direction_image, previous = (np.zeros_like(logits) for _ in range(4))
    previous_size = enough = np.zeros(targets.shape[1], dtype=np.float32)
    for step in range(max_steps):
        gradient = weights * (sigmoid(logits) - targets) + penalty * coefficients
        image = kernel(gradient)
        size = _inner(gradient, image)
        enough = enough if step else np.maximum(size * _TOLERANCE**2, 1e-12)
        if (size <= enough).all():
            break
        momentum = np.maximum(ratio(size - _inner(previous, image), previous_size), 0)
        direction = momentum * direction - gradient
        direction_image = momentum * direction_image - image
        weighted = weights * direction_image
        distance = _line_search(
            logits,
            direction_image,
            weighted,
            slope=penalty * _inner(direction_image, coefficients) - _inner(weighted, targets),
            curvature=penalty * _inner(direction, direction_image),
        )
        distance[size <= enough] = 0
        coefficients += distance * direction
        logits += distance * direction_image
        previous, previous_size = gradient, size
    return coefficients


def _inner(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)


def _line_search(
    logits: Floats, change: Floats, weighted: Floats, slope: Floats, curvature: Floats
) -> Floats:
    """Newton's method along `change`, kept within the distances known to be too short and too long.

    `slope` and `curvature` are those of the objective's terms other than log(1 + exp(logit)).
    """
    distance, low = np.zeros_like(slope), np.zeros_like(slope)
    # Where a class is rare its loss is nearly flat, and a Newton step would go far past the best.
    high = 8 / np.maximum(np.abs(change).max(axis=0), 1e-9)
    squares = weighted * change
    for _ in range(_LINE_STEPS):
        chances = sigmoid(logits + distance * change)
        here = _inner(weighted, chances) + slope + curvature * distance
        low, high = np.where(here < 0, distance, low), np.where(here < 0, high, distance)
        distance = distance - ratio(here, _inner(squares, chances * (1 - chances)) + curvature)
        distance = np.where((low <= distance) & (distance <= high), distance, (low + high) / 2)
    return distance
