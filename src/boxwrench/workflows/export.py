"""Exporting a task for WRENCH."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.files import PathLike, atomic_folder, check_own_folder, guarding
from boxwrench.io.wrench_export import exported_files
from boxwrench.kinds import kind_named, supports
from boxwrench.loading.source import ReadingOptions, Source, TaskSource
from boxwrench.progress import note
from boxwrench.rules import RulesSource
from boxwrench.study.splits import halved
from boxwrench.task import Role, Task
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.tasks import load


@checking_keywords
def export(
    task: TaskSource,
    *,
    out: PathLike,
    rules: RulesSource | None = None,
    **reading: Unpack[ReadingOptions],
) -> Task:
    """Write a task and its votes in the WRENCH format, and return it as written.

    A table is split as for a study, except that labelled rows are halved instead of
    cross-validated, and development rows go to train.json. A row's id is its number, and an
    unlabelled row has the label −1. rule_names.json names the vote columns. A rule that votes for a
    group of classes cannot be exported.

    Args:
        task: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        out: The folder to write. It must be new, empty, or hold only an earlier export.
        rules: Rules that supply or replace the task's own, in any form that `load_rules` takes.
    """
    source = Source.of(task, rules, **reading)
    check_own_folder(out, exported_files)
    with guarding(out):
        loaded = load(source, for_study=True)
    if not supports(loaded.kind, "export"):
        raise BoxwrenchError("WRENCH has one class a row. `boxwrench label` writes several.")
    if len(loaded.classes) < 2:
        raise BoxwrenchError(
            f"{loaded.name} needs two classes or more from its labels and rules; it has "
            f"{listed(loaded.classes) or 'none'}."
        )
    exported = _in_three_splits(loaded)
    with atomic_folder(out) as folder:
        kind_named(exported.kind).write_wrench(exported, folder)
    _warn_of_gaps(exported)
    return exported


def _in_three_splits(task: Task) -> Task:
    """WRENCH knows neither folds nor development rows."""
    if task.folds is not None:
        note("WRENCH does not cross-validate, so the labelled rows are divided in two.")
        task = halved(task)
    if task.development is not None:
        absent = ~np.isin(task.development.rows.fingerprints(), task.train.rows.fingerprints())
        task = task.granting(Role.POOL, task.rows_with(Role.DEVELOPMENT)[absent])
        task = task.revoking(Role.DEVELOPMENT)
        if len(set(task.train.ids)) < len(task.train):
            ids = [str(row) for row in range(len(task.whole))]
            task = replace(task, whole=replace(task.whole, ids=ids))
    return task


def _warn_of_gaps(task: Task) -> None:
    if not task.train.votes.n_rules:
        warn("The task has no rules, so every row's weak_labels is empty. Give some with --rules.")
    if task.whole.votes.signed is not None:
        warn("WRENCH has no votes against a class. The export holds the votes that they leave.")
    splits = {"train.json": task.train, "valid.json": task.valid, "test.json": task.test}
    if empty := [name for name, split in splits.items() if not len(split)]:
        warn(f"{' and '.join(empty)}: no rows, which WRENCH cannot load. Label more rows.")
