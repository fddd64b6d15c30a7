"""Hashes of integers, a whole array at a time. Stored taggers depend on their values."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boxwrench.votes import Ints

Hashes = NDArray[np.uint64]


def scramble(values: ArrayLike) -> Hashes:
    """A 64-bit hash of each integer (SplitMix64), so that a sum of hashes identifies a set."""
    mixed = np.asarray(values).astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def sum_hashes(groups: Ints, hashes: Hashes, n_groups: int) -> Hashes:
    sums = np.zeros(n_groups, dtype=np.uint64)
    np.add.at(sums, groups, hashes)
    return sums
