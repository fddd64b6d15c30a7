"""Logistic regression on many rows, a block of them at a time (Yu et al. 2010, with soft targets).

Each block's coefficients are fitted while the others' stay as they are. Later blocks start from
what earlier ones taught, so one pass does as well as many steps over all of the rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from boxwrench.end_models.features import Features
from boxwrench.end_models.ngrams import FactoredMatrix
from boxwrench.end_models.softmax import dense_kernel, fit_softmax
from boxwrench.io.threads import thread_map
from boxwrench.votes import Floats, Ints

_ROWS_A_BLOCK = 500
_STEPS_A_VISIT = 2


class Block(NamedTuple):
    """Some rows, in only those `columns` that they use, and their similarities to each other."""

    columns: Ints
    inputs: Features
    similarities: Floats

    def emphasised(self, emphasis: tuple[float, float]) -> "Block":
        """This block, which has no emphasis, with that one."""
        if emphasis == self.inputs.emphasis:
            return self
        (of_embedding, of_ngrams), dense = emphasis, self.inputs.dense
        similarities = of_ngrams * self.similarities + (of_embedding - of_ngrams) * dense @ dense.T
        return Block(self.columns, self.inputs.emphasised(emphasis), similarities)


def in_blocks(inputs: Features) -> list[Block]:
    """Runs of the rows, which must be in a random order."""
    n_blocks = -(-len(inputs) // _ROWS_A_BLOCK)
    runs = np.array_split(np.arange(len(inputs)), n_blocks) if n_blocks else []
    return list(thread_map(lambda rows: _block(inputs.take(rows)), runs))


def _block(inputs: Features) -> Block:
    terms, words = _used_columns(inputs.words)
    spelled, left = _used_columns(inputs.characters.left)
    ngrams, right = _used_columns(inputs.characters.right[spelled])
    narrow = replace(inputs, words=words, characters=FactoredMatrix(left, right))
    edges = np.cumsum([inputs.dense.shape[1], inputs.words.shape[1]])
    columns = np.concatenate([np.arange(edges[0]), edges[0] + terms, edges[1] + ngrams])
    return Block(columns, narrow.by_column, narrow.similarities())


def _used_columns(matrix: sparse.csr_array) -> tuple[Ints, sparse.csr_array]:
    used = np.flatnonzero(np.bincount(matrix.indices, minlength=1))
    return used, matrix[:, used]


def fit_blocks(
    blocks: Sequence[Block],
    targets: Floats,
    penalty: float,
    offsets: Floats,
    origin: Floats,
    passes: int,
) -> Floats:
    """The weights that minimise the loss of `fit_softmax`, with the penalty on leaving `origin`.

    `targets` has the blocks' rows one after another, and `offsets` one for each class.
    """
    weights = origin.copy()
    by_block = np.split(targets, np.cumsum([len(block.inputs) for block in blocks])[:-1])
    found: dict[int, Floats] = {}
    for _ in range(passes):
        for number, (columns, inputs, similarities) in enumerate(blocks):
            own = weights.take(columns, axis=0)
            kernel, before = dense_kernel(similarities), found.get(number)
            others = offsets + inputs.times(own) - (0 if before is None else kernel(before))
            after = fit_softmax(kernel, by_block[number], penalty, others, _STEPS_A_VISIT, before)
            inputs.add_transposed_times(after if before is None else after - before, own)
            weights[columns], found[number] = own, after
    return weights
