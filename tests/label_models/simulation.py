"""Votes with known causes."""

import numpy as np


def parse(*rows):
    """Votes from strings such as "01.", with a dot for abstain."""
    return np.array([[-1 if vote == "." else int(vote) for vote in row] for row in rows])


def voter_votes(n_rows, n_classes, accuracies, coverage, gold=None, prior=None):
    """Independent voters that abstain at random and err evenly; and the gold labels."""
    rng = np.random.default_rng(0 if gold is None else 1)
    gold = rng.choice(n_classes, n_rows, p=prior) if gold is None else gold
    shape = (n_rows, np.shape(accuracies)[-1])
    errors = (rng.random(shape) >= accuracies) * rng.integers(1, n_classes, shape)
    return np.where(rng.random(shape) < coverage, (gold[:, None] + errors) % n_classes, -1), gold


def keyword_votes(n_rows, n_classes, precisions, coverage):
    """Rules with one class each, in rotation, independent given the class; and the gold labels."""
    rng = np.random.default_rng(0)
    gold, precisions = rng.integers(n_classes, size=n_rows), np.asarray(precisions)
    labels = np.arange(len(precisions)) % n_classes
    shares = np.where(gold[:, None] == labels, precisions, (1 - precisions) / (n_classes - 1))
    return np.where(rng.random(shares.shape) < coverage * n_classes * shares, labels, -1), gold
