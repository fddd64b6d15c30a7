"""The rows that `auto` gives pseudo-labels to, with the work on them that its fits share."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from boxwrench.end_models.blocks import in_blocks
from boxwrench.end_models.features import Features
from boxwrench.fitting.graph import NEIGHBOURS, Graph
from boxwrench.io.cache import digest
from boxwrench.io.threads import Memo, thread_map
from boxwrench.votes import Floats, Ints


class Propagated(NamedTuple):
    """What the labels bring to the sample, and to each labelled row with its fold hidden."""

    reached: Floats
    masses: Floats  # labelled rows × classes: all that the other folds bring to the sample
    received: Floats


class PoolSample:
    """The first rows of the pool. It keeps results by their content, so no fit changes another."""

    def __init__(self, inputs: Features, names: Features | None) -> None:
        self.inputs, self.names = inputs, names
        self.graph, self.blocks = Graph.of(inputs), in_blocks(inputs)
        self._links: dict[int, tuple[Floats, Ints]] = {}
        self._by_votes, self._by_labels = Memo(4), Memo(16)

    @cached_property
    def likeness_to_names(self) -> tuple[Floats, Floats]:
        """The names as weights, and each row's similarity to each."""
        assert self.names is not None
        directions = self.names.transposed_times(np.eye(len(self.names), dtype=np.float32))
        return directions, self.inputs.times(directions)

    def links(self, rows: Ints, inputs: Features) -> sparse.csr_array:
        """`Graph.links` for these rows of the task. A row is searched for once."""
        numbers = rows.tolist()
        if (new := np.flatnonzero([row not in self._links for row in numbers])).size:
            found = self.graph.links(inputs.take(new))
            halves = (part.reshape(-1, NEIGHBOURS) for part in (found.data, found.indices))
            self._links.update(zip(rows[new].tolist(), zip(*halves, strict=True), strict=True))
        weights = np.array([self._links[row][0] for row in numbers], dtype=np.float32)
        columns = np.array([self._links[row][1] for row in numbers], dtype=np.int64)
        parts = weights.ravel(), columns.ravel(), np.arange(len(rows) + 1) * NEIGHBOURS
        return sparse.csr_array(parts, shape=(len(rows), len(self.inputs)))

    def reached_by_votes(self, soft: Floats) -> Floats:
        """Label propagation from the sample's soft labels and from the classes' names."""

        def propagate() -> Floats:
            # A class with many votes needs no more of them; one with few needs all it has.
            seeds = soft / np.sqrt(soft.sum(axis=0) + 5)
            if self.names is not None:
                seeds = seeds + self.graph.links(self.names).T.toarray()
            return self.graph.propagate(seeds)

        return self._by_votes.get(digest(soft), propagate)

    def reached_by_labels(
        self, links: sparse.csr_array, targets: Floats, folds: Ints
    ) -> Propagated:
        def of_fold(fold: int) -> Floats:
            own = targets * (folds == fold)[:, None]
            present = np.flatnonzero(own.any(axis=0))
            reached = np.zeros((len(self.inputs), targets.shape[1]), dtype=np.float32)
            reached[:, present] = self.graph.propagate(links.T @ own[:, present])
            return reached

        def propagate() -> Propagated:
            whole = np.zeros((len(self.inputs), targets.shape[1]), dtype=np.float32)
            masses, received = np.zeros_like(targets), np.zeros_like(targets)
            for fold, reached in enumerate(thread_map(of_fold, range(folds.max(initial=-1) + 1))):
                whole += reached
                masses[folds != fold] += reached.sum(axis=0)
                received[folds != fold] += links[folds != fold] @ reached
            return Propagated(whole, masses, received)

        return self._by_labels.get(digest(links.data, links.indices, targets, folds), propagate)
