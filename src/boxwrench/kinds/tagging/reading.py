"""A table whose labels are spans, as rows with tags and votes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns, Table, TableSource
from boxwrench.io.tables.labels import merged, warn_of_near_matches
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.io.conll import is_conll, read_conll
from boxwrench.kinds.tagging.io.spans import TypeIndex
from boxwrench.kinds.tagging.io.tables import documents_of, has_spans, tags_of
from boxwrench.kinds.tagging.rules import SpanRules
from boxwrench.kinds.tagging.tags import (
    METRIC,
    OUTSIDE,
    entity_outcomes,
    tag_names,
    type_names,
    votes_of_entities,
)
from boxwrench.metrics import METRICS
from boxwrench.rules import RuleSet
from boxwrench.task import UNKNOWN, Rows, Split
from boxwrench.votes import Floats


def is_tagging(table: Table, columns: Columns, rules: RuleSet | None) -> bool:
    """What the rules say or, where they do not, what the table's columns show."""
    return (
        rules.kind == "tagging" if rules is not None and rules.kind else has_spans(table, columns)
    )


def table_source(source: TableSource, encoding: str | None) -> TableSource:
    """CoNLL columns as a frame of `tokens` and `tags`, and any other source as it is."""
    return read_conll(source, encoding).frame if is_conll(source, encoding) else source


def tagged_rows(
    table: Table, columns: Columns, rules: RuleSet | None
) -> tuple[Split, tuple[str, ...]]:
    """All rows with their tags and votes, and the names of the tags."""
    rows = documents_of(table, columns)
    if not rows.offsets[-1]:
        raise BoxwrenchError(f"{table.name} has no text in any row. See --text-column.")
    declared = None if rules is None else rules.declared_classes
    met = TypeIndex(declared)
    labels = tags_of(table, columns, rows, met)
    of_rules = () if rules is None else rules.class_names
    if declared is None:
        warn_of_near_matches(met.names, of_rules)
    types = TypeIndex(declared or merged(met.names, of_rules))
    labels = types.renumbered(labels, met.names)
    votes, classes = votes_of_entities({}, len(labels)), tag_names(types.names)
    if rules is not None:
        votes, classes = SpanRules.of(rules).apply_open(rows, classes)
    return Split(rows, labels, votes, list(map(str, table.row_numbers.tolist()))), classes


def entity_f1(
    rows: Rows,
    spans: pl.Series,
    probabilities: Floats,
    classes: Sequence[str],
    weights: Floats | None,
) -> float:
    """A tagger's score against each row's spans of characters. Rows without a list do not count."""
    table = Table("y", spans.alias("spans").to_frame(), np.arange(1, len(rows) + 1))
    gold = tags_of(table, Columns(), rows, TypeIndex(type_names(classes)))
    tags = np.where(gold == UNKNOWN, OUTSIDE, valid_tags(probabilities, rows.offsets))
    outcomes = entity_outcomes(gold.clip(OUTSIDE), tags, rows.offsets, len(classes))
    return float(METRICS[METRIC](outcomes.totals(None if weights is None else np.asarray(weights))))
