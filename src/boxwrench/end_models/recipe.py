"""The `auto` recipe: learning from rules, clean labels and unlabelled text together.

Five witnesses give their opinion of each pool row. The clean labels decide how far to trust each,
and the linear model learns from their joint verdict. docs/recipe.md explains it, and the constants
were chosen on rows set aside from training data.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from boxwrench.end_models import selection
from boxwrench.end_models.base import Examples
from boxwrench.end_models.features import Features
from boxwrench.end_models.graph import NEIGHBOURS, Graph
from boxwrench.end_models.linear import FOLDS, CleanFit, LinearClassifier, LinearLearner
from boxwrench.end_models.softmax import fit_softmax, softmax
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints, Votes


class Witnesses(NamedTuple):
    """Each one's log-odds for some rows, as rows × classes."""

    classifier: Floats
    neighbours: Floats
    rules: Floats
    names: Floats
    balance: Floats


_USUAL_TRUST = np.array([0.9, 0.6, 1.0, 0.15, 0.6])  # in the order of `Witnesses`
_PULL_TO_USUAL = 4.0
_MOST_ROWS_TO_WEIGH = 3_000

_SHARPENING = 2.0
_CLEAN_WEIGHT = 3.0
_PENALTY = 0.3
_STEPS = 15

# The weak model has learned from the whole pool. This later stage runs for every budget and fold,
# so it reads a sample: fewer rows where texts are long and classes many.
_FEWEST_ROWS, _MOST_ROWS = 3_000, 15_000
_MOST_TERMS_TIMES_CLASSES = 40_000_000

_latest_graph: dict[str, Graph] = {}  # every seed, budget and fold has the same pool


def name_rows(classes: Sequence[str]) -> Rows:
    """Class names as texts: `card_arrival` and `CardArrival` both read "card arrival"."""
    spaced = (re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name) for name in classes)
    return Rows.from_texts([name.strip().lower() for name in spaced])


