"""Which of the rules' spans win where they overlap. A saved tagger depends on the outcome."""

import numpy as np

from boxwrench.kinds.tagging.tags import OUTSIDE, is_inside
from boxwrench.votes import Ints, Votes, ranges

# Chosen on the validation splits: one or two rules more are often the same word in more lists.
_DECISIVE_LEAD = 3


def majority_tags(votes: Votes) -> Ints:
    """The winning spans, each with the type that most of its rules gave it, or the earliest."""
    tally = for_winning_spans(votes).tally(int(votes.labels.max(initial=OUTSIDE)) + 1).tocoo()
    order = np.lexsort((tally.col, -tally.data, tally.row))
    tokens, best = np.unique(tally.row[order], return_index=True)
    tags = np.full(len(votes), OUTSIDE)
    tags[tokens] = tally.col[order[best]]
    return tags


def for_winning_spans(votes: Votes) -> Votes:
    """The votes for spans that do not overlap.

    Of those that do, the longest wins, then the one that most rules marked, then the first. But
    none wins that has `_DECISIVE_LEAD` fewer rules than a span that it overlaps.
    """
    by_rule = np.argsort(votes.rules, kind="stable")
    firsts = np.flatnonzero(~is_inside(votes.labels[by_rule]))
    lengths = np.diff(firsts, append=len(by_rule))
    keys = votes.rows[by_rule[firsts]].astype(np.int64) << 32 | lengths
    keys, span_of_mark, support = np.unique(keys, return_inverse=True, return_counts=True)
    starts, sizes = np.divmod(keys, 2**32)
    tokens, owners = ranges(starts, starts + sizes), np.repeat(np.arange(len(keys)), sizes)
    most = np.zeros(len(votes), dtype=np.int64)
    np.maximum.at(most, tokens, support[owners])
    beaten = np.bincount(owners, most[tokens] - support[owners] >= _DECISIVE_LEAD) > 0
    won = np.bincount(owners, np.bincount(tokens)[tokens] > 1) == 0
    order = np.lexsort((starts, -support, -sizes))
    order = order[~(won | beaten)[order]]
    taken = bytearray(len(votes))
    for span, start, size in np.column_stack([order, starts[order], sizes[order]]).tolist():
        if not any(taken[start : start + size]):
            taken[start : start + size], won[span] = b"\x01" * size, True
    kept = np.sort(by_rule[np.repeat(won[span_of_mark], lengths)])
    return Votes(
        votes.rows[kept], votes.rules[kept], votes.labels[kept], len(votes), votes.rule_names
    )
