"""From whatever a user calls a task to a `Task`."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import astuple

from boxwrench.benchmark.catalog import is_catalog_name, load_catalog_task
from boxwrench.benchmark.entries import CATALOG
from boxwrench.errors import BoxwrenchError, did_you_mean
from boxwrench.io.tables import Columns, TableSource, read_table
from boxwrench.io.wrench import WrenchSource, read_wrench
from boxwrench.kinds.tagging.io.conll import is_conll, read_conll
from boxwrench.kinds.tagging.io.wrench import is_wrench_tagging, read_wrench_tagging
from boxwrench.kinds.tagging.rules import rules_for
from boxwrench.loading.tables import task_from_table
from boxwrench.rules import RulesSource, load_rules
from boxwrench.task import Task
from boxwrench.workflows.transfer import Load, Transfer, is_own_table, transferred_task

TaskSource = Task | TableSource


def load_task(
    source: TaskSource,
    *,
    rules: RulesSource | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    split_column: str | None = None,
    encoding: str | None = None,
    hold_out: bool = True,
    transfer: Transfer | str | None = None,
) -> Task:
    """Load a catalog name, a WRENCH folder or zip, a table, or a pandas or Polars frame.

    Args:
        rules: Rules that supply or replace the task's votes.
        text_column: A table's text column, or several to join.
        label_column: A table's column of class names. By default `label`, if there is one.
        split_column: A table's column of splits. By default `split`, if there is one.
        encoding: A table's text encoding. By default it is detected.
        hold_out: Whether to set a table's rows aside for a study. If not, `valid` has every
            labelled row that is neither marked `test` nor a development row.
        transfer: How the rules reach another language: a `Transfer`, or the name of its route.
    """
    columns = Columns.named(text_column, label_column, split_column)
    if transfer is not None:
        return transferred_task(source, rules, transfer, loader(columns, encoding), hold_out)
    if is_own_table(source) or (not is_catalog_name(source) and is_conll(source, encoding)):
        rule_set = None if rules is None else load_rules(rules)
        name = Path(source).resolve().stem if isinstance(source, str | os.PathLike) else "frame"
        conll = is_conll(source, encoding)
        table = (
            read_conll(Path(str(source)), encoding)
            if conll
            else read_table(source, encoding, columns)
        )
        return task_from_table(name, table.without_empty_rows(), columns, rule_set, hold_out)
    if is_catalog_name(source):
        _refuse_columns(source, columns)
        return load_catalog_task(str(source), rules)
    task = source if isinstance(source, Task) else _read_folder_or_zip(source)
    _refuse_columns(task.name, columns)
    return (
        task
        if rules is None
        else rules_for(task, load_rules(rules)).apply_to(task, fixed_classes=task is not source)
    )


def loader(columns: Columns, encoding: str | None) -> Load:
    """`load_task` for several sources, with these settings for those that are tables."""

    def load(source: TaskSource, rules: RulesSource | None, hold_out: bool) -> Task:
        text, label, split = astuple(columns if is_own_table(source) else Columns())
        named = {"text_column": text, "label_column": label, "split_column": split}
        return load_task(source, rules=rules, encoding=encoding, hold_out=hold_out, **named)

    return load


def _refuse_columns(name: object, columns: Columns) -> None:
    if columns != Columns():
        raise BoxwrenchError(f"{name} is not a table, so it has no columns to choose from.")


def _read_folder_or_zip(source: object) -> Task:
    if not isinstance(source, str | os.PathLike):
        raise BoxwrenchError(
            "A task is a catalog name, a path, or a pandas or Polars DataFrame; "
            f"got {type(source).__name__}."
        )
    path = Path(source)
    if not path.exists():
        raise BoxwrenchError(
            f"{source} is not a file, a folder or a catalog task."
            f"{did_you_mean(path.name, CATALOG.tasks)} `boxwrench tasks` lists the catalog."
        )
    if path.is_file() and path.suffix.lower() != ".zip":
        raise BoxwrenchError(
            f"{path} is not a task. Give a table (.csv, .tsv, .jsonl, .json, .parquet or .xlsx), "
            "CoNLL columns (.conll), or a WRENCH folder or zip."
        )
    return (read_wrench_tagging if is_wrench_tagging(WrenchSource(path)) else read_wrench)(path)
