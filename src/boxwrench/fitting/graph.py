"""A nearest-neighbour graph of the pool, for label propagation (Zhou et al. 2004)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from boxwrench.end_models.features import Features
from boxwrench.io.threads import thread_map
from boxwrench.votes import Floats, Ints

NEIGHBOURS = 12

_PASSED_ON = 0.85  # the share of a row's labels that comes from its neighbours
_ROUNDS = 6
_COMPONENTS = 128
_ROWS_AT_ONCE = 250
_COLUMNS_A_GROUP = 16
# Products of multiples of this are exact in float32, so a row has the same neighbours whichever
# rows are searched with it.
_GRAIN = 2.0**-11


@dataclass(frozen=True)
class Graph:
    """Rows are near if their embeddings are or, without an encoder, their n-grams' components."""

    components: Floats | None
    points: Floats
    edges: sparse.csr_array

    @classmethod
    def of(cls, pool: Features) -> Self:
        components = None if pool.dense.shape[1] else _leading_components(pool)
        points = _points(pool, components)
        edges = nearest_neighbours(points, points, skip_self=True)
        edges = edges + edges.T
        scale = sparse.diags_array(1 / np.sqrt(edges.sum(axis=1) + 1e-9))
        return cls(components, points, (scale @ edges @ scale).astype(np.float32).tocsr())

    def place(self, rows: Features) -> Floats:
        """Any rows as unit vectors, like `points`."""
        return _points(rows, self.components)

    def links(self, rows: Features) -> sparse.csr_array:
        """Other rows × the pool: each one's neighbours, with weights that sum to 1."""
        edges = nearest_neighbours(_points(rows, self.components), self.points)
        edges.data /= np.repeat(edges.sum(axis=1) + 1e-9, NEIGHBOURS)
        return edges

    def propagate(self, seeds: Floats) -> Floats:
        """The pool × classes: how much of each class's seeds reaches each row."""
        kept = ((1 - _PASSED_ON) * seeds).astype(np.float32)
        # Chebyshev's semi-iteration, which needs under half as many rounds as plain repetition.
        before, reached, stride = np.zeros_like(kept), kept, 2.0
        for _ in range(_ROUNDS):
            stride = 1 / (1 - stride * _PASSED_ON**2 / 4)
            following = self.edges @ reached
            following *= _PASSED_ON
            following += kept
            following -= before
            following *= stride
            following += before
            before, reached = reached, following
        return np.maximum(reached, 0)


def _points(rows: Features, components: Floats | None) -> Floats:
    points = rows.dense if components is None else rows.times(components)
    lengths = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    return np.round(points / (lengths * _GRAIN)) * _GRAIN


def _leading_components(pool: Features) -> Floats:
    """Features × components: an approximate basis of the top singular vectors."""
    shape = len(pool), min(_COMPONENTS, len(pool))
    probe = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    basis = pool.transposed_times(np.linalg.qr(pool.kernel(probe))[0])
    squares, rotation = np.linalg.eigh((basis.T @ basis).astype(np.float64))
    real = squares > 1e-5 * squares[-1]
    return basis @ (rotation[:, real] / np.sqrt(squares[real])).astype(np.float32)


def nearest_neighbours(
    rows: Floats, pool: Floats, count: int = NEIGHBOURS, skip_self: bool = False
) -> sparse.csr_array:
    """Rows × the pool, both of unit vectors: a weight for each of a row's nearest."""
    columns = np.empty((len(rows), count), dtype=np.int64)
    cosines = np.empty(columns.shape, dtype=np.float32)

    def search(start: int) -> None:
        some = slice(start, start + _ROWS_AT_ONCE)
        similar = rows[some] @ pool.T
        if skip_self:
            np.fill_diagonal(similar[:, start:], -1)
        columns[some] = _largest(similar, count)
        cosines[some] = np.take_along_axis(similar, columns[some], axis=1)

    list(thread_map(search, range(0, len(rows), _ROWS_AT_ONCE)))
    # Cubing lets the closest neighbours outweigh those that only make up the number.
    weights = np.maximum(cosines.ravel(), 0) ** 3
    starts = np.arange(len(rows) + 1) * count
    return sparse.csr_array((weights, columns.ravel(), starts), shape=(len(rows), len(pool)))


def _largest(values: Floats, count: int) -> Ints:
    """The places of each row's largest values, which lie in the groups with the largest maxima."""
    n_rows, width = values.shape
    if (n_groups := width // _COLUMNS_A_GROUP) <= count:
        return np.argpartition(values, -count, axis=1)[:, -count:]
    grouped = n_groups * _COLUMNS_A_GROUP
    maxima = values[:, :grouped].reshape(n_rows, -1, n_groups).max(axis=1)
    members = _largest(maxima, count)[:, :, None] + np.arange(0, grouped, n_groups)
    left_over = np.tile(np.arange(grouped, width), (n_rows, 1))
    candidates = np.hstack([members.reshape(n_rows, -1), left_over])
    best = np.argpartition(np.take_along_axis(values, candidates, axis=1), -count, axis=1)
    return np.take_along_axis(candidates, best[:, -count:], axis=1)
