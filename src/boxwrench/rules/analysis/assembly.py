"""From a task's votes to its analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.metrics import share_of, wilson_interval
from boxwrench.rules.analysis import statistics
from boxwrench.rules.analysis.advice import advise, on_slips
from boxwrench.rules.analysis.records import (
    Analysis,
    ClassStatistics,
    DefaultClass,
    RuleStatistics,
)
from boxwrench.rules.analysis.rows import (
    NO_PATTERNS,
    choose_rows,
    examples_of,
    find_rule,
    rule_detail,
)
from boxwrench.rules.patterns import Pattern
from boxwrench.task import Split, Task
from boxwrench.votes import Floats, Ints, Mask, Votes


def analyze_task(task: Task, split: str | None = None, **options: Any) -> Analysis:
    """Analyse one split or, unasked, the pool together with the labels that may be read."""
    name, scored, pool = choose_rows(task, split)
    return analyze_votes(scored, task.classes, pool=pool, name=name, **options)


def analyze_votes(
    split: Split,
    classes: Sequence[str],
    *,
    pool: Split | None = None,
    name: str = "valid",
    rule: str | int | None = None,
    examples: int = 10,
    patterns: Mapping[str, Pattern] = NO_PATTERNS,
) -> Analysis:
    """Score the votes on `split`, which is called `name`.

    What needs no labels is measured on `pool`, by default the same rows. `rule`, a name or a
    number from 1, asks for that rule's wrong rows. The matches of `patterns`, which are the rules
    by name, are marked in the examples.
    """
    pool = split if pool is None else pool
    if not len(split):
        raise BoxwrenchError("There are no rows to analyse.")
    known = split.labelled_rows
    labelled = split if len(known) == len(split) else split.take(known)
    default = default_labels(split.votes, pool.votes)
    uncovered = np.zeros(len(classes))
    uncovered[default or slice(None)] = 1 / max(len(default or classes), 1)
    in_pool, judged = pool.votes.without_default(), labelled.votes.without_default()
    missed = labelled.labels[~judged.covered]
    analysis = Analysis(
        split=name,
        **_coverage(split.votes.without_default(), len(classes)),
        **_precision(judged, labelled.labels, uncovered),
        default=DefaultClass(
            classes=[classes[label] for label in default],
            accuracy=share_of(uncovered[missed].sum(), len(missed)),
        )
        if split.votes.has_default
        else None,
        pool_rows=len(pool),
        pool_coverage=float(in_pool.covered.mean()),
        rules=_by_rule(in_pool, judged, labelled.labels, classes, uncovered),
        classes=_by_class(in_pool, judged, labelled.labels, classes),
        advice=[],
        uncovered=[],
    )
    copies = statistics.duplicates(in_pool.as_cast, len(classes))
    advice = advise(analysis, copies, [classes[label] for label in default])
    analysis.advice = [*on_slips(analysis.rules, patterns), *advice]
    # Development rows are there to be read, and their labels say which rule is missing.
    if name == "development" and pool is not split:
        analysis.uncovered = examples_of(
            labelled, np.flatnonzero(~judged.covered), classes, examples
        )
    room = examples - len(analysis.uncovered)
    analysis.uncovered += examples_of(pool, np.flatnonzero(~in_pool.covered), classes, room)
    if name == "development":
        chosen = statistics.winners(judged.tally(len(classes)))
        amiss = judged.covered & (statistics.credit(chosen, labelled.labels, uncovered) < 1)
        analysis.errors = examples_of(labelled, np.flatnonzero(amiss), classes, examples, patterns)
    if name != "development" or pool is not split:
        tied = np.flatnonzero(_tied(in_pool, len(classes)))
        analysis.errors += examples_of(
            pool, tied, classes, examples - len(analysis.errors), patterns
        )
    if rule is not None:
        index = find_rule(rule, judged.rule_names)
        firings, right = statistics.judge(judged.as_cast, labelled.labels)
        wrong = firings.rows[(firings.rules == index) & ~right]
        analysis.detail = rule_detail(
            analysis.rules[index], pool, labelled, wrong, classes, examples, patterns
        )
    return analysis


def default_labels(*all_votes: Votes) -> list[int]:
    cast = [votes.labels[votes.rules == votes.n_rules - 1] for votes in all_votes]
    return np.unique(np.concatenate(cast)).tolist() if all_votes[0].has_default else []


def _tied(votes: Votes, n_classes: int) -> Mask:
    return np.diff(statistics.winners(votes.tally(n_classes)).indptr) > 1


def _coverage(votes: Votes, n_classes: int) -> dict[str, Any]:
    tied = _tied(votes, n_classes)
    return {"rows": len(votes), "coverage": float(votes.covered.mean()), "tied": float(tied.mean())}


def _precision(votes: Votes, labels: Ints, uncovered: Floats) -> dict[str, Any]:
    chosen = statistics.winners(votes.tally(len(uncovered)))
    credit = statistics.credit(chosen, labels, uncovered)
    decided = credit[np.diff(chosen.indptr) == 1]
    return {
        "labelled": len(labels),
        "precision": share_of(decided.sum(), len(decided)),
        "precision_interval": wilson_interval(round(decided.sum()), len(decided)),
        "precision_with_ties": share_of(credit[votes.covered].sum(), votes.covered.sum()),
        "accuracy": share_of(credit.sum(), len(labels)),
    }


def _rule_class_pairs(n_classes: int, *all_votes: Votes) -> tuple[Ints, Ints]:
    """Each rule with each class that it is seen to vote for."""
    pairs = [votes.rules.astype(np.int64) * n_classes + votes.labels for votes in all_votes]
    return np.divmod(np.unique(np.concatenate(pairs)), max(n_classes, 1))


def classes_voted(classes: Sequence[str], *all_votes: Votes) -> list[list[str]]:
    """For each rule, the classes that it is seen to vote for, and as "not x" those against."""
    voted: list[list[str]] = [[] for _ in all_votes[0].rule_names]
    in_favour = [votes.as_cast.where(votes.as_cast.labels >= 0) for votes in all_votes]
    for sign, some in (("", in_favour), ("not ", [votes.against() for votes in all_votes])):
        for index, label in zip(*_rule_class_pairs(len(classes), *some), strict=True):
            voted[index].append(sign + classes[label])
    return voted


def _by_rule(
    pool: Votes, judged: Votes, labels: Ints, classes: Sequence[str], uncovered: Floats
) -> list[RuleStatistics]:
    return rule_records(
        pool,
        classes_voted(classes, pool, judged),
        statistics.count_overlaps(pool.as_cast, len(classes)),
        statistics.count_right(judged.as_cast, labels),
        statistics.gains(judged, labels, uncovered),
    )


def rule_records(
    pool: Votes,
    voted: list[list[str]],
    in_pool: Sequence[Ints],
    judged: tuple[list[int], list[int]],
    gains: Floats,
) -> list[RuleStatistics]:
    (fires, overlaps, conflicts), (correct, incorrect) = in_pool, judged
    seen = np.add(correct, incorrect).tolist()
    return [
        RuleStatistics(
            name=name,
            classes=voted[i],
            fires=int(fires[i]),
            coverage=float(fires[i] / len(pool)),
            overlaps=float(overlaps[i] / len(pool)),
            conflicts=float(conflicts[i] / len(pool)),
            conflict_ratio=share_of(conflicts[i], fires[i]),
            correct=correct[i],
            incorrect=incorrect[i],
            accuracy=share_of(correct[i], seen[i]),
            accuracy_interval=wilson_interval(correct[i], seen[i]),
            gain=round(float(gains[i]), 6) + 0.0,
        )
        for i, name in enumerate(pool.rule_names)
    ]


def _by_class(
    pool: Votes, judged: Votes, labels: Ints, classes: Sequence[str]
) -> list[ClassStatistics]:
    n = len(classes)
    chosen = statistics.winners(judged.tally(n))
    right = np.bincount(labels, statistics.credit(chosen, labels, np.zeros(n)), n)
    gold, covered = (np.bincount(some, minlength=n) for some in (labels, labels[judged.covered]))
    predicted = np.bincount(chosen.indices, chosen.data, n)
    return class_records(pool, judged, classes, (right, predicted, gold), covered)


def class_records(
    pool: Votes,
    judged: Votes,
    classes: Sequence[str],
    totals: Sequence[Floats | Ints],
    covered: Ints,
) -> list[ClassStatistics]:
    """From the `Totals` of majority vote, and each class's labelled rows that have a vote."""
    n, (right, predicted, gold) = len(classes), totals
    rules = np.bincount(_rule_class_pairs(n, pool, judged)[1], minlength=n)
    voted = np.bincount(pool.tally(n).indices, minlength=n)
    return [
        ClassStatistics(
            name=name,
            rules=int(rules[i]),
            pool_coverage=float(voted[i] / len(pool)),
            labelled=int(gold[i]),
            coverage=share_of(covered[i], gold[i]),
            precision=share_of(right[i], predicted[i]),
            recall=share_of(right[i], gold[i]),
        )
        for i, name in enumerate(classes)
    ]
