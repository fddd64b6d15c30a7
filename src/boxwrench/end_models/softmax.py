"""Multinomial logistic regression on soft targets, solved over rows instead of features.

The best weights are `X.T @ coefficients` for some rows × classes coefficients. With a thousand
rows and 50,000 features, searching for those is far cheaper, and needs only products with X @ X.T.
"""

from collections.abc import Callable

import numpy as np

from boxwrench.votes import Floats

_LINE_STEPS = 6

_Point = tuple[float, Floats, Floats]  # a distance along a line, its logits and its probabilities


def softmax(logits: Floats) -> Floats:
    odds = logits - logits.max(axis=1, keepdims=True)
    # The floor keeps float32 away from subnormal numbers, which are very slow.
    odds = np.exp(np.maximum(odds, -30, out=odds))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def dense_kernel(similarities: Floats) -> Callable[[Floats], Floats]:
    """For `fit_softmax`, from X @ X.T. Its products come in the order that the solver needs."""
    return lambda values: (values.T @ similarities).T


def fit_softmax(
    kernel: Callable[[Floats], Floats],
    targets: Floats,
    penalty: float,
    offsets: Floats,
    max_steps: int,
    start: Floats | None = None,
    tolerance: float = 5e-3,
) -> Floats:
    """Minimise cross-entropy(offsets + X @ W, targets) + penalty/2 · |W|², by conjugate gradients.

    `kernel(A)` is `X @ X.T @ A`. A row's targets sum to its weight. Returns the coefficients, once
    the gradient has shrunk to `tolerance` times its first length.
    """
    targets = _by_class(targets)
    weights = targets.sum(axis=1, keepdims=True)
    coefficients = np.zeros_like(targets) if start is None else _by_class(start).copy("F")
    logits = _by_class(offsets + (coefficients if start is None else kernel(coefficients)))
    probabilities = softmax(logits)
    # Each search vector is kept with its image under the kernel: one product a step.
    direction_image: Floats
    direction, direction_image, previous = (np.zeros_like(targets) for _ in range(3))
    previous_size = enough = 0.0
    for _ in range(max_steps):
        pull = penalty * coefficients - targets
        gradient = weights * probabilities + pull
        image = _by_class(kernel(gradient))
        size = _inner(gradient, image)
        enough = enough or size * tolerance**2
        if size <= max(enough, 1e-12):
            break
        momentum = (
            max(0.0, (size - _inner(previous, image)) / previous_size) if previous_size else 0
        )
        direction = momentum * direction - gradient
        direction_image = momentum * direction_image - image
        distance, logits, probabilities = _line_search(
            (0.0, logits, probabilities),
            direction_image,
            weights,
            slope=_inner(direction_image, pull),
            curvature=penalty * _inner(direction, direction_image),
        )
        coefficients += distance * direction
        previous, previous_size = gradient, size
    return np.ascontiguousarray(coefficients)


def _by_class(values: Floats) -> Floats:
    """Stored a class at a time, a row's sum or maximum is several times faster to find."""
    return np.asfortranarray(values, np.float32)


def _inner(a: Floats, b: Floats) -> float:
    return float(a.ravel("F") @ b.ravel("F"))


def _line_search(
    start: _Point, change: Floats, weights: Floats, slope: float, curvature: float
) -> _Point:
    """Newton's method along `change`, kept within the distances known to be too short and too long.

    `slope` and `curvature` are those of the objective's terms other than the log-sum-exp.
    """
    distance, logits, probabilities = point = shorter = start
    high, first_slope = np.inf, 0.0
    for _ in range(_LINE_STEPS):
        moved = probabilities * change
        mean = moved.sum(axis=1, keepdims=True)
        here = _inner(weights, mean) + slope + curvature * distance
        first_slope = first_slope or here
        if first_slope >= 0 or abs(here) < 0.15 * -first_slope:
            return point
        shorter, high = (point, high) if here < 0 else (shorter, distance)
        variance = (moved * change).sum(axis=1, keepdims=True) - mean**2
        distance -= here / max(_inner(weights, variance) + curvature, 1e-20)
        if not shorter[0] < distance < high:
            distance = (shorter[0] + high) / 2
        logits = start[1] + distance * change
        probabilities = softmax(logits)
        point = distance, logits, probabilities
    return shorter
