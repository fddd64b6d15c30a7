"""For a method that runs elsewhere: the rows that it may learn from, and its predictions."""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, did_you_mean
from boxwrench.io.cache import digest
from boxwrench.io.files import PathLike, atomic_folder, check_own_folder
from boxwrench.io.tables import Table, read_table, write_table
from boxwrench.kinds import supports
from boxwrench.metrics import Predictions
from boxwrench.study.records import Record, Run
from boxwrench.study.runner import Study
from boxwrench.task import Role, class_key

_FILES = ("rows.jsonl", "budgets.jsonl", "classes.jsonl")
_KEY = ("seed", "budget", "row")


def write_rows(study: Study, folder: PathLike) -> None:
    """The only labels in these files are those of the budgets."""
    _require_classes(study)
    task, names = study.task, pl.Series(study.task.classes)
    check_own_folder(
        folder, lambda path: _FILES if all((path / f).exists() for f in _FILES) else ()
    )
    votes, test_folds = task.whole.votes, np.full(len(task.whole), np.nan)
    for fold, test in enumerate(study.draws.test_by_fold):
        test_folds[test] = fold
    rows = task.whole.rows.for_models().frame.with_row_index("row")
    rows = rows.with_columns(
        votes=pl.Series(votes.to_dense()).arr.to_list(),
        pool=task.has(Role.POOL),
        test_fold=pl.Series(test_folds).fill_nan(None).cast(pl.Int64),
    )
    budgets = []
    for job in (job for job in study.jobs if job.curve == "supervised"):
        [labels] = study.draws.labels_of(job).budgets
        draw = {"seed": job.seed, "budget": job.sizes[0], "fold": job.fold}
        budgets.append(pl.DataFrame(draw | {"row": labels.rows, "label": names[labels.values]}))
    with atomic_folder(folder) as new:
        for name, frame in zip(
            _FILES, (rows, pl.concat(budgets), names.to_frame("name")), strict=True
        ):
            write_table(frame, new / name)


def curve_name(file: PathLike) -> str:
    return Path(file).stem


def read_predictions(study: Study, file: PathLike) -> Record:
    """One for every seed, budget and test row. Those of further seeds and budgets are left out."""
    _require_classes(study)
    table, draws = read_table(file), study.draws
    index = {class_key(name): label for label, name in enumerate(study.task.classes)}
    columns = [_column(table, name) for name in (*_KEY, "prediction")]
    found, tested = {}, set(draws.test.tolist())
    for at, (*numbers, name) in enumerate(zip(*columns, strict=True)):
        if not all(number.isdecimal() for number in numbers):
            raise BoxwrenchError(f"{table.place(at)}: seed, budget and row must be whole numbers.")
        if (key := tuple(map(int, numbers))) in found:
            raise BoxwrenchError(f"{table.place(at)}: this seed, budget and row came before.")
        if key[-1] not in tested:
            raise BoxwrenchError(f"{table.place(at)}: {key[-1]} is not a test row of this study.")
        if class_key(name) not in index:
            hint = did_you_mean(name, study.task.classes)
            raise BoxwrenchError(f"{table.place(at)}: {name!r} is not the name of a class.{hint}")
        found[key] = index[class_key(name)]
    runs, seeds = [], range(1, study.settings.seeds + 1)
    for seed, size, (fold, test) in product(
        seeds, draws.outline.sizes, enumerate(draws.test_by_fold)
    ):
        if lacking := [row for row in test.tolist() if (seed, size, row) not in found]:
            raise BoxwrenchError(
                f"{table.name} has no prediction for seed {seed}, budget {size} and row "
                f"{lacking[0]}. Give the options with which the rows were written."
            )
        predictions = Predictions([found[seed, size, row] for row in test.tolist()])
        runs.append(
            Run(
                curve=curve_name(file),
                label_model=None,
                predictions=predictions,
                labels=size,
                seed=seed,
                fold=fold,
            )
        )
    return Record(key=digest(runs), runs=runs, warnings=[], seconds=0.0)


def _column(table: Table, name: str) -> list[str]:
    if (header := table.find(name)) is None:
        raise BoxwrenchError(
            f"{table.name} has no column {name!r}. It needs seed, budget, row and prediction."
        )
    return table.strings(header).fill_null("").str.strip_chars().to_list()


def _require_classes(study: Study) -> None:
    if not supports(study.task.kind, "plug-ins"):
        raise BoxwrenchError("--write-rows and --predictions need one class a row.")
