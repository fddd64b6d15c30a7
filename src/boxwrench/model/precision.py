"""A threshold of confidence above which a given share of the answers is right.

Thresholds are tested in a fixed sequence, from strict to loose, until one fails an exact binomial
bound (Geifman and El-Yaniv 2017; Angelopoulos et al. 2021). So the risk is spent only once.
"""

import math
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtri

from boxwrench.errors import BoxwrenchError
from boxwrench.votes import Floats, Ints, Mask

RISK = 0.1
_POWER_TO_START = 0.8  # of the best that any threshold is expected to have
_MORE_ROWS = (
    "Label more rows at random (`boxwrench sample` draws them), and give them with --calibration "
    "or train again. Of over 3,000 labels, or for a transformer, `train` judges by only a fifth."
)


class Judged(NamedTuple):
    """Rows that a model had not learned from, and whose answers could be accepted."""

    confidence: Floats
    right: Mask


def check_precision(precision: float) -> None:
    if not (isinstance(precision, Real) and 0 < precision < 1):
        raise BoxwrenchError(
            f"--precision takes a share above 0 and below 1, such as 0.95, not {precision!r}."
        )


def fewest_rows(precision: float) -> int:
    """The bound needs this many, even if all are right."""
    return math.ceil(math.log(RISK) / math.log(precision))


def threshold(judged: Judged, precision: float) -> float | None:
    """The least confidence to accept, or None if these rows vouch for none."""
    order = np.argsort(-judged.confidence, kind="stable")
    confidence, errors = judged.confidence[order], np.cumsum(~judged.right[order])
    # Rows of equal confidence are accepted together.
    sizes = np.flatnonzero(np.diff(confidence, append=-1)) + 1
    allowed = _allowed_errors(sizes, precision)
    # Of the sizes that allow as many errors, the smallest is the likeliest to pass.
    tested = (np.diff(allowed, prepend=-1) > 0) | ((sizes == len(order)) & (allowed >= 0))
    sizes, allowed = sizes[tested], allowed[tested]
    if not sizes.size:
        return None
    # One early error would end a sequence that starts at the top. Where to start is chosen from
    # the confidences alone, which leaves the bound intact.
    expected = np.cumsum(1 - confidence)[sizes - 1]
    margin = (allowed + 0.5 - expected) / np.sqrt(sizes)
    start = int(np.argmax(margin >= min(margin.max(), _POWER_TO_START * margin.max())))
    passed = np.logical_and.accumulate((errors[sizes - 1] <= allowed)[start:])
    return float(confidence[sizes[start:][passed][-1] - 1]) if passed.any() else None


def _allowed_errors(sizes: Ints, precision: float) -> Ints:
    """The most errors among so many rows that still refute a lower precision; -1 if none do."""
    low, high = np.full(len(sizes), -1), sizes.copy()
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        refutes = bdtr(middle, sizes, 1 - precision) <= RISK
        low, high = np.where(refutes, middle, low), np.where(refutes, high, middle)
    return low


def required_threshold(judged: Judged, precision: float, source: str) -> float:
    """`threshold`, or an error that says what is lacking. `source` says whose the rows are."""
    if (found := threshold(judged, precision)) is not None:
        return found
    rows, fewest = len(judged.right), fewest_rows(precision)
    problem = f"Cannot promise a precision of {precision:g}: {source} has {rows:,} rows to judge by"
    if rows < fewest:
        raise BoxwrenchError(
            f"{problem}, and at least {fewest:,} are needed even if all are right. {_MORE_ROWS}"
        )
    lower = (p / 100 for p in range(math.ceil(100 * precision) - 1, 49, -1))
    reached = next((p for p in lower if threshold(judged, p) is not None), None)
    instead = f" These rows vouch for {reached:g}." if reached else ""
    if (needed := _rows_needed(judged, precision)) is None:
        raise BoxwrenchError(
            f"{problem}, and even its most confident answers are right less often.{instead}"
        )
    raise BoxwrenchError(f"{problem}, and about {needed:,} are needed. {_MORE_ROWS}{instead}")


def _rows_needed(judged: Judged, precision: float) -> int | None:
    """For four chances in five of passing, if further rows are like these."""
    rows = len(judged.right)
    sizes = np.arange(1, rows + 1)
    hits = np.cumsum(judged.right[np.argsort(-judged.confidence, kind="stable")])
    lead = (hits + 0.5) / (sizes + 1) - precision
    if not (ahead := lead > 0).any():
        return None
    accepted = (ndtri(1 - RISK) + ndtri(0.8)) ** 2 * precision * (1 - precision) / lead[ahead] ** 2
    needed = max((accepted * rows / sizes[ahead]).min(), 1.5 * rows)
    return int(float(f"{needed:.2g}"))
