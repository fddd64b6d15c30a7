"""From whatever a user calls a task to a `Task`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from boxwrench.benchmark.catalog import is_catalog_name, load_catalog_task, look_up
from boxwrench.benchmark.entries import CATALOG
from boxwrench.errors import BoxwrenchError, did_you_mean
from boxwrench.io.conll import is_conll, read_conll
from boxwrench.io.tables import Columns, read_table
from boxwrench.io.wrench import WrenchSource, read_wrench
from boxwrench.kinds import kind_named
from boxwrench.kinds.detection import kind_asked
from boxwrench.kinds.tagging.io.wrench import is_wrench_tagging, read_wrench_tagging
from boxwrench.loading.classes import declaring, described, read_classes, type_of_names
from boxwrench.loading.source import ReadingOptions, Source, TaskSource
from boxwrench.loading.tables import task_from_table
from boxwrench.project.live import Live
from boxwrench.project.settings import SETTINGS_FILE, is_project
from boxwrench.rules import RulesSource, load_rules
from boxwrench.study import splits
from boxwrench.task import Role, Task
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.transfer import is_own_table, transferred_task


@checking_keywords
def load_task(
    source: TaskSource,
    *,
    rules: RulesSource | None = None,
    hold_out: bool = True,
    **reading: Unpack[ReadingOptions],
) -> Task:
    """Load a task: its rows, classes, splits and votes.

    Args:
        source: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        rules: Rules that supply or replace the task's own, in any form that `load_rules` takes.
        hold_out: Whether to set a table's rows aside for a study. If not, `valid` has every
            labelled row that is neither marked `test` nor a development row.
    """
    return load(Source.of(source, rules, **reading), hold_out)


def load(source: Source, for_study: bool = False) -> Task:
    """For a study, a user's table gets the splits that it does not mark."""
    if source.transfer is not None:
        return transferred_task(source, load, for_study)
    data = source.data
    classes = None if source.classes is None else read_classes(source.classes)
    if is_project(data):
        task = _read_project(source)
        task = splits.hold_out(apart_from_pool(task)) if for_study else task
    elif is_own_rows(source):
        task = _read_table(source, classes)
        if not task.whole.labelled_rows.size:
            task = replace(task, label_type=type_of_names(source.classes))
        task = splits.hold_out(task) if for_study else task
    else:
        task = _read_benchmark(source)
    return task if classes is None else described(task, classes)


def is_own_rows(source: Source) -> bool:
    """Whether it is a user's table, or CoNLL columns."""
    data = source.data
    return is_own_table(data) or (not is_catalog_name(data) and is_conll(data, source.encoding))


def apart_from_pool(task: Task) -> Task:
    """A project's random labels are in its pool too, where a study would take them for gold."""
    return task.revoking(Role.POOL, task.has(Role.VALID))


def _read_project(source: Source) -> Task:
    live = Live(Path(str(source.data)), None if source.rules is None else load_rules(source.rules))
    own = live.settings.columns
    if source.encoding or source.columns not in (
        own,
        Columns(),
        Columns(multi_label=own.multi_label),
    ):
        raise BoxwrenchError(
            f"{source.data} is a project, whose {SETTINGS_FILE} says how to read its table."
        )
    return live.now().task


def _read_table(source: Source, classes: dict[str, str] | None) -> Task:
    data, encoding = source.data, source.encoding
    rules = None if source.rules is None else load_rules(source.rules)
    if classes is not None:
        rules = declaring(rules, classes)
    name = Path(data).resolve().stem if isinstance(data, str | os.PathLike) else "frame"
    if is_conll(data, encoding):
        table = read_conll(Path(str(data)), encoding)
    else:
        table = read_table(data, encoding, source.columns)
    return task_from_table(name, table.without_empty_rows(), source.columns, rules)


def _read_benchmark(source: Source) -> Task:
    """A task that comes with its splits."""
    data = source.data
    if is_catalog_name(data):
        _refuse_columns(data, look_up(str(data))[0].kind, source.columns)
        return load_catalog_task(str(data), source.rules)
    task = data if isinstance(data, Task) else _read_folder_or_zip(data)
    _refuse_columns(task.name, task.kind, source.columns)
    if source.rules is None:
        return task
    rules = kind_named(task.kind).rules_for(task, load_rules(source.rules))
    return rules.apply_to(task, fixed_classes=task is not data)


def _refuse_columns(name: object, kind: str, columns: Columns) -> None:
    if (asked := kind_asked(columns)) not in (None, kind):
        raise BoxwrenchError(f"{name} comes as a {kind} task, and cannot be read as {asked}.")
    if columns != Columns(multi_label=columns.multi_label):
        raise BoxwrenchError(
            f"{name} is not a table, so it has no columns or sheets to choose from."
        )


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
