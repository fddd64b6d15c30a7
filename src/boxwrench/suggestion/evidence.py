"""Suggested rules with the evidence for each, and the file that shows both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from boxwrench.folds import text_groups
from boxwrench.kinds import supports
from boxwrench.rules.analysis.statistics import count_right
from boxwrench.rules.development import set_development_aside
from boxwrench.rules.functions import FunctionRule
from boxwrench.rules.patterns import Pattern
from boxwrench.rules.ruleset import RuleSet
from boxwrench.rules.writing import write_rules
from boxwrench.task import Split, Task, class_key, has_label
from boxwrench.votes import Floats, Ints, Mask

_LABEL_WEIGHT = 3  # a label counts as this many pseudo-labels
LEAST_DEFAULT_SHARE = 0.8


class Evidence(NamedTuple):
    """Counts over the rows that were searched. `adds` are those that no earlier rule covers."""

    name: str
    fires: int
    adds: int
    right: int
    wrong: int
    estimated_precision: float | None

    def describe(self) -> str:
        parts = [f"Fires on {self.fires:,} rows, {self.adds:,} of them new"]
        if self.estimated_precision is not None:
            parts.append(f"estimated precision {self.estimated_precision:.2f}")
        if judged := self.right + self.wrong:
            parts.append(f"right on {self.right:,} of {judged:,} labelled")
        return "; ".join(parts) + "."


@dataclass(frozen=True)
class Suggestion:
    """`rules` are the given rules, then the new ones that `evidence` describes, best first.

    `toml` is the rules file. It holds only the new rules if the given ones are Python code.
    Coverages are shares of the `rows` distinct rows that were searched. `labels_unread`
    counts the distinct texts whose labels can still score a model that uses these rules.
    """

    rules: RuleSet
    toml: str
    evidence: tuple[Evidence, ...]
    rows: int
    labels_read: int
    coverage_before: float
    coverage: float
    classes_without_rule: tuple[str, ...]
    labels_unread: int


def evidence_weights(labels: Ints) -> Floats:
    """How much each row counts; on average, 1."""
    weights = np.where(has_label(labels), _LABEL_WEIGHT, 1.0)
    return weights / weights.mean()


def estimated_precision(right: Floats, fired: Floats) -> Floats:
    """From weighted sums over a rule's rows, with one wrong row added, as few rows prove little."""
    return right / (fired + 1)


def present(
    given: RuleSet,
    new: Sequence[Pattern],
    split: Split,
    task: Task,
    probabilities: Floats | None,
    author: str,
) -> Suggestion:
    """Add `new` to `given`, whose votes `split` has. Its labelled rows become development rows."""
    classes, read = task.classes, split.rows.take(split.labelled_rows).fingerprints()
    unread = set_development_aside(task, read).valid
    old, votes = split.votes.without_default(), RuleSet(tuple(new)).apply(split.rows, classes)
    covered = old.covered | votes.covered
    declared, default = given.declared_classes, None
    if given.default is None and probabilities is not None and not covered.all():
        shares = probabilities[~covered].mean(axis=0)
        default = classes[shares.argmax()] if shares.max() >= LEAST_DEFAULT_SHARE else None
    rules = replace(
        given,
        rules=(*given.rules, *new),
        declared_classes=declared and _extended(declared, classes),
        default=default or given.default,
        kind=given.kind if supports(task.kind, "exclusive classes") else task.kind,
        development=tuple(dict.fromkeys([*given.development, *read])),
    )
    added = replace(rules, rules=rules.rules[len(given) :])
    votes = replace(votes, rule_names=added.names)
    evidence = _evidence(replace(split, votes=votes), old.covered, probabilities)
    is_code = any(isinstance(rule, FunctionRule) for rule in given.rules)
    heading = [
        f"{len(new):,} rules suggested by {author}, from {len(split):,} rows, "
        f"{len(read):,} of them labelled.",
        "Check and edit them: a rule fits the labels that it came from better than new ones.",
        'A row is "new" if no rule above covers it.',
    ]
    if probabilities is not None:
        heading.append("The most useful come first. Estimates rest on a model's pseudo-labels.")
    if rules.development:
        heading.append("Whichever rules you delete, keep the [[development]] table at the end.")
    if len(given):
        place = "Python code, so they are not here" if is_code else "first, without their comments"
        heading.append(f"The {len(given):,} rules that they add to are {place}.")
    if default:
        heading.append(f"The default is {default!r}, which most rows without a rule seem to be.")
    notes = {item.name: item.describe() for item in evidence}
    voted = {*old.labels.tolist(), *votes.labels.tolist()}
    return Suggestion(
        rules=rules,
        toml=write_rules(added if is_code else rules, heading="\n".join(heading), notes=notes),
        evidence=evidence,
        rows=len(split),
        labels_read=len(read),
        coverage_before=float(old.covered.mean()),
        coverage=float(covered.mean()),
        classes_without_rule=tuple(
            name for i, name in enumerate(classes) if i not in voted and name != rules.default
        ),
        labels_unread=len(np.unique(text_groups(unread.rows))),
    )


def _extended(declared: Sequence[str], classes: Sequence[str]) -> tuple[str, ...]:
    keys = set(map(class_key, declared))
    return (*declared, *(name for name in classes if class_key(name) not in keys))


def _evidence(split: Split, covered: Mask, probabilities: Floats | None) -> tuple[Evidence, ...]:
    votes = split.votes

    def by_rule(weights: Floats | Mask | None = None) -> Floats:
        return np.bincount(votes.rules, weights, votes.n_rules).astype(float)

    is_first = (np.diff(votes.rows, prepend=-1) != 0) & ~covered[votes.rows]
    counts = [by_rule(chosen).astype(int).tolist() for chosen in (None, is_first)]
    counts += count_right(votes, split.labels)
    estimates = [None] * votes.n_rules
    if probabilities is not None:
        weights = evidence_weights(split.labels)[votes.rows]
        right = by_rule(weights * probabilities[votes.rows, votes.labels])
        estimates = estimated_precision(right, by_rule(weights)).tolist()
    return tuple(map(Evidence, votes.rule_names, *counts, estimates))
