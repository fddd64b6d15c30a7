"""A project's table, read once: its distinct texts, their ids, and the order to draw them in."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from boxwrench.io.conll import table_source
from boxwrench.io.tables import Table, read_table
from boxwrench.kinds import predictor_named
from boxwrench.project.ledger import Entry
from boxwrench.project.records import Label
from boxwrench.project.settings import Settings
from boxwrench.project.sheets import ids_of, random_order
from boxwrench.task import Form, Rows
from boxwrench.text import has_content
from boxwrench.votes import Ints, Mask

_ENTITIES = ("entity1", "span1", "entity2", "span2")


@dataclass(frozen=True, eq=False)
class Texts:
    """`rows`, `ids` and `is_test` have an entry for each row of `table`."""

    table: Table
    rows: Rows
    ids: pl.Series
    is_test: Mask
    seed: int

    @classmethod
    def read(cls, path: Path, settings: Settings) -> "Texts":
        source = table_source(path, settings.encoding)
        table = read_table(source, settings.encoding, settings.columns)
        return cls.of(table.without_empty_rows(), settings)

    @classmethod
    def of(cls, table: Table, settings: Settings) -> "Texts":
        form: Form = "relation" if table.find("entity1") and table.find("entity2") else "text"
        rows = predictor_named(settings.kind).rows_of(table, settings.columns, form, "")
        is_test = table.splits(settings.columns).eq_missing("test").to_numpy()
        return cls(table, rows, ids_of(rows), is_test, settings.seed)

    @cached_property
    def test_ids(self) -> set[str]:
        return set(self.ids.filter(self.is_test))

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """`id` and `row`: one row for each text that may be labelled, in the table's order."""
        every = pl.DataFrame([self.ids, self.rows.frame["text"]]).with_row_index("row")
        is_tested = self.ids.is_in(self.ids.filter(self.is_test).implode())
        usable = every.filter(has_content(every["text"]) & ~is_tested)
        # Copies may differ in case or spacing, and their order in the table must not decide.
        first = usable.filter(pl.col("text") == pl.col("text").min().over("id"))
        return first.unique("id", keep="first", maintain_order=True).select("id", "row")

    @cached_property
    def order(self) -> Ints:
        """The distinct rows, in the order in which random ones are drawn."""
        rows = self.distinct["row"].to_numpy().astype(np.int64)
        return rows[random_order(self.distinct["id"], self.seed)]

    def rows_of(self, ids: Iterable[str]) -> dict[str, int]:
        """The row of each of these ids that has one."""
        wanted = pl.Series(list(ids), dtype=pl.String).implode()
        return dict(self.distinct.filter(pl.col("id").is_in(wanted)).iter_rows())

    def content(self, rows: Iterable[int]) -> list[tuple[str, str | None]]:
        """What the store keeps of each row: its text and, as JSON, any entities."""
        taken = self.rows.take(list(rows))
        if taken.form != "relation":
            return [(text, None) for text in taken.texts]
        entities = taken.frame.select(_ENTITIES).iter_rows(named=True)
        encoded = (msgspec.json.encode(each).decode() for each in entities)
        return list(zip(taken.texts, encoded, strict=True))


def stored_rows(labels: Iterable[Label | Entry]) -> Rows:
    """The reverse of `content`."""
    found = [{"text": each.text, **msgspec.json.decode(each.fields or "{}")} for each in labels]
    if not found:
        return Rows.from_texts([])
    return Rows(pl.DataFrame(found), "relation" if "span1" in found[0] else "text")
