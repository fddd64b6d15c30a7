"""What a rule would do, before it is saved."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from boxwrench.metrics import wilson_interval
from boxwrench.project.corpus import Cast, Corpus
from boxwrench.rules import Pattern
from boxwrench.rules.editing import Table, as_pattern
from boxwrench.task import NONE
from boxwrench.votes import Mask


class Preview(msgspec.Struct, frozen=True, kw_only=True):
    """Counts over the `rows` distinct texts that are not kept for the score.

    No other rule covers the `new` matches. The rule is `right` on some of the `judged` matches,
    which have a label: `low` and `high` are the 95% interval of that share. `conflicts` gives each
    rule that contradicts it, and on how many rows.
    """

    rows: int
    matches: int
    new: int
    judged: int = 0
    right: int = 0
    low: float | None = None
    high: float | None = None
    conflicts: list[tuple[str, int]] = []


class Trial(NamedTuple):
    """A rule with its preview, the rows that it matches, and those where it is wrong."""

    rule: Pattern
    preview: Preview
    matches: Mask
    wrong: Mask


def try_rule(corpus: Corpus, table: Table, replacing: str | None = None) -> Trial:
    """The rule need have no class yet. It is not compared with the rule named `replacing`."""
    has_vote = "label" in table or "against" in table
    rule = as_pattern(table if has_vote else {**table, "label": NONE})
    alone = replace(corpus.now.rules, rules=(), default=None)
    own = Cast.of(corpus.now, alone, rule) if has_vote else None
    matches, others = corpus.matching(rule), corpus.cast
    is_other = np.array([name != replacing for name in others.votes.rule_names], dtype=bool)
    shared = matches[others.firings.rows] & is_other[others.firings.rules]
    preview = Preview(
        rows=int(corpus.visible.sum()),
        matches=int(matches.sum()),
        new=int(matches.sum() - np.count_nonzero(np.bincount(others.firings.rows[shared]))),
    )
    wrong = np.zeros_like(matches)
    if own is not None and own.votes.rows.size:
        judged, right = corpus.judge(own)
        wrong[own.firings.rows[judged & ~right]] = True
        n_judged, n_right = int(judged.sum()), int(right.sum())
        low, high = wilson_interval(n_right, n_judged) or (None, None)
        clashes = others.firings.rules[shared & _contradicts(others, own, corpus.exclusive)]
        counts = zip(others.votes.rule_names, np.bincount(clashes).tolist(), strict=False)
        conflicts = sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1])
        preview = msgspec.structs.replace(
            preview, judged=n_judged, right=n_right, low=low, high=high, conflicts=conflicts
        )
    return Trial(rule, preview, matches, wrong)


def _contradicts(others: Cast, own: Cast, exclusive: bool) -> Mask:
    """For each of the others' firings, whether no answer satisfies both it and the rule."""
    classes = {own.classes[k] for k in np.unique(own.named)}
    is_named = np.array([name in classes for name in others.classes])[others.named]
    size = len(others.firings.rows)
    in_common = np.bincount(others.firings.of_entry, is_named, size)
    is_opposite = others.is_against != own.is_against[0]
    if not exclusive:
        return is_opposite & (in_common > 0)
    if own.is_against[0]:
        return is_opposite & (in_common == np.bincount(others.firings.of_entry, minlength=size))
    return np.where(is_opposite, in_common == len(classes), in_common == 0)


class RuleSummary(msgspec.Struct, frozen=True):
    name: str
    matches: int
    judged: int
    right: int


def summarise(corpus: Corpus, cast: Cast) -> list[RuleSummary]:
    """Each rule's counts, as in `Preview`."""
    rules, names = cast.firings.rules, cast.votes.rule_names
    parts = corpus.visible[cast.firings.rows], *corpus.judge(cast)
    counts = (np.bincount(rules[part], minlength=len(names)).tolist() for part in parts)
    return list(map(RuleSummary, names, *counts))