@dataclass(frozen=True)
class AutoRecipe:
    """What the recipe knows of a pool before it sees a label. `names` has a row for each class."""

    learner: LinearLearner
    names: Features | None
    sample: Ints
    rows: Features
    graph: Graph | None

    @classmethod
    def of(cls, learner: LinearLearner, pool: Features, names: Features | None) -> Self:
        work = (pool.words.nnz + pool.characters.left.nnz + 1) * learner.n_classes
        size = int(np.clip(len(pool) * _MOST_TERMS_TIMES_CLASSES / work, _FEWEST_ROWS, _MOST_ROWS))
        sample = np.sort(np.random.default_rng(0).permutation(len(pool))[:size])
        rows = pool.take(sample)
        if len(rows) <= NEIGHBOURS:
            return cls(learner, names, sample, rows, None)
        if (graph := _latest_graph.get(key := rows.digest())) is None:
            with threadpool_limits(1, "blas"):
                graph = Graph.of(rows)
            _latest_graph.clear()
            _latest_graph[key] = graph
        return cls(learner, names, sample, rows, graph)

    def fit(self, clean: Examples, pool: Examples | None, seed: int) -> LinearClassifier:
        """`pool` has the rules' votes and soft labels. Without it, the recipe has no rules."""
        weak = None if pool is None else next(self.learner.fit_weak(pool, [clean], seed))
        if weak is not None and not len(clean.targets):
            first = CleanFit(weak, np.zeros(0, dtype=int), clean.targets)
        else:
            first = self.learner.fit_and_hold_out(clean, weak)
        if self.graph is None:
            return first.classifier
        with threadpool_limits(1, "blas"):
            of_pool, of_clean = self._hear(self.graph, first, clean, pool)
            trust = _weigh(of_clean, clean.targets[first.held_rows])
            verdict = np.tensordot(trust, of_pool, axes=1).astype(np.float32)
            return self._teach(first.classifier, verdict, clean, of_pool.balance[0])

    def _hear(
        self, graph: Graph, first: CleanFit, clean: Examples, pool: Examples | None
    ) -> tuple[Witnesses, Witnesses]:
        """The opinions of the pool, and of each held-out clean row had its label been unknown."""
        n_classes, held = self.learner.n_classes, first.held_rows
        soft = np.zeros((len(self.rows), n_classes), dtype=np.float32)
        pool_votes, clean_votes = soft, np.zeros_like(clean.targets)
        if pool is not None and pool.votes is not None and clean.votes is not None:
            soft = pool.targets[self.sample]
            pool_votes = _vote_shares(pool.votes.take(self.sample), n_classes)
            clean_votes = _vote_shares(clean.votes, n_classes)
        near_pool, near_clean = self._neighbours(graph, soft, clean)
        like_pool, like_clean = self._likeness_to_names(clean.inputs)
        counts = clean.targets.sum(axis=0)
        shares = selection.class_balance_given_votes(counts, soft.sum(axis=0))
        expected = shares * (counts.sum() + n_classes)
        without_own = np.maximum(expected - 0.9 * clean.targets[held], 0.3 * expected)
        return (
            Witnesses(
                self.rows.times(first.classifier.weights),
                near_pool,
                pool_votes,
                like_pool,
                np.broadcast_to(np.log(shares), soft.shape),
            ),
            Witnesses(
                first.held_logits,
                near_clean[held],
                clean_votes[held],
                like_clean[held],
                np.log(without_own),
            ),
        )

    def _neighbours(self, graph: Graph, soft: Floats, clean: Examples) -> tuple[Floats, Floats]:
        """What votes, class names and clean labels say once they have spread over the graph."""
        # A class with many votes needs no more of them; one with few needs all it has.
        seeds = soft / np.sqrt(soft.sum(axis=0) + 5)
        if self.names is not None:
            seeds = seeds + graph.links(self.names).T.toarray()
        unaided, links = graph.spread(seeds), graph.links(clean.inputs)
        folds = selection.stratified_folds(clean.targets.argmax(axis=1), FOLDS)
        by_fold = [
            graph.spread(links.T @ (clean.targets * (folds == fold)[:, None]))
            for fold in range(FOLDS)
        ]
        of_clean = np.zeros_like(clean.targets)
        for fold in range(FOLDS):
            reached = unaided + sum(by_fold[:fold] + by_fold[fold + 1 :])
            of_clean[folds == fold] = _log_shares(links[folds == fold] @ reached, reached)
        reached = unaided + sum(by_fold)
        return _log_shares(graph.edges @ reached, reached), of_clean

    def _likeness_to_names(self, clean: Features) -> tuple[Floats, Floats]:
        """Each row's similarity to each class's name, standardised on the pool."""
        identity = np.eye(self.learner.n_classes, dtype=np.float32)
        if self.names is None:
            return np.zeros((len(self.rows), len(identity))), np.zeros((len(clean), len(identity)))
        directions = self.names.transposed_times(identity)
        of_pool = self.rows.times(directions)
        # The floor keeps a name that shares a few letters with a few texts from seeming decisive.
        centre, spread = of_pool.mean(axis=0), max(float(of_pool.std()), 0.03)
        return (of_pool - centre) / spread, (clean.times(directions) - centre) / spread

    def _teach(
        self, first: LinearClassifier, verdict: Floats, clean: Examples, log_shares: Floats
    ) -> LinearClassifier:
        """Train `first` further, on the verdict and the clean labels."""
        inputs = self.rows.followed_by(clean.inputs)
        targets = np.vstack([softmax(_SHARPENING * verdict), _CLEAN_WEIGHT * clean.targets])
        weighted = targets / np.sqrt(targets.sum(axis=0) + 1)
        weighted *= targets.sum() / weighted.sum()
        offsets = inputs.times(first.weights) + np.log(weighted.sum(axis=0) + 0.1)
        steps = self.learner.settings.max_steps or _STEPS
        coefficients = fit_softmax(inputs.kernel, weighted, _PENALTY, offsets, steps)
        weights = first.weights + inputs.transposed_times(coefficients)
        bias = (0.3 if self.learner.values_rare_classes else 0.5) * log_shares
        # The verdict is calibrated on the clean labels, and the model is made as sure as it is.
        sharpness = selection.sharpness(self.rows.times(weights) + bias, softmax(verdict))
        return LinearClassifier(weights, bias, sharpness)


def _vote_shares(votes: Votes, n_classes: int) -> Floats:
    tally = votes.tally(n_classes).toarray()
    return tally / np.maximum(tally.sum(axis=1, keepdims=True), 1)


def _log_shares(heard: Floats, reached: Floats) -> Floats:
    """Log-probabilities, after every class is given the same mass over the pool."""
    even = heard / (reached.sum(axis=0) + 1e-3) + 1e-12
    return np.log(even / even.sum(axis=1, keepdims=True) + 0.05 / heard.shape[1])


def _weigh(witnesses: Witnesses, targets: Floats) -> Floats:
    """The trust in each witness that best explains the clean labels, pulled towards the usual."""
    every = slice(None, None, 1 + len(targets) // _MOST_ROWS_TO_WEIGH)
    opinions = np.stack([opinion[every] for opinion in witnesses], axis=-1, dtype=np.float64)
    for_truth = np.tensordot(targets[every], opinions, axes=2)

    def loss(trust: Floats) -> tuple[float, Floats]:
        logits, unusual = opinions @ trust, trust - _USUAL_TRUST
        totals = logsumexp(logits, axis=1, keepdims=True)
        expected = np.tensordot(np.exp(logits - totals), opinions, axes=2)
        value = totals.sum() - for_truth @ trust + _PULL_TO_USUAL * unusual @ unusual
        return value, expected - for_truth + 2 * _PULL_TO_USUAL * unusual

    return minimize(loss, _USUAL_TRUST, jac=True, bounds=[(0, None)] * len(witnesses)).x
