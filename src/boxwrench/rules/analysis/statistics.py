"""Counts over sparse votes, which may be signed.

A vote for a group of classes is right if it holds the label, and one against it if it does not.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from boxwrench.metrics import TIE_TOLERANCE, ratio
from boxwrench.rules.against import settled
from boxwrench.task import has_label
from boxwrench.votes import Floats, Ints, Mask, Votes

_SAME_VOTES = 0.95
_MAX_CELLS = 20_000_000


class Firings(NamedTuple):
    """One item for each rule that fires on a row. Entry i of the votes is part of `of_entry[i]`."""

    rows: Ints
    rules: Ints
    of_entry: Ints

    @classmethod
    def of(cls, votes: Votes) -> "Firings":
        first = np.diff(votes.rows.astype(np.int64) * votes.n_rules + votes.rules, prepend=-1) != 0
        return cls(votes.rows[first], votes.rules[first], np.cumsum(first) - 1)

    def any_entry(self, entries: Mask) -> Mask:
        return np.bincount(self.of_entry[entries], minlength=len(self.rows)) > 0


def _row_class_pairs(votes: Votes, n_classes: int) -> Ints:
    """A number for each entry, shared by those that give one row one class."""
    pairs = votes.rows.astype(np.int64) * 2 * n_classes + votes.labels
    return np.unique(pairs, return_inverse=True)[1]


def _unsigned(votes: Votes) -> Ints:
    return np.maximum(votes.labels, ~votes.labels)


def count_overlaps(votes: Votes, n_classes: int) -> tuple[Ints, Ints, Ints]:
    """For each rule, the rows where it fires, where another does too, and where they disagree."""
    firings = Firings.of(votes)
    voters = np.bincount(firings.rows, minlength=votes.n_rows)
    pair = _row_class_pairs(votes, n_classes)
    is_for = votes.labels >= 0
    in_favour = np.bincount(firings.rows[firings.any_entry(is_for)], minlength=votes.n_rows)
    agreed = firings.any_entry(~is_for | (np.bincount(pair)[pair] == in_favour[votes.rows]))
    if not is_for.all():
        cells = votes.rows.astype(np.int64) * n_classes + _unsigned(votes)
        agreed &= ~firings.any_entry(np.isin(cells, np.intersect1d(cells[is_for], cells[~is_for])))
    fires, overlaps, conflicts = (
        np.bincount(firings.rules[chosen], minlength=votes.n_rules)
        for chosen in (slice(None), voters[firings.rows] > 1, ~agreed)
    )
    return fires, overlaps, conflicts


def judge(votes: Votes, labels: Ints) -> tuple[Firings, Mask]:
    """Each firing, and whether it is right."""
    firings = Firings.of(votes)
    # One line for each of a row's classes, of which there may be several.
    matches = np.atleast_2d(_unsigned(votes) == labels[votes.rows].T)
    names_it = firings.any_entry(matches.sum(axis=0) > 0)
    return firings, names_it != firings.any_entry(votes.labels < 0)


def count_right(votes: Votes, labels: Ints) -> tuple[list[int], list[int]]:
    """For each rule, the labelled rows on which it is right, and those on which it is wrong."""
    firings, right = judge(votes, labels)
    wrong = ~right & has_label(labels)[firings.rows]
    return (
        np.bincount(firings.rules[right], minlength=votes.n_rules).tolist(),
        np.bincount(firings.rules[wrong], minlength=votes.n_rules).tolist(),
    )


def winners(tally: sparse.csr_array) -> sparse.csr_array:
    """Rows × classes: 1 for a row's top class, shared equally in a tie. No vote leaves zeros."""
    rows = np.repeat(np.arange(tally.shape[0]), np.diff(tally.indptr))
    most = np.zeros(tally.shape[0])
    np.maximum.at(most, rows, tally.data)
    top = (tally.data >= most[rows] - TIE_TOLERANCE) & (tally.data > TIE_TOLERANCE)
    shares = 1 / np.bincount(rows[top])[rows[top]]
    return sparse.csr_array((shares, (rows[top], tally.indices[top])), shape=tally.shape)


def credit(chosen: sparse.csr_array, labels: Ints, uncovered: Floats) -> Floats:
    """Each row's chance of being right. `uncovered` gives that by label where nothing is chosen."""
    rows = np.repeat(np.arange(len(labels)), np.diff(chosen.indptr))
    right = np.bincount(rows, chosen.data * (chosen.indices == labels[rows]), len(labels))
    return np.where(np.diff(chosen.indptr) > 0, right, uncovered[labels])


def gains(votes: Votes, labels: Ints, uncovered: Floats) -> Floats:
    """For each rule, the expected number of rows that majority vote would lose without it."""
    firings, n_classes = Firings.of(votes.as_cast), len(uncovered)
    tally = votes.tally(n_classes)
    change = credit(winners(tally), labels, uncovered)[firings.rows]
    if votes.signed is None:
        shape, widths = (len(change), n_classes), np.diff(tally.indptr)
        own = sparse.csr_array((votes.shares, (firings.of_entry, votes.labels)), shape=shape)
    else:
        widths = np.bincount(votes.signed.rows)
    batch = _MAX_CELLS // 10 // widths.max(initial=1) + 1
    for start in range(0, len(change), batch):
        part = slice(start, start + batch)
        rows = firings.rows[part]
        if votes.signed is None:
            without = tally[rows] - own[part]
        else:  # the other rules' votes must be settled anew
            copies = votes.signed.take(rows)
            others = copies.where(copies.rules != firings.rules[part][copies.rows])
            without = settled(others, n_classes).tally(n_classes)
        change[part] -= credit(winners(without), labels[rows], uncovered)
    return np.bincount(firings.rules, change, votes.n_rules).astype(np.float64)


def duplicates(votes: Votes, n_classes: int) -> dict[int, list[int]]:
    """Each rule that has later ones which cast the same votes, or nearly, with those."""
    pair = _row_class_pairs(votes, n_classes)
    # Comparing costs the square of the votes that agree on a row, so thin out extreme cases.
    kept = pair % (int((np.bincount(pair) ** 2).sum()) // _MAX_CELLS + 1) == 0
    cast = sparse.csr_array(
        (np.ones(kept.sum()), (pair[kept], votes.rules[kept])), shape=(len(pair), votes.n_rules)
    )
    shared = (cast.T @ cast).tocoo()
    sizes = shared.diagonal()
    likeness = ratio(shared.data, sizes[shared.row] + sizes[shared.col] - shared.data)
    alike = likeness >= _SAME_VOTES
    original = np.arange(votes.n_rules)
    np.minimum.at(original, shared.col[alike], shared.row[alike])
    copies: dict[int, list[int]] = {}
    for copy in np.flatnonzero(original != np.arange(votes.n_rules)):
        copies.setdefault(int(original[copy]), []).append(int(copy))
    return copies
