"""Sheets to label in a spreadsheet: drawing their rows, writing them, and reading them back."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike
from boxwrench.io.tables import Columns, Table, check_writable
from boxwrench.io.tables.label_cells import Known, read_labels, warn_of_marks
from boxwrench.rules import RuleSet
from boxwrench.rules.views import shown_texts
from boxwrench.task import JOINER, Rows, class_key
from boxwrench.votes import Ints

# Keeps a spreadsheet from reading a fingerprint such as 12e345678901 as a number.
ID_PREFIX = "r"
_ID = rf"(?i)^\s*{ID_PREFIX}[0-9a-f]{{12}}\s*$"
_CHARACTERS_SHOWN = 15_000


class Answer(NamedTuple):
    """A filled row. `text_id` is the id of the text beside it, which may have been edited."""

    label: str
    place: str
    text_id: str | None = None


def ids_of(rows: Rows) -> pl.Series:
    """Ids follow the content, so a label stays with its text wherever that moves."""
    return (ID_PREFIX + pl.Series(rows.fingerprints(), dtype=pl.String)).alias("id")


def random_order(ids: pl.Series, seed: int) -> Ints:
    """By a hash of each id. Rows that join a table later fall into the order where they belong."""
    keys = (f"{seed} {each.removeprefix(ID_PREFIX)}".encode() for each in ids)
    hashes = b"".join(hashlib.sha256(key).digest()[:8] for key in keys)
    return np.argsort(np.frombuffer(hashes, dtype=">u8"), kind="stable")


def check_new_sheet(size: int, out: PathLike | None) -> None:
    if size < 1:
        raise BoxwrenchError(f"The size must be at least 1; got {size}.")
    check_writable(out)
    if out is not None and Path(out).exists():
        raise BoxwrenchError(f"{out} exists and may hold labels. Name a new sheet with --out.")


def make_sheet(rows: Rows, labels: Sequence[str | None] | None = None) -> pl.DataFrame:
    texts = pl.Series(shown_texts(rows, _CHARACTERS_SHOWN), dtype=pl.String)
    cells = pl.Series(labels or [None] * len(rows), dtype=pl.String)
    return pl.DataFrame({"id": ids_of(rows), "text": texts, "label": cells})


def has_ids(table: Table) -> bool:
    """Whether it is a sheet, and not a table with ids of its own."""
    header = table.find("id")
    return header is not None and table.strings(header).str.contains(_ID).any()


def sheet_ids(sheet: Table) -> pl.Series:
    if not (sheet.find("id") and sheet.find("label")):
        raise BoxwrenchError(f"{sheet.name} needs the columns id and label that it came with.")
    typed = sheet.strings(sheet.require("id", "")).fill_null("").str.strip_chars()
    return ID_PREFIX + typed.str.to_lowercase().str.strip_prefix(ID_PREFIX)


def read_answers(sheet: Table, multi_label: bool, known: RuleSet | Known) -> dict[str, Answer]:
    """The rows that have a label, by id."""
    sheet_ids(sheet)
    labels, _, marks = read_labels(sheet, Columns(multi_label=multi_label), known)
    warn_of_marks(sheet.name, marks)
    return answers_in(sheet, labels)


def answers_in(sheet: Table, labels: pl.Series) -> dict[str, Answer]:
    if not labels.count():
        raise BoxwrenchError(f"{sheet.name} has no labels yet. Fill in its label column.")
    ids, header = sheet_ids(sheet), sheet.find("text")
    of_texts = ids_of(Rows.from_texts(sheet.strings(header).to_list())) if header else ids
    answers: dict[str, Answer] = {}
    for row in labels.is_not_null().arg_true():
        answer = Answer(labels[row], sheet.place(row), of_texts[row])
        check_agreement(answer, answers.setdefault(ids[row], answer))
    _refuse_mixed_up(answers, set(ids))
    return answers


def check_agreement(new: Answer, old: Answer) -> None:
    if set(class_key(new.label).split(JOINER)) != set(class_key(old.label).split(JOINER)):
        raise BoxwrenchError(
            f"{new.place} says {new.label!r}, but {old.place} says {old.label!r} for the same "
            "text. Change one of them."
        )


def _refuse_mixed_up(answers: dict[str, Answer], ids: set[str]) -> None:
    for own, answer in answers.items():
        if answer.text_id != own and answer.text_id in ids:
            raise BoxwrenchError(
                f"{answer.place} has the id of one row and the text of another, as happens when "
                "only some columns are sorted. Undo that, and sort the whole sheet."
            )
