"""Multinomial logistic regression on soft targets, solved over rows instead of features.

The best weights are `X.T @ coefficients` for some rows × classes coefficients. With a thousand
rows and 50,000 features, searching for those is far cheaper, and needs only products with X @ X.T.
"""

from collections.abc import Callable

import numpy as np

from boxwrench.votes import Floats

_TOLERANCE = 2e-3  # of the gradient's length, relative to its length at the start
_LINE_STEPS = 6


def softmax(logits: Floats) -> Floats:
    # The floor keeps float32 away from subnormal numbers, which are very slow.
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def fit_softmax(
    kernel: Callable[[Floats], Floats],
    targets: Floats,
    penalty: float,
    offsets: Floats,
    max_steps: int,
    start: Floats | None = None,
) -> Floats:
    """Minimise cross-entropy(offsets + X @ W, targets) + penalty/2 · |W|², by conjugate gradients.

    `kernel(A)` is `X @ X.T @ A`. A row's targets sum to its weight. Returns the coefficients.
    """
    targets = targets.astype(np.float32)
    weights = targets.sum(axis=1, keepdims=True)
    coefficients = np.zeros_like(targets) if start is None else start.copy()
    logits = (offsets + kernel(coefficients)).astype(np.float32)
    # Each search vector is kept with its image under the kernel: one product a step.
    direction_image: Floats
    direction, direction_image, previous = (np.zeros_like(targets) for _ in range(3))
    previous_size = enough = 0.0
    for _ in range(max_steps):
        gradient = weights * softmax(logits) - targets + penalty * coefficients
        image = kernel(gradient)
        size = _inner(gradient, image)
        enough = enough or size * _TOLERANCE**2
        if size <= max(enough, 1e-12):
            break
        momentum = (
            max(0.0, (size - _inner(previous, image)) / previous_size) if previous_size else 0
        )
        direction = momentum * direction - gradient
        direction_image = momentum * direction_image - image
        distance = _line_search(
            logits,
            direction_image,
            weights,
            slope=_inner(direction_image, penalty * coefficients - targets),
            curvature=penalty * _inner(direction, direction_image),
        )
        coefficients += distance * direction
        logits += distance * direction_image
        previous, previous_size = gradient, size
    return coefficients


def _inner(a: Floats, b: Floats) -> float:
    return float(np.einsum("ij,ij->i", a, b).sum(dtype=np.float64))


def _line_search(
    logits: Floats, change: Floats, weights: Floats, slope: float, curvature: float
) -> float:
    """Newton's method along `change`, kept within the distances known to be too short and too long.

    `slope` and `curvature` are those of the objective's terms other than the log-sum-exp.
    """
    distance, low, high, first_slope = 0.0, 0.0, np.inf, 0.0
    for _ in range(_LINE_STEPS):
        moved = softmax(logits + distance * change) * change
        mean = moved.sum(axis=1, keepdims=True)
        variance = np.einsum("ij,ij->i", moved, change)[:, None] - mean**2
        here = _inner(weights, mean) + slope + curvature * distance
        first_slope = first_slope or here
        if first_slope >= 0 or abs(here) < 0.05 * -first_slope:
            return distance
        low, high = (distance, high) if here < 0 else (low, distance)
        distance -= here / max(_inner(weights, variance) + curvature, 1e-20)
        if not low < distance < high:
            distance = (low + high) / 2
    return low
