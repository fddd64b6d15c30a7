"""Which kind of task a table holds."""

import msgspec

from boxwrench.io.tables import Columns, Table
from boxwrench.kinds import Kind, kind_named
from boxwrench.kinds.tagging.io.tables import has_spans
from boxwrench.rules import RuleSet


def kind_asked(columns: Columns) -> str | None:
    return "multi_label" if columns.multi_label else None


def as_rules_say(columns: Columns, rules: RuleSet) -> Columns:
    several = columns.multi_label or rules.kind == "multi_label"
    return msgspec.structs.replace(columns, multi_label=several)


def kind_of_table(table: Table, columns: Columns, rules: RuleSet | None) -> Kind:
    """What the user or the rules say or, where they do not, what the table's columns show."""
    if asked := kind_asked(columns):
        return kind_named(asked)
    if rules is not None and rules.kind:
        return kind_named(rules.kind)
    return kind_named("tagging" if has_spans(table, columns) else "classification")
