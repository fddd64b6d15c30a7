"""Choosing the keywords and conjunctions that best repeat the rows' pseudo-labels.

The candidates are frequent words and phrases, and conjunctions of two. One stays if it is precise,
and fits its class better than chance would. Rules are then taken one at a time, by the right votes
that they add on rows not yet covered. Rare classes and plain rules are favoured.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from boxwrench.kinds import supports
from boxwrench.rules.patterns import Pattern
from boxwrench.suggestion.cues import Cue, as_pattern, find_cues
from boxwrench.suggestion.evidence import LEAST_DEFAULT_SHARE, estimated_precision, evidence_weights
from boxwrench.task import Split, Task
from boxwrench.votes import Floats, Ints, Mask

_CUES_PAIRED = 60
_LEAST_LIFT = 2.5
_BOUND_SLACK = 2  # Chernoff's bound overstates a chance by about this much, or more
# Of two rules that do about as much, the plainer carries over better, and is easier to check.
_PHRASE_DISCOUNT, _PAIR_DISCOUNT = 0.85, 0.7


class _Candidate(NamedTuple):
    label: int
    cues: tuple[int, ...]
    rows: Ints


def search_rules(
    split: Split,
    task: Task,
    probabilities: Floats,
    min_precision: float,
    max_rules: int,
) -> list[Pattern]:
    """Rules for the rows that the split's votes leave uncovered, the most useful first."""
    fewest_rows = int(np.clip(len(split) // 2_500, 2, 5))
    cues, holds = find_cues(split.rows, fewest_rows)
    weights = evidence_weights(split.labels)
    candidates = []
    for label, of_class in enumerate(probabilities.T):
        if of_class.mean() >= LEAST_DEFAULT_SHARE:
            continue  # even "the" is precise for such a class, and the default covers it
        found = _candidates(label, cues, holds, of_class, weights, min_precision)
        frequent = [candidate for candidate in found if len(candidate.rows) >= fewest_rows]
        candidates += _beating_chance(frequent, of_class, len(cues))
    worth = (probabilities - min_precision) * weights[:, None]
    # Without this, a common class's hundredth rule would come before a rare class's first.
    urgency = (probabilities.sum(axis=0) + 1) ** -0.5
    scales = [urgency[c.label] * _plainness([cues[i] for i in c.cues]) for c in candidates]
    votes = split.votes.without_default()
    uncovered = ~votes.covered[:, None]
    if not supports(task.kind, "exclusive classes"):  # a vote for one class leaves the others open
        uncovered = votes.tally(len(task.classes)).toarray() == 0
    least_gain = fewest_rows * (1 - min_precision) * 0.75
    chosen = _greedy(candidates, scales, worth, uncovered, least_gain)
    return _merged(chosen, cues, holds, task.classes, max_rules)


def _candidates(
    label: int,
    cues: Sequence[Cue],
    holds: sparse.csc_array,
    of_class: Floats,
    weights: Floats,
    min_precision: float,
) -> Iterator[_Candidate]:
    """The cues that are precise alone, and the precise pairs of those that lean to the class."""

    def rows_of(cue: int) -> Ints:
        return holds.indices[holds.indptr[cue] : holds.indptr[cue + 1]]

    right = (of_class * weights) @ holds
    precision = estimated_precision(right, weights @ holds)
    share = np.average(of_class, weights=weights)
    # Where one class has most rows, any word is "precise" for it, and still says nothing.
    telling = precision >= min(_LEAST_LIFT * share, share + (1 - share) / 4)
    for cue in np.flatnonzero(telling & (precision >= min_precision)).tolist():
        yield _Candidate(label, (cue,), rows_of(cue))
    leaning = np.flatnonzero(telling & (precision < (1 + min_precision) / 2))
    paired = leaning[np.argsort(-right[leaning], kind="stable")[:_CUES_PAIRED]]
    some = holds[:, paired]
    sums = [(some.T @ (some * w[:, None])).toarray() for w in (of_class * weights, weights)]
    for a, b in paired[np.argwhere(np.triu(estimated_precision(*sums) >= min_precision, k=1))]:
        if not _overlap(cues[a].text, cues[b].text):
            both = np.intersect1d(rows_of(a), rows_of(b), assume_unique=True)
            yield _Candidate(label, (int(a), int(b)), both)


def _beating_chance(found: list[_Candidate], of_class: Floats, n_cues: int) -> list[_Candidate]:
    """Of thousands of cues, some fit a class by luck. Keep as many as outnumber those.

    This is the step-up rule of Benjamini and Hochberg, on Chernoff's bound for each one's chance.
    """
    share = of_class.mean()
    precision = np.array([of_class[candidate.rows].mean() for candidate in found])
    divergence = rel_entr(precision, share) + rel_entr(1 - precision, 1 - share)
    tries = [n_cues * _CUES_PAIRED ** (len(candidate.cues) - 1) for candidate in found]
    by_luck = tries * np.exp(-divergence * [len(candidate.rows) for candidate in found])
    order = np.argsort(by_luck, kind="stable")
    ranks = np.flatnonzero(by_luck[order] <= _BOUND_SLACK * np.arange(1, len(found) + 1)) + 1
    return [found[index] for index in np.sort(order[: ranks.max(initial=0)])]


def _overlap(first: str, second: str) -> bool:
    return any(word in b for a, b in ((first, second), (second, first)) for word in a.split())


def _plainness(cues: Sequence[Cue]) -> float:
    phrases = sum(" " in cue.text for cue in cues)
    return _PHRASE_DISCOUNT**phrases * _PAIR_DISCOUNT ** (len(cues) - 1)


def _greedy(
    candidates: Sequence[_Candidate],
    scales: Sequence[float],
    worth: Floats,
    uncovered: Mask,
    least_gain: float,
) -> Iterator[_Candidate]:
    """Take, again and again, the candidate whose newly covered rows are worth most.

    `uncovered` has a column for each class, or one for all. A gain is brought up to date only
    when it reaches the top, as gains seldom rise.
    """
    uncovered = uncovered.copy()
    queue = [(-np.inf, index) for index in range(len(candidates))]
    while queue:
        _, index = heapq.heappop(queue)
        label, _, rows = candidates[index]
        left = uncovered[:, label % uncovered.shape[1]]
        gain = worth[rows[left[rows]], label].sum()
        if gain < least_gain:
            continue
        if queue and -gain * scales[index] > queue[0][0]:
            heapq.heappush(queue, (-gain * scales[index], index))
            continue
        left[rows] = False
        yield candidates[index]


def _merged(
    chosen: Iterator[_Candidate],
    cues: Sequence[Cue],
    holds: sparse.csc_array,
    classes: Sequence[str],
    max_rules: int,
) -> list[Pattern]:
    """One rule for each keyword, and one for a class's pairs that share their commoner cue."""
    frequency = np.diff(holds.indptr)
    partners: dict[tuple[int, Cue, tuple[object, ...]], list[Cue]] = defaultdict(list)
    for label, indices, _ in chosen:
        anchor, *rest = (cues[i] for i in sorted(indices, key=lambda i: -frequency[i]))
        key = (label, anchor, tuple((cue.column, cue.whole) for cue in rest))
        if key not in partners and len(partners) == max_rules:
            break
        partners[key] += rest
    return [
        as_pattern(classes[label], [[anchor], others] if others else [[anchor]])
        for (label, anchor, _), others in partners.items()
    ]
