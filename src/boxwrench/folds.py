"""Orders and folds that follow the rows' content, so that their place in a table has no say."""

import numpy as np
import polars as pl

from boxwrench.hashing import scramble, sum_hashes
from boxwrench.task import Rows, Split
from boxwrench.votes import Ints


def text_groups(rows: Rows) -> Ints:
    """A hash of each row's text. Rows that share one must be held out together."""
    return Rows(rows.frame.select("text")).hashes()


def content_ranks(split: Split, groups: Ints) -> Ints:
    """Each row's place in a shuffle by content. Rows that no model can tell apart share one.

    Labels have no say. Votes only break ties, as rules may read columns that models do not.
    """
    rows, votes = split.rows, split.votes
    keys = {"group": pl.Series(groups), "text": rows.frame["text"]}
    if rows.form == "relation":
        for span in ("span1", "span2"):
            keys |= {f"{span} {end}": rows.frame[span].list.get(end) for end in (0, 1)}
    keys["votes"] = pl.Series(
        sum_hashes(rows.owners(votes.rows), scramble(votes.labels), len(rows))
    )
    ranks = pl.DataFrame(keys).select(pl.struct(pl.all()).rank("dense")).to_series()
    return ranks.to_numpy().astype(np.int64)


def assign_folds(groups: Ints, n_folds: int, strata: Ints | None = None, seed: int = 0) -> Ints:
    """Each row's fold. A group stays whole, and each stratum's groups are dealt out evenly."""
    distinct, group = np.unique(groups, return_inverse=True)
    stratum = np.zeros(len(distinct), dtype=np.int64)
    if strata is not None:
        np.maximum.at(stratum, group, strata)
    shuffle = scramble(scramble(distinct) + np.uint64(seed))
    folds = np.empty(len(distinct), dtype=np.int64)
    folds[np.lexsort((shuffle, stratum))] = np.arange(len(distinct)) % n_folds
    return folds[group]


def ranks_within(groups: Ints) -> Ints:
    """For each item, how many earlier ones are in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
