"""Label cells that hold several classes: names joined by `|`, or a list."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import polars as pl

from boxwrench.errors import BoxwrenchError, warn
from boxwrench.io.tables.table import Table
from boxwrench.task import JOINER, NONE, class_key

_ITEM = r"""'([^'\\]*)'|"([^"\\]*)"|(-?[0-9]+(?:\.[0-9]+)?)"""
_PYTHON_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})(?![0-9])[\s,]*)*+\]")


def list_in(text: str) -> list[str] | None:
    """The items of a list as JSON, Python or NumPy writes it, or None for plain text.

    Anything more nested is a `ValueError`.
    """
    if text[:1] not in ("[", "{"):
        return None
    try:
        items = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        is_flat = _PYTHON_LIST.fullmatch(text)
        if not is_flat and not text.startswith(("{'", "['", "[{", "[[", "[(")):
            return None
        items = list(map("".join, re.findall(_ITEM, text))) if is_flat else None
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        raise ValueError(text)
    return [str(item).strip() for item in items if item is not None]


def check_joinable(classes: Iterable[str]) -> None:
    for name in classes:
        if JOINER in name or class_key(name) == NONE:
            raise BoxwrenchError(
                f"With several classes a row, {name!r} cannot be a class: {JOINER} joins classes, "
                f"and {NONE} says that there is none."
            )


@dataclass(frozen=True)
class Items:
    """A table with a row for each item of another's label cells, to be read as single labels."""

    table: Table
    owners: pl.Series  # each item's row in the other table
    says_none: pl.Series  # for each row of the other table

    @classmethod
    def of(cls, table: Table, header: str) -> "Items":
        cells = table.strings(header, lists=True).fill_null("")
        split, with_none = {}, []
        for cell in cells.unique(maintain_order=True):
            items = _items(cell)
            split[cell] = [item for item in items if class_key(item) != NONE]
            if len(split[cell]) < len(items):
                with_none.append(cell)
                if split[cell]:
                    raise BoxwrenchError(
                        f"{table.place((cells == cell).arg_true()[0])}: the label {cell[:80]!r} "
                        f"has {NONE} beside a class. Remove one of them."
                    )
        if 2 * (empty := (cells == "[]").sum()) > (cells != "").sum():
            warn(
                f"{table.name}: {empty:,} rows have an empty list, which says that they were read "
                "and have no class. If they are unlabelled, leave their cells empty."
            )
        lists = pl.DataFrame({"item": cells.replace_strict(split, return_dtype=pl.List(pl.String))})
        long = lists.with_row_index("row").explode("item", empty_as_null=False)
        frame = table.frame[long["row"]].with_columns(long["item"].alias(header))
        numbers = table.row_numbers[long["row"].to_numpy()]
        return cls(
            replace(table, frame=frame, row_numbers=numbers), long["row"], cells.is_in(with_none)
        )

    def joined(self, names: pl.Series, classes: Iterable[str]) -> pl.Series:
        """Each row's classes as one text, given the class of each item. Null if unlabelled."""
        spelled = {class_key(name): name for name in classes}
        one_way = {name: spelled[class_key(name)] for name in names.drop_nulls().unique()}
        found = pl.DataFrame({"row": self.owners, "name": names.replace(one_way)}).drop_nulls()
        by_row = found.group_by("row").agg(pl.col("name").unique().sort().str.join(JOINER))
        blank = pl.select(label=pl.when(self.says_none).then(pl.lit(NONE))).to_series()
        return blank.scatter(by_row["row"], by_row["name"])


def _items(cell: str) -> list[str]:
    """The first keeps its leading space, which may show that it is the end of a text."""
    try:
        listed = list_in(cell.strip())
    except ValueError:
        return [cell]  # to be refused, with its row, as a single label is
    if listed == []:
        return [NONE]
    first, *others = (cell if listed is None else JOINER.join(listed)).split(JOINER)
    return [item for item in (first, *map(str.strip, others)) if item.strip()]
