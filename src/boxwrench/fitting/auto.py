"""The `auto` recipe: learning from rules, clean labels and unlabelled text together.

1. The labels weigh the embedding against the n-grams (`end_models.emphasis`).
2. A first classifier is fitted as in the paper: the weak model, then CFT. Without rules, the name
   of a class with few labels is one more example of it.
3. Five base models give log-odds for each pool row: that classifier; label propagation from votes,
   labels and names over the neighbour graph; the row's own votes; its likeness to each class's
   name and description; and how common each class is.
4. They also predict each random label with its fold hidden. A logistic regression on those
   predictions gives the five weights, pulled towards the usual ones.
5. The classifier trains further on the pool, with the sharpened stacked predictions as
   pseudo-labels.
6. The held-out rows set a temperature, and the share of labels that the text does not explain.
   Confidence stays below 1 by that share.

Development rows train, but set no weight and no temperature, as the rules flatter them. Chosen rows
are not counted towards the classes' sizes either: the model's guesses on the pool are. Of a large
pool, step 2 reads 5,000 to 40,000 rows, and the later steps a random 3,000 to 15,000. Without an
encoder, neighbours come from the n-grams' leading components.

The constants were chosen on rows set aside from the training splits of Banking77, MASSIVE,
ChemProt, TREC, YouTube and two sets of long texts, and on Claude9's training and validation splits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from scipy.optimize import minimize

from boxwrench.end_models import selection
from boxwrench.end_models.base import Examples
from boxwrench.end_models.blocks import fit_blocks, in_blocks
from boxwrench.end_models.calibration import calibrated
from boxwrench.end_models.emphasis import choose_emphasis
from boxwrench.end_models.features import Features
from boxwrench.end_models.linear import FOLDS, CleanFit, LinearClassifier, LinearLearner
from boxwrench.end_models.softmax import softmax
from boxwrench.fitting.base import Fitted, Recipe
from boxwrench.fitting.labels import Labels
from boxwrench.fitting.partial import chosen_if_partial
from boxwrench.fitting.sample import PoolSample
from boxwrench.fitting.workspace import Workspace
from boxwrench.io.threads import one_blas_thread
from boxwrench.rules.against import settled
from boxwrench.task import Origin
from boxwrench.votes import Floats, Ints, Mask, Votes


class BaseLogits(NamedTuple):
    """Each base model's log-odds for some rows, as rows × classes."""

    classifier: Floats
    neighbours: Floats
    rules: Floats
    names: Floats
    balance: Floats


_USUAL_WEIGHTS = np.array([0.9, 0.6, 1.0, 0.15, 0.6])  # in the order of `BaseLogits`
_STACKING_PENALTY = 4.0
_MOST_ROWS_TO_STACK = 3_000
_FEW_LABELS = 3  # of a class
_ROWS_TO_MEASURE = 1_000

_PSEUDO_LABEL_TEMPERATURE = 0.5
_CLEAN_WEIGHT = 3.0
_PENALTY = 0.3
_AGAINST = 5.0  # a vote for a class also teaches the other base models; one against has only this
_FEWEST_VISITS = 12  # to blocks of rows, so a small pool is passed over several times
_ROWS_TO_CALIBRATE = 2_000


