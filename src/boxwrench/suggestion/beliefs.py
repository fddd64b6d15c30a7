"""A guess at each unlabelled row's class, which is the evidence that suggested rules rest on.

A few labels say little about a keyword, but they do place the clusters of similar texts. So each
row's vector is smoothed over its nearest neighbours (as in Gasteiger et al. 2019, APPNP), a linear
model is fitted to the labelled rows and the class names, and its confidence is then scaled to
match its record on labelled rows that it was not shown.
"""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from boxwrench.end_models.encoders import SentenceEncoder
from boxwrench.end_models.ngrams import Vocabulary
from boxwrench.rules.views import View, read_view
from boxwrench.task import UNKNOWN, Rows, Split
from boxwrench.votes import Floats, Ints

_CHARACTERS_READ = 1_000
_LEXICAL_DIMENSIONS = 200
_LEXICAL_SHARE = 0.3
_WORDS_WEIGHT = 0.5
_NEIGHBOURS = 10
_NEIGHBOURS_SHARE = 0.8
_SMOOTHING_STEPS = 15
_ROWS_A_BLOCK = 1_000
_INVERSE_PENALTY = 30
# For each class, the existing rules' votes on this many rows weigh as much as four labels.
_VOTED_ROWS, _VOTE_WEIGHT = 20, 0.2
_FOLDS, _ENOUGH_HELD_OUT = 8, 500
_DEFAULT_SHARPNESS = 2.0
_AROUND_ENTITIES = r"(?s)(?:\S+\s+){0,3}\S*<[12]>.*<[12]>\S*(?:\s+\S+){0,3}"


class _Seeds(NamedTuple):
    rows: Ints
    labels: Ints
    weights: Floats

    def without(self, rows: Ints) -> "_Seeds":
        kept = ~np.isin(self.rows, rows)
        return _Seeds(self.rows[kept], self.labels[kept], self.weights[kept])


def class_beliefs(
    split: Split, classes: Sequence[str], encoder: SentenceEncoder | None, seed: int
) -> Floats:
    """Rows × classes probabilities, from the split's labels and votes and from the class names."""
    texts = [*_gists(split.rows), *map(spoken_name, classes)]
    vectors = _smoothed(_vectors(texts, encoder))
    generator = np.random.default_rng(seed)
    seeds = _seeds(split, len(classes), generator)
    labelled = generator.permutation(split.labelled_rows)
    sharpness = _sharpness(vectors, seeds, labelled, split.labels)
    beliefs = softmax(sharpness * _scores(vectors, seeds, np.arange(len(split))), axis=1)
    beliefs[labelled] = np.eye(len(classes))[split.labels[labelled]]
    return beliefs


