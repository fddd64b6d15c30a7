"""A table as it was read, and what its columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from boxwrench.errors import BoxwrenchError, did_you_mean, listed
from boxwrench.io.tables.cells import MIXED, as_names, as_text, is_missing, unguarded, unreadable
from boxwrench.io.tables.cut_texts import follows_text, refuse_cut_texts
from boxwrench.io.tables.entities import entity_columns
from boxwrench.task import Rows, class_key
from boxwrench.votes import Ints

# A path, or a pandas or Polars frame. pandas is optional, so its type cannot be named here.
TableSource = Any

_SPLITS = {
    "train": "train",
    "valid": "valid",
    "dev": "valid",
    "validation": "valid",
    "test": "test",
}


class Columns(msgspec.Struct, frozen=True):
    """Which columns to read. Left as None, `label` and `split` are used where they exist."""

    text: tuple[str, ...] = ("text",)
    label: str | None = None
    split: str | None = None
    sheet: str | None = None  # of a workbook
    multi_label: bool = False  # a label cell may hold several classes

    @classmethod
    def named(
        cls,
        text: str | Sequence[str] | None,
        label: str | None = None,
        split: str | None = None,
        sheet: str | None = None,
        multi_label: bool = False,
    ) -> "Columns":
        """Columns from the arguments of a public function."""
        texts = (text,) if isinstance(text, str) else tuple(text or ["text"])
        return cls(texts, label, split, sheet, bool(multi_label))


def column_key(name: str) -> str:
    """Headers match whatever their case, and with spaces, hyphens and underscores alike."""
    spaced = class_key(name).replace("\ufeff", "").replace("_", " ").replace("-", " ")
    return " ".join(spaced.split())


@dataclass(frozen=True, eq=False)
class Table:
    """Some or all of a table's rows, with every column as it was.

    `row_numbers` count from 1, as a spreadsheet or an editor shows them. `dropped` counts the
    wholly empty rows left out, and `repeated` holds the headers that occurred twice.
    """

    name: str
    frame: pl.DataFrame
    row_numbers: Ints
    dropped: int = 0
    repeated: frozenset[str] = frozenset()
    separator: str | None = None  # of a delimited file

    def __len__(self) -> int:
        return self.frame.height

    def place(self, row: int) -> str:
        return f"{self.name}, row {self.row_numbers[row]}"

    def filter(self, kept: pl.Series) -> "Table":
        numbers = self.row_numbers[kept.to_numpy()]
        return replace(self, frame=self.frame.filter(kept), row_numbers=numbers)

    def without_empty_rows(self) -> "Table":
        empty = pl.repeat(True, len(self), eager=True)
        for column in self.frame:
            is_text = column.dtype == pl.String
            empty &= column.str.strip_chars().fill_null("") == "" if is_text else column.is_null()
            if not empty.any():
                return self
        return replace(self.filter(~empty), dropped=self.dropped + int(empty.sum()))

    def find(self, name: str) -> str | None:
        """The header that `name` refers to, if there is one."""
        key = column_key(name)
        alike = [found for found in self.frame.columns if column_key(found) == key]
        matches = [name] if name in alike else alike
        if len(matches) > 1 or self.repeated.intersection(matches):
            raise BoxwrenchError(f"{self.name} has more than one column {name!r}. Rename one.")
        return matches[0] if matches else None

    def require(self, name: str, option: str) -> str:
        if (found := self.find(name)) is None:
            raise BoxwrenchError(
                f"{self.name} has no column {name!r}. Its columns are "
                f"{listed(self.frame.columns, 30)}.{did_you_mean(name, self.frame.columns)} "
                f"Choose one with {option}."
            )
        return found

    def strings(self, header: str, lists: bool = False) -> pl.Series:
        """A column of single values as text. With `lists`, it may also hold lists, as JSON."""
        column = self.frame[header]
        if column.dtype == pl.Binary:  # as older programs write text to Parquet
            try:
                column = column.cast(pl.String)
            except pl.exceptions.PolarsError as error:
                row = [c and c.decode(errors="ignore").encode() != c for c in column].index(True)
                place = f"{self.place(row)}: column {header!r}"
                raise BoxwrenchError(f"{place} is not UTF-8.") from error
        if column.dtype != pl.String and (bad := unreadable(column, lists).arg_true()).len():
            kind = column.struct[1][bad[0]] if column.dtype == MIXED else "list or an object"
            raise BoxwrenchError(
                f"{self.place(bad[0])}: column {header!r} holds a {kind}, where one text or "
                "number is needed."
            )
        return unguarded(as_names(column)) if self.separator else as_names(column)

    def rows(self, columns: Columns) -> Rows:
        """What rules and models may see: the joined text, and all columns but label and split."""
        headers = [self.require(name, "--text-column") for name in columns.text]
        hidden = {self.header(columns.label, "label"), self.header(columns.split, "split")}
        if both := hidden.intersection(headers):
            raise BoxwrenchError(
                f"{self.name}: column {both.pop()!r} cannot be both text and the label or split."
            )
        after = self.frame.columns[self.frame.get_column_index(headers[-1]) + 1 :][:1]
        if after and after[0] not in hidden and follows_text(self, after[0], columns):
            refuse_cut_texts(self, after[0])
        text = _joined([self.strings(header) for header in headers]).alias("text")
        fields = [self._field(c) for c in self.frame if c.name not in {"text", *hidden}]
        frame = pl.DataFrame([text, *fields])
        entities = entity_columns(self, text)
        return Rows(frame.with_columns(entities), "relation") if entities else Rows(frame)

    def splits(self, columns: Columns) -> pl.Series:
        """Each row's split: "train", "valid", "test" or null."""
        header = self.header(columns.split, "split")
        if header is None:
            return pl.repeat(None, len(self), dtype=pl.String, eager=True).alias("split")
        typed = self.strings(header).str.strip_chars()
        splits = typed.str.to_lowercase().replace_strict(_SPLITS, default=None)
        if (unknown := (~is_missing(typed) & splits.is_null()).arg_true()).len():
            name = typed[unknown[0]]
            raise BoxwrenchError(
                f"{self.place(unknown[0])}: the split {name!r} is not one of "
                f"{listed(_SPLITS)}.{did_you_mean(name, _SPLITS)}"
            )
        return splits.cast(pl.String).alias("split")

    def _field(self, column: pl.Series) -> pl.Series:
        if self.separator and column.dtype == pl.String:
            return unguarded(column)
        return as_text(column) if column.dtype == MIXED else column

    def header(self, chosen: str | None, role: str) -> str | None:
        return self.find(role) if chosen is None else self.require(chosen, f"--{role}-column")


def _joined(parts: list[pl.Series]) -> pl.Series:
    if len(parts) == 1 and not parts[0].has_nulls():  # a query takes as long as encoding a text
        return parts[0]
    joined = pl.concat_str(pl.all().replace("", None), separator="\n", ignore_nulls=True)
    frame = pl.DataFrame({str(i): part for i, part in enumerate(parts)})
    return frame.select(joined.fill_null("")).to_series()


def numbered(name: str, frame: pl.DataFrame, first: int = 1) -> Table:
    return Table(name, frame, np.arange(first, first + frame.height))
