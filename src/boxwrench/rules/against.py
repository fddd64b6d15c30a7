"""Counting the votes against a class, so that label models see only votes for one."""

from dataclasses import replace

import numpy as np

from boxwrench.votes import Ints, Votes


def settled(signed: Votes, n_classes: int, exclusive: bool = True) -> Votes:
    """The votes for a class that are left, once each vote against it has cancelled one.

    Where classes are `exclusive` and all but one are voted against, those votes are for that one
    instead. So with two classes, a vote against either is a vote for the other.
    """
    is_against = signed.labels < 0
    if not is_against.any():
        return signed
    rows, rules = signed.rows.astype(np.int64), signed.rules
    labels = np.maximum(signed.labels, ~signed.labels).astype(np.int64)
    cells = rows * n_classes + labels
    if exclusive:
        last = _last_class_left(np.unique(cells[is_against]), len(signed), n_classes)[rows]
        turned = is_against & (last >= 0)
        labels[turned], is_against = last[turned], is_against & ~turned
        cells = rows * n_classes + labels
    # Which of a class's votes are cancelled follows the rules' names, not their order.
    by_name = np.argsort(np.argsort(signed.rule_names))
    in_favour = np.flatnonzero(~is_against)
    in_favour = in_favour[np.lexsort((by_name[rules[in_favour]], cells[in_favour]))]
    own, opposed = cells[in_favour], np.sort(cells[is_against])
    n_against = np.searchsorted(opposed, own, "right") - np.searchsorted(opposed, own)
    survives = np.arange(len(own)) - np.searchsorted(own, own) >= n_against
    if signed.has_default:  # it speaks only where no vote survived, and must not undo that
        on_default = np.isin(own, own[rules[in_favour] == signed.n_rules - 1])
        survives &= ~on_default | (n_against == 0)
    left = distinct(replace(signed, labels=labels), in_favour[survives])
    return replace(left, signed=signed)


def distinct(votes: Votes, entries: Ints | slice) -> Votes:
    """These entries in order, and each once."""
    every = Votes.from_entries(
        votes.rows[entries],
        votes.rules[entries],
        votes.labels[entries],
        len(votes),
        votes.rule_names,
    )
    is_new = np.diff([every.rows, every.rules, every.labels], prepend=-1).any(axis=0)
    return replace(every.where(np.asarray(is_new)), has_default=votes.has_default)


def _last_class_left(opposed_cells: Ints, n_rows: int, n_classes: int) -> Ints:
    """For each row, the only class that no rule votes against, or −1."""
    rows, labels = np.divmod(opposed_cells, n_classes)
    missing = n_classes * (n_classes - 1) // 2 - np.bincount(rows, labels, n_rows).astype(np.int64)
    return np.where(np.bincount(rows, minlength=n_rows) == n_classes - 1, missing, -1)
