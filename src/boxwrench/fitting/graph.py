"""A nearest-neighbour graph of the pool, for label propagation (Zhou et al. 2004)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from boxwrench.end_models.features import Features
from boxwrench.votes import Floats

NEIGHBOURS = 12

_PASSED_ON = 0.85  # the share of a row's labels that comes from its neighbours
_ROUNDS = 15
_COMPONENTS = 128
_ROWS_AT_ONCE = 1_000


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

    def links(self, rows: Features) -> sparse.csr_array:
        """Other rows × the pool: each one's neighbours, with weights that sum to 1."""
        edges = nearest_neighbours(_points(rows, self.components), self.points)
        scale = sparse.diags_array(1 / (edges.sum(axis=1) + 1e-9))
        return (scale @ edges).astype(np.float32).tocsr()

    def propagate(self, seeds: Floats) -> Floats:
        """The pool × classes: how much of each class's seeds reaches each row."""
        kept = ((1 - _PASSED_ON) * seeds).astype(np.float32)
        reached = seeds.astype(np.float32)
        for _ in range(_ROUNDS):
            reached = _PASSED_ON * (self.edges @ reached) + kept
        return reached


def _points(rows: Features, components: Floats | None) -> Floats:
    points = rows.dense if components is None else rows.times(components)
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)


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
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        similar = rows[some] @ pool.T
        if skip_self:
            np.fill_diagonal(similar[:, start:], -1)
        columns[some] = np.argpartition(similar, -count, axis=1)[:, -count:]
        cosines[some] = np.take_along_axis(similar, columns[some], axis=1)
    # Cubing lets the closest neighbours outweigh those that only make up the number.
    weights = np.maximum(cosines.ravel(), 0) ** 3
    starts = np.arange(len(rows) + 1) * count
    return sparse.csr_array((weights, columns.ravel(), starts), shape=(len(rows), len(pool)))
