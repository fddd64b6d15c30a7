"""Exporting a task for WRENCH."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.files import PathLike, refuse_to_replace
from boxwrench.io.wrench_export import FILES, write_wrench
from boxwrench.loading.tables import halves
from boxwrench.progress import note
from boxwrench.rules import RulesSource
from boxwrench.task import UNKNOWN, Split, Task
from boxwrench.workflows.tasks import TaskSource, load_task
from boxwrench.workflows.transfer import Transfer, inputs_of


def export(
    task: TaskSource,
    *,
    out: PathLike,
    rules: RulesSource | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    split_column: str | None = None,
    encoding: str | None = None,
    transfer: Transfer | str | None = None,
) -> Task:
    """Write a task and its votes to the folder `out` in the WRENCH format; return it as written.

    The folder must be new, empty, or hold only an earlier export.
    """
    refuse_to_replace(out, task, rules, *inputs_of(transfer))
    _require_replaceable(Path(out))
    loaded = load_task(
        task,
        rules=rules,
        text_column=text_column,
        label_column=label_column,
        split_column=split_column,
        encoding=encoding,
        transfer=transfer,
    )
    if len(loaded.classes) < 2:
        raise BoxwrenchError(
            f"{loaded.name} needs two classes or more from its labels and rules; it has "
            f"{listed(loaded.classes) or 'none'}."
        )
    exported = _in_three_splits(loaded)
    write_wrench(exported, out)
    _warn_of_gaps(exported)
    return exported


def _require_replaceable(folder: Path) -> None:
    if folder.is_file():
        raise BoxwrenchError(f"Cannot write the folder {folder}: it is a file.")
    if others := sorted({path.name for path in folder.glob("*")} - FILES - {".DS_Store"}):
        raise BoxwrenchError(
            f"{folder} holds files that are not from an export ({listed(others, 3)}). "
            "Choose a new or empty folder."
        )


def _in_three_splits(task: Task) -> Task:
    """WRENCH knows neither folds nor development rows."""
    if task.folds is not None:
        valid, test = map(task.valid.take, halves(task.valid.rows, np.arange(len(task.valid))))
        note("WRENCH does not cross-validate, so the labelled rows are divided in two.")
        task = replace(task, valid=valid, test=test, folds=None)
    if task.development is not None:
        marks = set(task.train.rows.fingerprints())
        absent = np.flatnonzero([m not in marks for m in task.development.rows.fingerprints()])
        train = Split.concat([task.train, task.development.take(absent)])
        if len(set(train.ids)) < len(train):
            train = replace(train, ids=[str(row) for row in range(len(train))])
        task = replace(task, train=train, development=None)
    return task


def _warn_of_gaps(task: Task) -> None:
    if not task.train.votes.n_rules:
        warn("The task has no rules, so every row's weak_labels is empty. Give some with --rules.")
    splits = {"train.json": task.train, "valid.json": task.valid, "test.json": task.test}
    if empty := [name for name, split in splits.items() if not len(split)]:
        warn(f"{' and '.join(empty)}: no rows, which WRENCH cannot load. Label more rows.")
    if task.kind == "tagging" and (task.train.labels == UNKNOWN).any():
        warn("WRENCH needs a tag for every token, so unlabelled training tokens are tagged O.")
