"""A table whose labels are spans, as rows with tags and votes."""

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.labels import merged, warn_of_near_matches
from boxwrench.kinds.tagging.io.spans import TypeIndex
from boxwrench.kinds.tagging.io.tables import documents_of, tags_of
from boxwrench.kinds.tagging.rules import SpanRules
from boxwrench.kinds.tagging.tags import (
    tag_names,
    votes_of_entities,
)
from boxwrench.rules import RuleSet
from boxwrench.task import Split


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
