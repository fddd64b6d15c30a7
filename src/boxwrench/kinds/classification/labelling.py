"""Labelling a table with rules that vote for one class a row."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, ignoring, listed, warn
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import read_labels, warn_of_marks
from boxwrench.io.tables.labels import label_indices, merged, warn_of_near_matches
from boxwrench.kinds.label_summary import LabelSummary, fires_by_rule, joined
from boxwrench.kinds.sample import Sample
from boxwrench.label_models import ClassWithoutRuleWarning, LabelModel, make_label_model
from boxwrench.metrics import top_classes
from boxwrench.rules import RuleSet
from boxwrench.task import class_key
from boxwrench.votes import Votes

_PROBABILITIES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Labeller:
    """All that labelling a batch needs. It keeps no state, so batches can go to other processes."""

    rules: RuleSet
    classes: tuple[str, ...]
    model: LabelModel
    columns: Columns

    def __call__(self, table: Table) -> tuple[pl.DataFrame, LabelSummary]:
        clean = read_labels(table, self.columns, self.rules)
        votes, classes = self.rules.apply_open(table.rows(self.columns), self.classes)
        added = _decide(self._model_for(classes), votes, classes)
        cast = votes.as_cast
        added = added.with_columns(
            rules_fired=joined(cast.rows, cast.rules, cast.rule_names, len(table))
        )
        return added, LabelSummary(
            rows=len(table),
            covered=int(votes.without_default().covered.sum()),
            tied=added["tied"].count(),
            opposed=int((cast.covered & ~votes.covered).sum()),
            by_class=Counter(dict(added["weak_label"].drop_nulls().value_counts().iter_rows())),
            by_rule=fires_by_rule(cast),
            clean_classes=clean.counts,
            marks=clean.marks,
            voted_classes={classes[index] for index in np.flatnonzero(np.bincount(votes.labels))},
        )

    def _model_for(self, classes: Sequence[str]) -> LabelModel:
        if len(classes) <= self.model.n_classes:
            return self.model
        if self.model.needs_fitting:
            raise BoxwrenchError(
                f"A rule votes {classes[-1]!r}, which did not occur in the sample that the label "
                "model was fitted to. List every class at the top of the rules: classes = [...]"
            )
        return make_label_model(type(self.model), len(classes))


def make_labeller(
    batches: Iterable[Table], rules: RuleSet, label_model: Any, columns: Columns, seed: int
) -> Labeller:
    sample = Sample(rules, columns, seed)
    size = getattr(label_model, "n_classes", 2)
    needs_fitting = make_label_model(label_model, size, seed).needs_fitting
    sample.read(batches, needs_fitting)
    if not needs_fitting:
        model = make_label_model(label_model, max(len(sample.classes), size), seed)
        return Labeller(rules, sample.classes, model, columns)
    if len(sample.classes) < 2:
        raise BoxwrenchError(
            "This label model needs two classes or more. Add rules for another class, set a "
            "default class, or use --label-model majority."
        )
    model = make_label_model(label_model, len(sample.classes), seed)
    with ignoring(ClassWithoutRuleWarning):  # `warn_of_gaps` names them
        labels = label_indices(sample.labels, sample.classes)
        model.fit(sample.votes, labels if sample.labels.count() else None)
    return Labeller(rules, sample.classes, model, columns)


def _decide(model: LabelModel, votes: Votes, classes: Sequence[str]) -> pl.DataFrame:
    confidence = np.full(len(votes), np.nan)
    leaders = [np.empty((2, 0), dtype=np.int64)]
    asked = np.flatnonzero(votes.covered | model.labels_uncovered)
    step = max(_PROBABILITIES_AT_ONCE // model.n_classes, 1)
    for start in range(0, len(asked), step):
        some = asked[start : start + step]
        probabilities = model.predict_proba(votes.take(some))[:, : len(classes)]
        confidence[some] = probabilities.max(axis=1)
        top = top_classes(probabilities)
        top[~votes.covered[some] & top.all(axis=1)] = False  # no answer, which is not a tie
        places, labels = np.nonzero(top)
        leaders.append(np.stack([some[places], labels]))
    rows, labels = np.concatenate(leaders, axis=1)
    alone = np.bincount(rows, minlength=len(votes)) == 1
    return pl.DataFrame(
        {
            "weak_label": joined(rows[alone[rows]], labels[alone[rows]], classes, len(votes)),
            "weak_confidence": pl.Series(np.where(alone, confidence.round(6), np.nan)).fill_nan(
                None
            ),
            "tied": joined(rows[~alone[rows]], labels[~alone[rows]], classes, len(votes)),
        }
    )


def warn_of_gaps(summary: LabelSummary, rules: RuleSet) -> None:
    ruled = merged(sorted(summary.voted_classes), replace(rules, declared_classes=None).class_names)
    clean = merged(sorted(summary.clean_classes))
    warn_of_marks("The table", summary.marks)
    if rules.declared_classes is None:
        warn_of_near_matches(summary.clean_classes, ruled)
    with_rule = set(map(class_key, ruled))
    advice = "Add a rule, or a class for uncovered rows at the top of the rules: default = ..."
    known = merged(rules.declared_classes or (), clean)
    if without := [name for name in known if class_key(name) not in with_rule]:
        warn(f"No rule votes for {listed(without)}. {advice}")
    elif len(ruled) == 1:
        warn(f"Every rule votes {ruled[0]!r}, so no row gets another class. {advice}")
