"""Which kind of task a table holds."""

from boxwrench.io.tables import Columns, Table
from boxwrench.kinds import Kind, kind_named
from boxwrench.kinds.tagging.io.tables import has_spans
from boxwrench.rules import RuleSet


def kind_of_table(table: Table, columns: Columns, rules: RuleSet | None) -> Kind:
    """What the rules say or, where they do not, what the table's columns show."""
    if rules is not None and rules.kind:
        return kind_named(rules.kind)
    return kind_named("tagging" if has_spans(table, columns) else "classification")