class Auto(Recipe):
    """For classification with the linear end model. Without rules, it is `semi_supervised`."""

    def fit(self, workspace: Workspace, labels: Labels, seed: int) -> Fitted:
        with one_blas_thread:
            return self._fit(workspace, labels, seed)

    def _fit(self, workspace: Workspace, labels: Labels, seed: int) -> Fitted:
        learner = cast(LinearLearner, workspace.learner)
        names, sample = workspace.encoded.names, workspace.encoded.pool_sample
        label_model, pool, start = None, None, None
        warnings: tuple[str, ...] = ()
        if workspace.has_rules:
            voting = (
                workspace if len(labels) else self._with_votes_of_names(workspace, labels, seed)
            )
            label_model, pool, warnings = voting.weakly_label(labels, seed, workspace.reading.rows)
        taught = chosen_if_partial(workspace, labels, pool)
        clean = _examples(workspace, taught, pool)
        if pool is not None:
            weighed = _weighed(pool, workspace.reading.weights)
            weighed = replace(weighed, inputs=pool.inputs.emphasised(clean.inputs.emphasis))
            [start] = learner.fit_weak(weighed, [workspace.examples(taught.random)], seed)
        if len(labels):
            first = learner.fit_and_hold_out(clean if start else _with_names(clean, names), start)
        else:
            first = CleanFit(start or _from_names(learner, names), labels.rows, clean.targets)
        classifier = first.classifier
        if sample is not None:
            # Beside chosen labels, the random ones are too few to show if the votes mislead,
            # or what the classes' sizes are.
            votes_set_prior = Origin.CHOSEN not in labels.origins
            rows = workspace.arranged(taught).rows
            stage = _SelfTraining(learner, sample, clean, rows, votes_set_prior)
            classifier = stage.fit(first, pool, workspace.lone_classes(labels))
        return Fitted(
            self, workspace, labels, seed, classifier, label_model=label_model, warnings=warnings
        )

    def _with_votes_of_names(self, workspace: Workspace, labels: Labels, seed: int) -> Workspace:
        """With no label, a class that no rule votes for would pass for one that hardly occurs."""
        votes, on_pool = workspace.votes, workspace.pool_votes
        silent = np.setdiff1d(np.arange(workspace.n_classes), on_pool.labels)
        rows = workspace.reading.rows[~votes.covered[workspace.reading.rows]]
        if not silent.size or not rows.size or workspace.encoded.names is None:
            return workspace
        named = self.fit(workspace.without_rules(), labels, seed).predict_proba(rows).argmax(axis=1)
        cast_on = np.isin(named, silent)
        signed = Votes.from_entries(
            np.append(votes.as_cast.rows, rows[cast_on]),
            np.append(votes.as_cast.rules, np.full(cast_on.sum(), votes.n_rules)),
            np.append(votes.as_cast.labels, named[cast_on]),
            len(votes),
            (*votes.rule_names, "class names"),
        )
        return workspace.with_votes(settled(signed, workspace.n_classes))


def _examples(workspace: Workspace, labels: Labels, pool: Examples | None) -> Examples:
    """The clean examples, with the emphasis that the whole fit gives to the embedding."""
    clean = workspace.examples(labels)
    rows = np.append(workspace.encoded.pool[:_ROWS_TO_MEASURE], labels.rows)
    sizes = workspace.fields(rows)["text"].str.len_bytes().to_numpy()
    n_taught = len(labels) + (0 if pool is None else int(pool.targets.any(axis=1).sum()))
    emphasis = choose_emphasis(clean, float(sizes.mean()), n_taught)
    return replace(clean, inputs=clean.inputs.emphasised(emphasis))


def _weighed(pool: Examples, weights: Floats) -> Examples:
    """The soft labels times these weights, which are scaled to leave their sum as it is."""
    answered = pool.targets.any(axis=1)
    weights = weights / (weights[answered].mean() if answered.any() else 1)
    return replace(pool, targets=pool.targets * weights[:, None].astype(np.float32))


def _with_names(clean: Examples, names: Features | None) -> Examples:
    """The name of a class with few labels is one more example of it."""
    few = np.flatnonzero(clean.targets.sum(axis=0) < _FEW_LABELS)
    if names is None or not few.size:
        return clean
    assert clean.groups is not None and clean.origins is not None
    return Examples(
        clean.inputs.followed_by(names.take(few)),
        np.vstack([clean.targets, np.eye(len(names), dtype=np.float32)[few]]),
        groups=np.append(clean.groups, clean.groups.max() + 1 + few),
        origins=np.append(clean.origins, np.full(len(few), Origin.CHOSEN)),
    )


