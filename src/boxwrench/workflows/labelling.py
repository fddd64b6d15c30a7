"""Labelling a table with rules."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.conll import table_source
from boxwrench.io.files import PathLike, guarding
from boxwrench.io.tables import TableSource, check_writable, read_batches, with_columns
from boxwrench.io.tables.label_cells import in_type, label_type
from boxwrench.io.tables.streaming import add_columns
from boxwrench.kinds.detection import as_rules_say, kind_of_table
from boxwrench.kinds.label_summary import LabelSummary
from boxwrench.loading.classes import declaring, read_classes
from boxwrench.loading.source import ReadingOptions, Source
from boxwrench.project.live import Live
from boxwrench.project.settings import is_project
from boxwrench.rules import RulesSource, load_rules
from boxwrench.rules.slips import idle_rule_notices
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.tasks import load
from boxwrench.workflows.transfer import transferred_rules


@checking_keywords
def label(
    table: TableSource,
    *,
    rules: RulesSource | None = None,
    out: PathLike | None = None,
    label_model: Any = "majority",
    prefix: str = "",
    verbatim: bool = False,
    seed: int = 0,
    jobs: int = 1,
    cluster: str | None = None,
    **reading: Unpack[ReadingOptions],
) -> Any:
    """Add `weak_label`, `weak_confidence`, `tied` and `rules_fired` to a table or frame.

    Without `out`, returns a frame of the same kind, in the same order and with the same index (a
    Polars frame for a file). With `out`, returns counts, as a `LabelSummary`.

    Args:
        table: A file, a pandas or Polars frame, or a project's folder.
        rules: The rules, in any form that `load_rules` takes. By default a project's own.
        out: Stream the table to this file, whose ending sets the format.
        label_model: What merges the votes: a name such as "majority" or "auto", a class, or an
            instance.
        prefix: Put this before the added columns' names.
        verbatim: In CSV, do not guard cells that a spreadsheet would run as formulas.
        seed: The label model's seed.
        jobs: The number of local processes to run in.
        cluster: The address of a Dask scheduler to run on.
    """
    source = Source.of(table, rules, **reading)
    if is_project(table):
        own = Live(Path(table), None if rules is None else load_rules(rules)).as_source()
        source = replace(own, classes=source.classes, transfer=source.transfer)
        table, rules = source.data, source.rules
    if rules is None:
        raise BoxwrenchError("Give the rules to apply with --rules, or a project that has some.")
    check_writable(out)
    columns, encoding = source.columns, source.encoding
    with guarding(out):
        rule_set = transferred_rules(source, load) if source.transfer else load_rules(rules)
        if source.classes is not None:
            rule_set = declaring(rule_set, read_classes(source.classes))
        columns = as_rules_say(columns, rule_set)
        table = table_source(table, encoding)
        batches = read_batches(table, encoding, columns)
        first = next(batches)
        kind = kind_of_table(first, columns, rule_set)
        labeller = kind.make_labeller(chain([first], batches), rule_set, label_model, columns, seed)
        batches.close()
        summary, own_type, weak = LabelSummary(), label_type(first, columns), []

        def collect(labelled: tuple[pl.DataFrame, LabelSummary]) -> pl.DataFrame:
            added, counts = labelled
            summary.add(counts)
            if out is None and own_type is not str:
                weak.append(added.to_series())
            return added

        result = add_columns(
            table,
            labeller,
            columns=columns,
            out=out,
            prefix=prefix,
            encoding=encoding,
            verbatim=verbatim,
            collect=collect,
            jobs=jobs,
            cluster=cluster,
        )
    if not summary.covered and not summary.by_rule.total():
        warn("No rule fires on any row.")
    for notice in idle_rule_notices(rule_set, summary.by_rule, summary.rows, summary.counts_spans):
        warn(notice)
    kind.warn_of_gaps(summary, rule_set)
    if weak:
        typed = in_type(pl.concat(weak), summary.by_class, own_type)
        return with_columns(result, typed.alias(prefix + typed.name).to_frame())
    if out is None:
        return result
    summary.guarded = result.guarded
    return summary
