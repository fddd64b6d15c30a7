"""How good some rules are where a row may have several classes. Shares run from 0 to 1."""

from collections.abc import Mapping, Sequence

import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds.multi_label.rules import Cells
from boxwrench.label_models.majority import vote_shares
from boxwrench.metrics import Outcomes, share_of, wilson_interval
from boxwrench.rules.analysis import assembly, statistics
from boxwrench.rules.analysis.advice import advise, on_slips
from boxwrench.rules.analysis.records import Analysis, RuleStatistics
from boxwrench.rules.analysis.rows import (
    NO_PATTERNS,
    choose_rows,
    examples_of,
    find_rule,
    rule_detail,
)
from boxwrench.rules.analysis.sections import Figure, Section, percent, percent_range
from boxwrench.rules.patterns import Pattern
from boxwrench.task import Task, indicator
from boxwrench.votes import Ints, Mask, Votes

_WITHOUT_VOTES = np.array([1.0, 0.0])  # a class is not given


class SetAnalysis(Analysis, kw_only=True):
    """Majority vote on each class apart. A tie does not give the class, and no default does.

    `precision`, `recall` and a rule's `correct`, `incorrect` and `gain` count pairs of a row and
    a class. `accuracy` is the share of rows that get exactly their classes.
    """

    recall: float | None
    micro_f1: float | None
    macro_f1: float | None

    def summary(self) -> Section:
        unlabelled = super().summary()
        figures = list(unlabelled.figures[:2])
        if self.labelled:
            figures += [
                Figure(
                    "precision", percent(self.precision), percent_range(self.precision_interval)
                ),
                Figure("recall", percent(self.recall)),
                Figure("micro-F1", percent(self.micro_f1)),
                Figure("macro-F1", percent(self.macro_f1)),
            ]
        return unlabelled._replace(figures=figures)


def analyze_sets(
    task: Task,
    split: str | None = None,
    *,
    rule: str | int | None = None,
    examples: int = 10,
    patterns: Mapping[str, Pattern] = NO_PATTERNS,
) -> SetAnalysis:
    """As `analyze_task` does for one class a row."""
    name, scored, pool = choose_rows(task, split)
    if not len(scored):
        raise BoxwrenchError("There are no rows to analyse.")
    classes, labelled = task.classes, scored.take(scored.labelled_rows)
    own, in_pool, judged = (each.votes.without_default() for each in (scored, pool, labelled))
    gold = indicator(labelled.labels, len(classes))
    cells = Cells.of(judged)
    truth, shares = cells.truth(labelled.labels), vote_shares(cells.votes, 2)[:, 1]
    given = np.zeros_like(gold)
    given[cells.rows, cells.labels] = shares > 0.5
    outcomes, hits = Outcomes.of_sets(gold, given), int((given & gold).sum())
    covered = gold[judged.covered].sum(axis=0)
    with_ties = np.sign(shares - 0.5) / 2 + 0.5
    analysis = SetAnalysis(
        split=name,
        rows=len(scored),
        labelled=len(labelled),
        coverage=float(own.covered.mean()),
        tied=len(_tied_rows(own)) / len(scored),
        precision=share_of(hits, given.sum()),
        precision_interval=wilson_interval(hits, int(given.sum())),
        precision_with_ties=share_of(with_ties @ truth, with_ties.sum()),
        recall=share_of(hits, gold.sum()),
        micro_f1=outcomes.score("micro_f1") if len(gold) else None,
        macro_f1=outcomes.score("macro_f1") if len(gold) else None,
        accuracy=share_of((given == gold).all(axis=1).sum(), len(gold)),
        default=None,
        pool_rows=len(pool),
        pool_coverage=float(in_pool.covered.mean()),
        rules=_by_rule(in_pool, judged, truth, classes),
        classes=assembly.class_records(in_pool, judged, classes, outcomes.totals(), covered),
        advice=[],
        uncovered=[],
    )
    copies = statistics.duplicates(in_pool.as_cast, len(classes))
    default = assembly.default_labels(scored.votes, pool.votes)
    advice = advise(analysis, copies, [classes[label] for label in default])
    analysis.advice = [*on_slips(analysis.rules, patterns), *advice]
    analysis.uncovered = examples_of(pool, np.flatnonzero(~in_pool.covered), classes, examples)
    if name == "development":  # these rows are there to be read
        amiss = np.flatnonzero((given != gold).any(axis=1))
        analysis.errors = examples_of(labelled, amiss, classes, examples, patterns)
    else:
        tied = _tied_rows(in_pool)
        analysis.errors = examples_of(pool, tied, classes, examples, patterns)
    if rule is not None:
        index = find_rule(rule, judged.rule_names)
        firings, right = statistics.judge(cells.votes, truth)
        wrong = np.unique(cells.rows[firings.rows[(firings.rules == index) & ~right]])
        analysis.detail = rule_detail(
            analysis.rules[index], pool, labelled, wrong, classes, examples, patterns
        )
    return analysis


def _tied_rows(votes: Votes) -> Ints:
    cells = Cells.of(votes)
    return np.unique(cells.rows[vote_shares(cells.votes, 2)[:, 1] == 0.5])


def _by_rule(
    pool: Votes, judged: Votes, truth: Ints, classes: Sequence[str]
) -> list[RuleStatistics]:
    """Rules overlap where they vote on the same class, and conflict where one is against it."""
    in_pool, cells = (Cells.of(votes) for votes in (pool, judged))
    entries = in_pool.votes
    voters, in_favour = (np.bincount(entries.rows, w, len(entries)) for w in (None, entries.labels))

    def rows_by_rule(chosen: Mask) -> Ints:
        some = entries.where(chosen[entries.rows])
        pairs = np.unique(in_pool.rows[some.rows] * pool.n_rules + some.rules)
        return np.bincount(pairs % max(pool.n_rules, 1), minlength=pool.n_rules)

    shared = (voters > 0, voters > 1, (in_favour > 0) & (in_favour < voters))
    return assembly.rule_records(
        pool,
        assembly.classes_voted(classes, pool, judged),
        tuple(map(rows_by_rule, shared)),
        statistics.count_right(cells.votes, truth),
        statistics.gains(cells.votes, truth, _WITHOUT_VOTES),
    )