def _from_names(learner: LinearLearner, names: Features) -> LinearClassifier:
    """With no label and no rule, each class's name is its one example."""
    targets = np.eye(learner.n_classes, dtype=np.float32)
    examples = Examples(names, targets, origins=np.full(len(targets), Origin.CHOSEN))
    return learner.fit_and_hold_out(examples, None).classifier


@dataclass(frozen=True)
class _SelfTraining:
    """The stage after the first classifier. `rows` are the task's numbers for `clean`."""

    learner: LinearLearner
    sample: PoolSample
    clean: Examples
    rows: Ints
    votes_set_prior: bool

    def fit(self, first: CleanFit, pool: Examples | None, lone: Mask) -> LinearClassifier:
        of_sample, of_held = self._base_logits(first, pool)
        weights = stacking_weights(of_held, self.clean.targets[first.held_rows])
        stacked = np.tensordot(weights.astype(np.float32), np.array(of_sample, np.float32), axes=1)
        retrained = self._retrain(first.classifier, stacked, of_sample.balance[0])
        held_out = np.tensordot(weights, np.array(of_held), axes=1)
        return calibrated(retrained, held_out, self.clean.targets[first.held_rows], lone)

    def _base_logits(self, first: CleanFit, pool: Examples | None) -> tuple[BaseLogits, BaseLogits]:
        """For the sample, and for each held-out clean row had its label been unknown."""
        clean, n_classes, held = self.clean, self.learner.n_classes, first.held_rows
        soft = np.zeros((len(self.sample.inputs), n_classes), dtype=np.float32)
        sample_votes, clean_votes = soft, np.zeros_like(clean.targets)
        if pool is not None and pool.votes is not None and clean.votes is not None:
            soft = pool.targets[: len(soft)]
            sample_votes = _vote_shares(pool.votes.take(np.arange(len(soft))), n_classes)
            clean_votes = _vote_shares(clean.votes, n_classes)
        near_sample, near_clean = self._neighbours(soft)
        like_sample, like_clean = self._likeness_to_names()
        by_classifier = self.sample.inputs.by_column.times(first.classifier.weights)
        of_sample = by_classifier, near_sample, sample_votes, like_sample
        counts = clean.class_counts
        guessed = soft.sum(axis=0) if self.votes_set_prior else self._guessed_counts(of_sample)
        shares = selection.class_balance_given_votes(counts, guessed)
        expected = shares * (counts.sum() + n_classes)
        without_own = np.maximum(expected - 0.9 * clean.targets[held], 0.3 * expected)
        return (
            BaseLogits(*of_sample, np.broadcast_to(np.log(shares), soft.shape)),
            BaseLogits(
                first.held_logits,
                near_clean[held],
                clean_votes[held],
                like_clean[held],
                np.log(without_own),
            ),
        )

    def _guessed_counts(self, base: Sequence[Floats]) -> Floats:
        """How many of the sample each class wins, before any prior."""
        stacked = np.tensordot(_USUAL_WEIGHTS[: len(base)], base, axes=1)
        counts = np.bincount(stacked.argmax(axis=1), minlength=stacked.shape[1])
        # A class that has no label yet wins few rows, whatever its size.
        return np.maximum(counts, counts.mean() * ~self.clean.targets.any(axis=0))

    def _neighbours(self, soft: Floats) -> tuple[Floats, Floats]:
        """Label propagation from the votes, the class names and the clean labels."""
        sample, clean = self.sample, self.clean
        folds = clean.folds(FOLDS, strata=clean.targets.argmax(axis=1))
        unaided = sample.reached_by_votes(soft)
        links = sample.links(self.rows, clean.inputs)
        reached, masses, received = sample.reached_by_labels(links, clean.targets, folds)
        of_clean = _log_shares(links @ unaided + received, unaided.sum(axis=0) + masses)
        reached = unaided + reached
        return _log_shares(sample.graph.edges @ reached, reached.sum(axis=0)), of_clean

    def _likeness_to_names(self) -> tuple[Floats, Floats]:
        """Each row's similarity to each class's name, standardised on the sample."""
        if self.sample.names is None:
            shape = len(self.sample.inputs), self.learner.n_classes
            return np.zeros(shape), np.zeros(self.clean.targets.shape)
        directions, of_sample = self.sample.likeness_to_names
        of_clean = self.clean.inputs.times(directions)
        # The floor keeps a name that shares a few letters with a few texts from seeming decisive.
        centre, scale = of_sample.mean(axis=0), max(float(of_sample.std()), 0.03)
        return (of_sample - centre) / scale, (of_clean - centre) / scale

    def _retrain(
        self, first: LinearClassifier, stacked: Floats, log_shares: Floats
    ) -> LinearClassifier:
        """Train `first` further, on the pseudo-labels and the clean labels."""
        # The clean labels come last, where they have the most say.
        blocks = [block.emphasised(self.clean.inputs.emphasis) for block in self.sample.blocks]
        blocks += in_blocks(self.clean.inputs)
        pseudo_labels = softmax(stacked / _PSEUDO_LABEL_TEMPERATURE)
        targets = np.vstack([pseudo_labels, _CLEAN_WEIGHT * self.clean.targets])
        weighted = targets / np.sqrt(targets.sum(axis=0) + 1)
        weighted *= targets.sum() / weighted.sum()
        offsets = np.log(weighted.sum(axis=0) + 0.1)
        passes = max(1, _FEWEST_VISITS // len(blocks))
        passes = min(passes, self.learner.settings.max_steps or passes)
        weights = fit_blocks(blocks, weighted, _PENALTY, offsets, first.weights, passes)
        bias = (0.3 if self.learner.values_rare_classes else 0.5) * log_shares
        # Stacking is calibrated on the clean labels, and the model is made as sure as it is.
        some = np.arange(len(stacked))[:: 1 + len(stacked) // _ROWS_TO_CALIBRATE]
        logits = self.sample.inputs.take(some).times(weights) + bias
        inverse_temperature = selection.inverse_temperature(logits, softmax(stacked[some]))
        return LinearClassifier(weights, bias, inverse_temperature)


def _vote_shares(votes: Votes, n_classes: int) -> Floats:
    tally = votes.tally(n_classes).toarray()
    shares, opposed = tally / np.maximum(tally.sum(axis=1, keepdims=True), 1), votes.against()
    shares[opposed.rows, opposed.labels] -= _AGAINST * (tally[opposed.rows, opposed.labels] == 0)
    return shares


def _log_shares(received: Floats, masses: Floats) -> Floats:
    """Log-probabilities, after every class is given the same mass over the pool."""
    even = received / (masses + 1e-3) + 1e-12
    return np.log(even / even.sum(axis=1, keepdims=True) + 0.05 / received.shape[1])


def stacking_weights(base: BaseLogits, targets: Floats) -> Floats:
    """The base models' weights that best explain the clean labels, pulled towards the usual."""
    every = slice(None, None, 1 + len(targets) // _MOST_ROWS_TO_STACK)
    # Base models × classes × rows, the order in which these sums are fastest.
    inputs = np.array([logits[every].T for logits in base], dtype=np.float64)
    for_truth = np.tensordot(inputs, targets[every].T, axes=2)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, unusual = np.tensordot(weights, inputs, axes=1), weights - _USUAL_WEIGHTS
        peaks = logits.max(axis=0)
        odds = np.exp(logits - peaks)
        totals = odds.sum(axis=0)
        expected = np.tensordot(inputs, odds / totals, axes=2)
        value = (peaks + np.log(totals)).sum() - for_truth @ weights
        penalty = _STACKING_PENALTY * unusual @ unusual
        return value + penalty, expected - for_truth + 2 * _STACKING_PENALTY * unusual

    return minimize(loss, _USUAL_WEIGHTS, jac=True, bounds=[(0, None)] * len(base)).x
