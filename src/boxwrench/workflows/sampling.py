"""Drawing a development set into a sheet, and merging the filled sheet back."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, blaming, warn
from boxwrench.io.files import PathLike, guarding
from boxwrench.io.tables import (
    Columns,
    Table,
    TableSource,
    check_writable,
    is_frame,
    is_table,
    read_table,
    with_columns,
    write_table,
)
from boxwrench.io.tables.cells import without_mixed
from boxwrench.io.tables.label_cells import Known, in_type, label_type, read_labels
from boxwrench.io.tables.labels import warn_of_near_matches
from boxwrench.io.tables.writing import guard_notice
from boxwrench.kinds import supports
from boxwrench.kinds.detection import as_rules_say, kind_of_table
from boxwrench.loading.classes import read_classes
from boxwrench.loading.source import Source, TaskOptions, TaskSource
from boxwrench.progress import note
from boxwrench.project.settings import is_project
from boxwrench.project.sheets import (
    ID_PREFIX,
    Answer,
    check_agreement,
    check_new_sheet,
    make_sheet,
    random_order,
    read_answers,
)
from boxwrench.rules import RuleSet
from boxwrench.rules.writing import record_rows, recording_rules
from boxwrench.task import JOINER, Role, Split, Task, class_key, has_label, label_texts
from boxwrench.text import has_content
from boxwrench.workflows.analysis import load_for_design
from boxwrench.workflows.keywords import checking_keywords
from boxwrench.workflows.project import Project


@checking_keywords
def sample(
    task: TaskSource,
    *,
    out: PathLike | None = None,
    rules: PathLike | None = None,
    size: int = 250,
    seed: int = 0,
    with_labels: bool = False,
    **reading: Unpack[TaskOptions],
) -> pl.DataFrame:
    """Draw distinct rows of the pool to label and read while writing rules.

    Returns the sheet, with the columns `id`, `text` and `label`.

    Args:
        task: A project's folder, a table, a frame, a catalog name, or a WRENCH folder or zip.
        out: Also write the sheet to this new file.
        rules: A `.toml` or `.py` rules file, which records the rows, so that they stay out of
            validation and test and are not drawn again. A missing TOML file is created.
        size: How many rows to draw.
        seed: The seed of the draw.
        with_labels: Fill the sheet with the labels that the task has for these rows.
    """
    check_new_sheet(size, out)
    if is_project(task):
        return _sample_project(Project(str(task)), out, rules, size, with_labels)
    given = None if rules is None else recording_rules(Path(rules))
    blank = None if given is None else RuleSet((), kind=given.kind)
    loaded = load_for_design(Source.of(task, blank, **reading))
    drawn = draw_rows(loaded, () if given is None else given.development, size, seed)
    sheet = make_sheet(drawn.rows, _labels(loaded, drawn, with_labels))
    if out is not None:
        write_table(sheet, out)
    if rules is not None:
        record_rows(Path(rules), drawn.rows.fingerprints())
    return sheet


def _sample_project(
    project: Project, out: PathLike | None, rules: PathLike | None, size: int, with_labels: bool
) -> pl.DataFrame:
    if with_labels:
        raise BoxwrenchError("A project's sheets start empty. `boxwrench labels` gives its labels.")
    if rules is not None:
        recording_rules(Path(rules))
    sheet = project.next(size, random_share=1, out=out)
    if rules is not None:
        record_rows(Path(rules), sheet["id"].str.strip_prefix(ID_PREFIX).to_list())
    return sheet


def draw_rows(task: Task, recorded: Sequence[str], size: int, seed: int) -> Split:
    """Rows in the order of a hash of their content, so that their order in the table has no say."""
    drawn_from = Role.POOL if task.train else Role.VALID
    pool = task.whole.take(task.rows_with(drawn_from))
    marks = pool.rows.fingerprints()
    taken = set(recorded)
    # Drawing a copy of a validation or test row would cost that split the row.
    for rows in map(task.rows_with, (Role.VALID, Role.TEST, Role.DEVELOPMENT)):
        if not task.has(drawn_from)[rows].all():
            taken.update(task.whole.rows.take(rows).fingerprints())
    wanted = has_content(pool.rows.frame["text"]).arg_true().reverse()
    free = {marks[row]: row for row in wanted if marks[row] not in taken}
    if not free:
        raise BoxwrenchError(f"{task.name} has no rows left to draw.")
    if len(free) < size:
        warn(f"Only {len(free):,} distinct rows are left to draw, not {size:,}.")
    order = random_order(pl.Series(list(free)), seed)[:size]
    return pool.take(np.array(list(free.values()))[order])


def _labels(task: Task, drawn: Split, wanted: bool) -> list[str | None]:
    if not wanted:
        return [None] * len(drawn)
    if not supports(task.kind, "sheets"):
        raise BoxwrenchError("A sheet has one label for each row, so it cannot hold tags.")
    if not has_label(drawn.labels).any():
        raise BoxwrenchError(f"The pool of {task.name} has no labels to fill the sheet with.")
    return label_texts(drawn.labels, task.classes)


@checking_keywords
def merge(
    table: TableSource,
    sheets: TableSource | Sequence[TableSource],
    *,
    out: PathLike | None = None,
    rules: PathLike | None = None,
    verbatim: bool = False,
    **reading: Unpack[TaskOptions],
) -> Any:
    """Copy a table, with the labels of one or more sheets that `sample` drew.

    Returns a frame of the kind that was given, or a Polars frame for a file.

    Args:
        table: The file or frame that the sheets were drawn from.
        sheets: A filled sheet, or a list of them.
        out: Also write the copy to this file, which cannot be an input or hold other labels.
        rules: A rules file that records the labelled rows as its development rows.
        verbatim: In CSV, do not guard cells that a spreadsheet would run as formulas.
    """
    sources = list(sheets) if isinstance(sheets, list | tuple) else [sheets]
    if is_project(table):
        raise BoxwrenchError(f"{table} is a project, which takes sheets with `boxwrench add`.")
    if not is_table(table):
        raise BoxwrenchError(f"Labels merge into a table, and {table} is not one.")
    check_writable(out)
    source = Source.of(table, **reading)
    columns = source.columns
    with guarding(out):
        known: RuleSet | Known = Known() if rules is None else recording_rules(Path(rules))
        if isinstance(known, RuleSet):
            columns = as_rules_say(columns, known)
        if source.classes is not None:
            known = Known(listed := list(read_classes(source.classes)), listed)
        answers = _read_sheets(sources, Columns(multi_label=columns.multi_label), known)
        read = read_table(table, source.encoding, columns)
    if not supports(kind_of_table(read, columns, None).name, "sheets"):
        raise BoxwrenchError(
            f"The labels of {read.name} are spans, and a sheet merges only classes. Write the "
            "drawn rows' spans into the table itself."
        )
    header = read.find(columns.label or "label")
    name = header or columns.label or "label"
    columns = Columns(columns.text, name, columns.split, multi_label=columns.multi_label)
    labels = _merged_labels(read if header else _unlabelled(read, name), columns, answers, known)
    added = labels.alias(name).to_frame()
    if out is not None:
        merged = replace(read, frame=read.frame.with_columns(added))
        _refuse_to_drop_labels(Path(out), merged, columns, answers, known)
        written = write_table(merged.frame, out, verbatim=verbatim)
        if written.guarded:
            note(guard_notice(written.guarded))
    if rules is not None:
        record_rows(Path(rules), list(answers))
    return with_columns(table if is_frame(table) else without_mixed(read.frame), added)


def _read_sheets(
    sources: Sequence[TableSource], columns: Columns, known: RuleSet | Known
) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for source in sources:
        for row, answer in read_answers(read_table(source), columns.multi_label, known).items():
            check_agreement(answer, answers.setdefault(row.removeprefix(ID_PREFIX), answer))
    return answers


def _unlabelled(table: Table, name: str) -> Table:
    return replace(table, frame=table.frame.with_columns(pl.lit(None, pl.String).alias(name)))


def _merged_labels(
    table: Table, columns: Columns, answers: dict[str, Answer], known: RuleSet | Known
) -> pl.Series:
    """The label column, in which each answer goes to the first row with its text."""
    marks = table.rows(columns).fingerprints()
    names, counts, _ = read_labels(table, columns, known)
    waiting, labels = dict(answers), table.strings(str(columns.label), lists=True).to_list()
    for row in table.splits(columns).ne_missing("test").arg_true():
        if answer := waiting.pop(marks[row], None):
            check_agreement(answer, Answer(names[row] or answer.label, table.place(row)))
            if names[row] is None:
                labels[row] = answer.label
                counts.update(answer.label.split(JOINER) if columns.multi_label else [answer.label])
    if waiting:
        answer = next(iter(waiting.values()))
        raise BoxwrenchError(
            f"{answer.place} matches no row of {table.name} ({len(waiting):,} in all). Merge into "
            "the table that the sheet was drawn from, with the same --text-column."
        )
    warn_of_near_matches(counts, ())
    cells = pl.Series(labels, dtype=pl.String)
    return in_type(cells, cells.drop_nulls().unique(), label_type(table, columns))


def _refuse_to_drop_labels(
    out: Path, merged: Table, columns: Columns, answers: dict[str, Answer], known: RuleSet | Known
) -> None:
    """An earlier copy may hold the only copy of a label. A sheet may still correct its own."""
    if not out.is_file() or not out.stat().st_size:
        return
    with blaming("The file that --out names may hold labels"):
        earlier = read_table(out, columns=columns)
    if not earlier.find(str(columns.label)):
        return
    before, after = (
        {
            (mark, class_key(name))
            for mark, name in zip(
                table.rows(columns).fingerprints(),
                read_labels(table, columns, known).names,
                strict=True,
            )
            if name and mark not in answers
        }
        for table in (earlier, merged)
    )
    if lost := before - after:
        raise BoxwrenchError(
            f"{out} holds {len(lost):,} labels that this merge would drop. Give every sheet, each "
            f"with its own --merge, or merge into {out} as the table, with a new --out."
        )
