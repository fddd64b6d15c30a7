"""What the Label screen asks for: the next texts, and a place for each answer."""

import threading
import time
from typing import Annotated, Any

import msgspec
import polars as pl
from msgspec import Meta

from boxwrench.errors import BoxwrenchError
from boxwrench.fitting.choosing import RANDOM_SHARE, how_many_random
from boxwrench.io.tables.cells import as_names, without_mixed
from boxwrench.project.changes import Outdated
from boxwrench.project.drawing import next_rows
from boxwrench.project.live import Snapshot
from boxwrench.project.records import Drawn, Row
from boxwrench.project.search import MOST_SHOWN
from boxwrench.rules.views import shown_texts
from boxwrench.task import NONE
from boxwrench.web.workbench.bench import Bench

_SECONDS_HELD = 600


class Message(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Wanted(Message):
    size: Annotated[int, Meta(ge=1, le=10)] = 1
    exclude: list[str] = []
    at_random: bool = False


class Skip(Message):
    id: str
    drawn: Drawn = "chosen"


class Answer(Skip, kw_only=True):
    """`was` is the label that the row had when it was shown. No names are `(none)`."""

    names: list[str]
    was: list[str] | None = None


class Undo(Message):
    change: int


class NewClass(Message):
    name: Annotated[str, Meta(max_length=200)]


class Labelling:
    """A row that one tab holds goes to no other for a while, unless nothing else is left."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._project = bench, bench.project
        self._held: dict[str, float] = {}
        self._lock = threading.Lock()

    def next(self, wanted: Wanted) -> dict[str, Any]:
        with self._lock:
            now, moment = self._bench.now(), time.monotonic()
            self._held = {own: end for own, end in self._held.items() if end > moment}
            rows = self._draw(now, wanted, {*wanted.exclude, *self._held})
            rows = rows or self._draw(now, wanted, set(wanted.exclude))
            self._held |= {row.id: moment + _SECONDS_HELD for row in rows}
        return {"rows": _shown(now, rows)}

    def _draw(self, now: Snapshot, wanted: Wanted, out: set[str]) -> list[Row]:
        """Random rows keep their share, and stand in while the model has chosen none."""
        out, size = out | now.ledger.drawn.keys(), wanted.size
        fit = None if wanted.at_random else self._bench.fit
        ready = [row for row in fit.chosen if row.id not in out] if fit else []
        ready = [row for row in ready if row.drawn == "chosen"]
        chosen = ready[: size - how_many_random(RANDOM_SHARE, len(out), size)]
        in_table = now.texts.rows_of(row.id for row in chosen)
        chosen = [row for row in chosen if row.id in in_table]
        if len(chosen) == size:
            return chosen
        random = next_rows(now, size - len(chosen), 1, out | in_table.keys())
        return chosen + [Row(now.texts.ids[row], "", how) for row, how in random.items()]

    def label(self, answer: Answer) -> dict[str, Any]:
        """Gives `theirs`, and stores nothing, if the row's label is no longer what it `was`."""
        now = self._bench.now()
        row, names = _row(now, answer), answer.names or [NONE]
        try:
            return {"change": self._project.label(row, names, was=answer.was)}
        except Outdated:
            ledger = self._bench.now().ledger
            theirs = ledger.labels[row.id].names
            is_same = ledger.as_now(names) == (theirs or (NONE,))  # as when it is sent again
            return {"change": None} if is_same else {"theirs": theirs}

    def skip(self, skip: Skip) -> dict[str, Any]:
        return {"change": self._project.skip(_row(self._bench.now(), skip))}

    def undo(self, undo: Undo) -> dict[str, Any]:
        if undo.change not in self._bench.now().ledger.undone:
            self._project.undo(undo.change)
        return {}

    def add_class(self, new: NewClass) -> dict[str, Any]:
        return {"change": self._project.add_class(new.name)}


def _row(now: Snapshot, given: Skip) -> Row:
    if (row := now.texts.rows_of([given.id]).get(given.id)) is not None:
        return Row(given.id, now.texts.rows.frame["text"][row], given.drawn)
    if label := now.ledger.labels.get(given.id):
        return Row(given.id, label.text, given.drawn)
    raise BoxwrenchError("The project's table no longer has this text.")


def _shown(now: Snapshot, rows: list[Row]) -> list[dict[str, Any]]:
    places = now.texts.rows_of(row.id for row in rows)
    taken = now.texts.rows.take([places[row.id] for row in rows])
    others = [column for column in without_mixed(taken.frame) if column.name != "text"]
    cells = {
        c.name: as_names(c) for c in others if not c.dtype.is_nested() and c.dtype != pl.Object
    }
    return [
        msgspec.structs.asdict(row)
        | {"text": text, "columns": [(name, column[i]) for name, column in cells.items()]}
        for i, (row, text) in enumerate(zip(rows, shown_texts(taken, MOST_SHOWN), strict=True))
    ]
