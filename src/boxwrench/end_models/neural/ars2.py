"""ARS2's second stage: training on rows ranked by class and by rule (Song et al. 2022).

Training adds the log class frequencies to the logits. After a warm-up of at most 2,000 steps, the
covered rows are ranked by their margin, averaged over two passes 5 steps apart. Every 10 steps, the
best rows of each class and of each rule join the training set, at least one of each.
"""

from typing import Any

import numpy as np
import torch

from boxwrench.end_models.base import Examples
from boxwrench.end_models.neural.batches import Batches
from boxwrench.end_models.neural.network import Output
from boxwrench.end_models.neural.objectives import Predict, soft_cross_entropy
from boxwrench.end_models.neural.tokens import TokenInputs
from boxwrench.end_models.schedule import Schedule
from boxwrench.folds import ranks_within
from boxwrench.task import UNKNOWN
from boxwrench.votes import Floats, Ints, Votes

MOST_WARMUP_STEPS = 2_000
SELECT_EVERY = 10
STEPS_BETWEEN_PASSES = 5


def log_frequencies(hard: Floats) -> Floats:
    """The shift of the logits in training. A class with no row counts as having one."""
    counts = np.maximum(hard.sum(axis=0), 1)
    return np.log(counts / counts.sum())


def margins(probabilities: Floats, labels: Ints) -> Floats:
    """How far each label's probability is above that of the best other class."""
    own = np.arange(probabilities.shape[1]) == labels[:, None]
    return (probabilities * own).sum(axis=1) - np.where(own, 0, probabilities).max(axis=1)


def _ranks_by_score(groups: Ints, scores: Floats) -> Ints:
    """Each member's place in its group, from 0 for the highest score."""
    order = np.argsort(-scores, kind="stable")
    return ranks_within(groups[order])[np.argsort(order)]


def select_by_class(labels: Ints, scores: Floats, quota: int, threshold: float) -> Ints:
    """The labels of each class's best rows, and `UNKNOWN` elsewhere."""
    chosen = (_ranks_by_score(labels, scores) < quota) & (scores >= threshold)
    return np.where(chosen, labels, UNKNOWN)


def select_by_rule(votes: Votes, scores: Floats, quotas: Ints) -> Ints:
    """Each rule's best rows for class k, labelled k, but none that two classes claim."""
    groups = votes.rules.astype(np.int64) * len(quotas) + votes.labels
    chosen = _ranks_by_score(groups, scores[votes.rows]) < quotas[votes.labels]
    rows, labels = np.unique(np.stack([votes.rows[chosen], votes.labels[chosen]]), axis=1)
    selected = np.full(len(votes), UNKNOWN)
    selected[rows] = labels
    selected[np.bincount(rows, minlength=len(votes)) > 1] = UNKNOWN
    return selected


def select(
    labels: Ints, votes: Votes, scores: Floats, size: float, n_classes: int, threshold: float
) -> Ints:
    """One round's labels. Quotas are at least 1, or many classes and rules would select nothing."""
    by_class = select_by_class(labels, scores, max(1, int(size / n_classes)), threshold)
    prior = np.bincount(labels, minlength=n_classes) / len(labels)
    quotas = np.maximum(1, prior * size / max(1, votes.n_rules)).astype(np.int64)
    by_rule = select_by_rule(votes, scores, quotas)
    return np.where(by_rule != UNKNOWN, by_rule, by_class)


class RankedSelection:
    """`pool` has hard labels. Until the first ranking is done, all its labelled rows train."""

    def __init__(self, pool: Examples, votes: Votes, schedule: Schedule, seed: int) -> None:
        self.inputs: TokenInputs = pool.inputs
        self._schedule, self._seed = schedule, seed
        self._shift = log_frequencies(pool.targets)
        self._weak = np.where(pool.targets.any(axis=1), pool.targets.argmax(axis=1), UNKNOWN)
        self._covered = np.flatnonzero(self._weak != UNKNOWN)
        self._votes = votes.take(self._covered)
        self.state: dict[str, Any] = {"selected": np.full_like(self._weak, UNKNOWN)}

    def choose(self, step: int, predict: Predict) -> Ints:
        since_ranking = step % self._schedule.rank_every
        if since_ranking == 0:
            self.state["first pass"] = self._margins(predict)
        elif since_ranking == STEPS_BETWEEN_PASSES:
            self.state["scores"] = (self.state["first pass"] + self._margins(predict)) / 2
        round_, in_round = divmod(step + SELECT_EVERY - STEPS_BETWEEN_PASSES, SELECT_EVERY)
        if in_round == 0:
            self._select(step)
        windows = self.inputs.windows_with(self._labels() != UNKNOWN)
        size = self._schedule.batch_size
        return Batches(windows, self.inputs.lengths, size, [self._seed, 1, round_])[in_round]

    def loss(self, output: Output, targets: Ints) -> torch.Tensor:
        hard = self._labels()[targets, None] == np.arange(len(self._shift))
        return soft_cross_entropy(output.logits, hard.astype(np.float32), self._shift)

    def _labels(self) -> Ints:
        selected = self.state["selected"]
        return selected if (selected != UNKNOWN).any() else self._weak

    def _margins(self, predict: Predict) -> Floats:
        windows = self.inputs.windows_with(self._weak != UNKNOWN)
        labels = self._weak[self.inputs.targets_of(windows)]
        return margins(predict(self.inputs.take_windows(windows)), labels)[labels != UNKNOWN]

    def _select(self, step: int) -> None:
        schedule = self._schedule
        growth = 1 + (schedule.max_ratio - 1) * step / schedule.refine_steps
        labels = select(
            self._weak[self._covered],
            self._votes,
            self.state["scores"],
            SELECT_EVERY * growth * schedule.batch_size,
            len(self._shift),
            schedule.margin_threshold,
        )
        chosen = labels != UNKNOWN
        self.state["selected"][self._covered[chosen]] = labels[chosen]
