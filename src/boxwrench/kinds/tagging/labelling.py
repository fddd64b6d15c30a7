"""Labelling a table with rules that mark spans."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.labels import merged
from boxwrench.kinds.label_summary import LabelSummary, fires_by_rule, joined
from boxwrench.kinds.tagging.io.tables import documents_of
from boxwrench.kinds.tagging.label_models import TagModel
from boxwrench.kinds.tagging.output import in_chunks, span_columns, tied_tokens
from boxwrench.kinds.tagging.reading import tagged_rows
from boxwrench.kinds.tagging.registry import make_tag_model
from boxwrench.kinds.tagging.rules import SpanRules
from boxwrench.kinds.tagging.tags import Entities, tag_names, type_names
from boxwrench.rules import RuleSet
from boxwrench.task import UNKNOWN, Rows
from boxwrench.votes import Ints, Votes


@dataclass(frozen=True)
class SpanLabeller:
    """`model` is None for a label model that needs no fitting: each batch then makes its own."""

    rules: SpanRules
    classes: tuple[str, ...]
    choice: Any
    model: TagModel | None
    columns: Columns

    def __call__(self, table: Table) -> tuple[pl.DataFrame, LabelSummary]:
        rows = documents_of(table, self.columns)
        votes, classes = self.rules.apply_open(rows, self.classes)
        if self.model is not None and classes != self.classes:
            raise BoxwrenchError(
                f"A rule marks {type_names(classes)[-1]!r}, which the label model was not fitted "
                "to. List every entity type at the top of the rules: classes = [...]"
            )
        model = self.model or make_tag_model(self.choice, max(len(classes), 3), 0)
        parts, summary = [], LabelSummary(by_rule=fires_by_rule(votes))
        for some in in_chunks(rows, model.n_tags):
            added, counts = _decide(
                model, rows.take(some), votes.take(rows.targets_of(some)), classes
            )
            parts.append(added)
            summary.add(counts)
        return pl.concat(parts), summary


def _decide(
    model: TagModel, rows: Rows, votes: Votes, classes: Sequence[str]
) -> tuple[pl.DataFrame, LabelSummary]:
    tags = model.predict(votes, rows.offsets)
    probabilities = model.predict_proba(votes, rows.offsets)
    tied, found = tied_tokens(probabilities), Entities.of_tags(tags, rows.offsets)
    decided = found.take(~found.holding(tied.sum(axis=1) > 0))
    spans, confidence = span_columns(rows, decided, probabilities.max(axis=1), classes)
    types = type_names(classes)
    tied_at, tied_types = np.nonzero(tied)
    added = pl.DataFrame(
        {
            "weak_label": spans,
            "weak_confidence": confidence,
            "tied": _by_row(rows, tied_at, tied_types, types),
            "rules_fired": _by_row(rows, votes.rows, votes.rules, votes.rule_names),
        }
    ).with_columns(pl.when(pl.col("rules_fired").is_not_null()).then("weak_confidence"))
    return added, LabelSummary(
        rows=len(rows),
        covered=added["rules_fired"].count(),
        tied=len(found.starts) - len(decided.starts),
        by_class=Counter(types[number] for number in decided.types),
        counts_spans=True,
    )


def _by_row(rows: Rows, tokens: Ints, indices: Ints, names: Sequence[str]) -> pl.Series:
    """For each row, the distinct names that its tokens have."""
    documents, indices = np.unique(np.stack([rows.owners(tokens), indices]), axis=1)
    return joined(documents, indices, names, len(rows))


def make_span_labeller(
    batches: Iterator[Table], rules: RuleSet, label_model: Any, columns: Columns, seed: int
) -> SpanLabeller:
    """A label model that needs fitting is fitted to the first batch, with any labels but test's."""
    first, marking = next(batches), SpanRules.of(rules)
    n_tags = 2 * getattr(label_model, "n_classes", 2) - 1
    if not make_tag_model(label_model, n_tags, seed).needs_fitting:
        classes = tag_names(rules.declared_classes or merged(rules.class_names))
        return SpanLabeller(marking, classes, label_model, None, columns)
    sample, classes = tagged_rows(first, columns, rules)
    in_test = np.flatnonzero(first.splits(columns).eq_missing("test").to_numpy())
    sample.labels[sample.rows.targets_of(in_test)] = UNKNOWN
    model = make_tag_model(label_model, max(len(classes), 3), seed)
    model.fit(sample.votes, sample.rows.offsets, sample.labels)
    return SpanLabeller(marking, classes, label_model, model, columns)