def spoken_name(name: str) -> str:
    """A class's name as words: card_arrival and CardArrival become "card arrival"."""
    return re.sub(r"[_\s]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


def _gists(rows: Rows) -> list[str]:
    """The part of each text that bears on its class. A relation's is around its entities."""
    if rows.form != "relation":
        return rows.texts
    return read_view(rows, View("masked")).str.extract(_AROUND_ENTITIES, 0).fill_null("").to_list()


def _vectors(texts: list[str], encoder: SentenceEncoder | None) -> Floats:
    lexical = _centred(_lexical_vectors(texts))
    if encoder is None:
        return lexical
    dense = _centred(encoder.encode(texts).vectors)
    return np.hstack([dense * (1 - _LEXICAL_SHARE) ** 0.5, lexical * _LEXICAL_SHARE**0.5])


def _centred(vectors: Floats) -> Floats:
    return normalize(vectors - vectors.mean(axis=0)).astype(np.float32)


def _lexical_vectors(texts: list[str]) -> Floats:
    """Latent semantic vectors of words and character n-grams, which suit any language."""
    starts = pl.Series(texts).str.head(_CHARACTERS_READ)
    words, characters = Vocabulary.fit(starts).transform(starts)
    weighted = sparse.hstack([words * _WORDS_WEIGHT, characters.left @ characters.right], "csr")
    size = min(_LEXICAL_DIMENSIONS, *weighted.shape)
    left, values, _ = randomized_svd(weighted, size, n_iter=2, random_state=0)
    return normalize(left * values)


def _smoothed(vectors: Floats) -> Floats:
    graph, result = _neighbour_graph(vectors), vectors
    for _ in range(_SMOOTHING_STEPS):
        result = _NEIGHBOURS_SHARE * (graph @ result) + (1 - _NEIGHBOURS_SHARE) * vectors
    return normalize(result)


def _neighbour_graph(vectors: Floats) -> sparse.csr_array:
    size = len(vectors)
    # In a small table, a row's tenth neighbour is seldom of its class.
    count = min(_NEIGHBOURS, max(1, int(size**0.5 / 4)))
    blocks = []
    for start in range(0, size, _ROWS_A_BLOCK):
        similar = vectors[start : start + _ROWS_A_BLOCK] @ vectors.T
        np.fill_diagonal(similar[:, start:], -1)
        nearest = np.argpartition(similar, -count, axis=1)[:, -count:]
        weights = np.take_along_axis(similar, nearest, axis=1).clip(0) ** 3
        entries = (weights.ravel(), nearest.ravel(), np.arange(len(similar) + 1) * count)
        blocks.append(sparse.csr_array(entries, shape=similar.shape))
    graph = sparse.vstack(blocks)
    graph = graph + graph.T
    scale = sparse.diags_array((graph.sum(axis=1) + 1e-9) ** -0.5)
    return (scale @ graph @ scale).tocsr().astype(np.float32)


def _seeds(split: Split, n_classes: int, generator: np.random.Generator) -> _Seeds:
    """The labelled rows, the class names (which follow the rows), and some that rules agree on."""
    unanimous = split.votes.without_default().unanimous(n_classes)
    agreed = generator.permutation(np.flatnonzero((unanimous >= 0) & (split.labels == UNKNOWN)))
    votes = unanimous[agreed]
    voted = np.concatenate([np.flatnonzero(votes == c)[:_VOTED_ROWS] for c in range(n_classes)])
    labelled, names = split.labelled_rows, np.arange(n_classes)
    return _Seeds(
        np.concatenate([labelled, len(split) + names, agreed[voted]]),
        np.concatenate([split.labels[labelled], names, votes[voted]]),
        np.repeat([1, _VOTE_WEIGHT], [len(labelled) + n_classes, len(voted)]),
    )


def _scores(vectors: Floats, seeds: _Seeds, rows: Ints) -> Floats:
    model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1_000)
    with warnings.catch_warnings():
        # With class names alone, each class has one row, which looks like a mistake.
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(vectors[seeds.rows], seeds.labels, seeds.weights)
    scores = model.decision_function(vectors[rows])
    return np.column_stack([-scores / 2, scores / 2]) if scores.ndim == 1 else scores


def _sharpness(vectors: Floats, seeds: _Seeds, labelled: Ints, labels: Ints) -> float:
    """The factor on the scores that best explains held-out labels; with none, a default."""
    if not len(labelled):
        return _DEFAULT_SHARPNESS
    folds = np.array_split(labelled, min(_FOLDS, len(labelled)))
    folds = folds[: 1 + _ENOUGH_HELD_OUT // len(folds[0])]
    scores = np.vstack([_scores(vectors, seeds.without(fold), fold) for fold in folds])
    truth = labels[np.concatenate(folds)]

    def surprise(log_factor: float) -> float:
        fit = log_softmax(np.exp(log_factor) * scores, axis=1)[np.arange(len(truth)), truth]
        return 2 * (log_factor - np.log(_DEFAULT_SHARPNESS)) ** 2 - fit.sum()

    return float(np.exp(minimize_scalar(surprise, bounds=(-3, 3), method="bounded").x))
