"""A linear-chain conditional random field that learns from soft labels."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from scipy import sparse

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds.tagging.chain import Chains, log_of, validity
from boxwrench.kinds.tagging.features import N_FEATURES, N_VOTE_FEATURES, TokenFeatures
from boxwrench.kinds.tagging.tags import OUTSIDE, previous
from boxwrench.votes import Floats, Ints, ranges

_TOKENS_A_PIECE = 12
_TOKENS_A_BATCH = 2_000
_FEWEST_BATCHES = 4
_EPOCHS = 6
_FEWEST_STEPS = 40
_RATE = 0.2
_DROPOUT = 0.3
# While learning, an entity's tokens must beat O by this margin: O is the easy answer.
_MARGIN = 2.0
_FILE = "tagger.npz"


@dataclass(frozen=True, eq=False)
class Crf:
    """`weights[i]` scores the tags for feature `features[i]`. O's score loses `eagerness`."""

    features: Ints
    weights: Floats
    steps: Floats
    eagerness: float = 0.0

    @classmethod
    def blank(cls, n_tags: int) -> "Crf":
        weights = np.zeros((0, n_tags), dtype=np.float32)
        return cls(np.zeros(0, dtype=np.int64), weights, np.zeros((n_tags, n_tags)))

    @classmethod
    def load(cls, folder: Path, n_tags: int) -> "Crf":
        try:
            with (folder / _FILE).open("rb") as file, NpzFile(file, allow_pickle=False) as stored:
                features, weights, steps = (stored[key] for key in ("features", "weights", "steps"))
                # This checks their type and range.
                np.ravel_multi_index([features], [N_FEATURES + N_VOTE_FEATURES])
                shaped = weights.reshape(len(features), n_tags), steps.reshape(n_tags, n_tags)
                return cls(features, *shaped, float(stored["eagerness"]))
        except (OSError, ValueError, LookupError, TypeError, BadZipFile, zlib.error) as error:
            raise BoxwrenchError(f"{folder / _FILE} is missing or damaged.") from error

    def save(self, folder: Path) -> None:
        np.savez_compressed(folder / _FILE, **vars(self))

    def scaled(self, factor: float) -> "Crf":
        return Crf(self.features, self.weights * np.float32(factor), self.steps * factor)

    def towards(self, other: "Crf", share: float) -> "Crf":
        """Moved `share` of the way to `other`, all of whose features this has."""
        weights = (1 - share) * self.weights
        weights[np.searchsorted(self.features, other.features)] += share * other.weights
        return Crf(self.features, weights, (1 - share) * self.steps + share * other.steps)

    def scores(self, inputs: TokenFeatures) -> Floats:
        row_of = np.full(N_FEATURES + N_VOTE_FEATURES, len(self.features), dtype=np.int32)
        row_of[self.features] = np.arange(len(self.features))
        weights = np.vstack([self.weights, np.zeros_like(self.steps[:1], dtype=np.float32)])
        return _renumbered(inputs.matrix, row_of[inputs.matrix.indices], len(weights)) @ weights

    def marginals(self, scores: Floats, chains: Chains) -> Floats:
        outside = np.arange(len(self.steps)) == OUTSIDE
        steps = self.steps + validity(len(self.steps))
        return chains.posterior(scores - self.eagerness * outside, steps).states

    def predict_proba(self, inputs: TokenFeatures) -> Floats:
        return self.marginals(self.scores(inputs), Chains(inputs.offsets))


class _Batch(NamedTuple):
    matrix: sparse.csr_array  # tokens × the features that occur in them
    rows: Ints  # those features' rows of the weights
    chains: Chains
    states: Floats
    steps: Floats


def _renumbered(matrix: sparse.csr_array, columns: Ints, width: int) -> sparse.csr_array:
    return sparse.csr_array((matrix.data, columns, matrix.indptr), shape=(matrix.shape[0], width))


def _compacted(matrix: sparse.csr_array, also: Ints) -> tuple[sparse.csr_array, Ints]:
    """The matrix without its empty columns, but for `also`, and which columns those are."""
    used = np.zeros(matrix.shape[1], dtype=bool)
    used[matrix.indices] = used[also] = True
    kept = np.flatnonzero(used)
    position = np.empty(matrix.shape[1], dtype=np.int32)
    position[kept] = np.arange(len(kept))
    return _renumbered(matrix, position[matrix.indices], len(kept)), kept


def _pieces(targets: Floats, offsets: Ints) -> Ints:
    """Offsets that cut documents short, always after an O, as a document begins."""
    after_outside = np.flatnonzero(previous(targets.argmax(axis=1), offsets, OUTSIDE) == OUTSIDE)
    _, first = np.unique(after_outside // _TOKENS_A_PIECE, return_index=True)
    return np.union1d(after_outside[first], offsets)


def _batches(pieces: TokenFeatures, targets: Floats, random: np.random.Generator) -> list[_Batch]:
    count = min(len(pieces), max(_FEWEST_BATCHES, len(targets) // _TOKENS_A_BATCH))
    batches = []
    for chosen in np.array_split(random.permutation(len(pieces)), count):
        batch = pieces.take(chosen)
        chains = Chains(batch.offsets)
        own = targets[ranges(pieces.offsets[chosen], pieces.offsets[chosen + 1])]
        # Soft labels speak of single tokens. Given that the tags are valid, they fix the steps too.
        states, steps, _ = chains.posterior(log_of(own), validity(targets.shape[1]))
        batches.append(_Batch(*_compacted(batch.matrix, chosen[:0]), chains, states, steps))
    return batches


def _gradients(
    batch: _Batch, weights: Floats, steps: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    matrix = batch.matrix
    kept = random.random(matrix.nnz, dtype=np.float32) >= _DROPOUT
    values = matrix.data * kept / np.float32(1 - _DROPOUT)
    dropped = sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
    scores = dropped @ weights
    scores[:, OUTSIDE] += _MARGIN * (1 - batch.states[:, OUTSIDE])
    expected = batch.chains.posterior(scores, steps + validity(len(steps)))
    errors = (expected.states - batch.states).astype(np.float32)
    return dropped.T @ errors, expected.steps - batch.steps


def fit_crf(inputs: TokenFeatures, targets: Floats, seed: int, start: Crf) -> Crf:
    """A few epochs of AdaGrad on the expected log-likelihood, with dropout, from `start`."""
    if not len(targets):
        return start
    random = np.random.default_rng(seed)
    matrix, features = _compacted(inputs.matrix, start.features)
    batches = _batches(TokenFeatures(matrix, _pieces(targets, inputs.offsets)), targets, random)
    weights, steps = np.zeros((len(features), targets.shape[1]), np.float32), start.steps.copy()
    weights[np.searchsorted(features, start.features)] = start.weights
    squares, step_squares = np.ones_like(weights), np.ones_like(steps)
    for _ in range(max(_EPOCHS, _FEWEST_STEPS // len(batches))):
        for index in random.permutation(len(batches)):
            rows = batches[index].rows
            own = weights.take(rows, axis=0)
            gradient, step_gradient = _gradients(batches[index], own, steps, random)
            squares[rows] = total = squares.take(rows, axis=0) + gradient**2
            weights[rows] = own - _RATE * gradient / np.sqrt(total)
            step_squares += step_gradient**2
            steps -= _RATE * step_gradient / np.sqrt(step_squares)
    return Crf(features, weights, steps)
