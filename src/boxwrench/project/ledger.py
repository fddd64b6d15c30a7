"""What the entries of a label store add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from boxwrench.project.records import Label
from boxwrench.task import class_key

Names = tuple[str, ...]


class Entry(NamedTuple):
    """One line of the log: a row of the table `entries`. `PRAGMA user_version` is the format.

    Entries with the same `change` were written together, at a `time` and by a `who`. A row's have
    its `id`, its whole `text`, a relation's `fields`, how it was `drawn` ("random" or "chosen";
    its first entry decides), and a hash of the `sheet`. `value` is a JSON list, by `action`:

    - `start`: ["open"] if `init` was given no list of classes, or else empty.
    - `draw`, `skip`: empty.
    - `label`: the row's classes.
    - `spans`: the row's spans, as one text.
    - `class`: the name and its description.
    - `rename`: the old name and the new.
    - `undo`: the `change` that no longer counts.
    """

    action: str
    value: Any = ()
    id: Any = None
    text: Any = None
    fields: str | None = None
    drawn: Any = None
    sheet: str | None = None
    who: str = ""
    time: str = ""
    change: int = 0
    number: int | None = None


@dataclass(eq=False)
class Ledger:
    """Rows are keyed by their ids, and classes by `class_key`."""

    entries: list[Entry] = field(default_factory=list)
    undone: set[int] = field(default_factory=set)
    classes: dict[str, tuple[str, str]] = field(default_factory=dict)  # name and description
    renamed: dict[str, str] = field(default_factory=dict)  # what a former name is now
    labels: dict[str, Label] = field(default_factory=dict)  # in the order of their first label
    opinions: dict[tuple[str, str], Names] = field(default_factory=dict)  # by id and person
    from_sheets: dict[tuple[str, str, str], Names] = field(default_factory=dict)  # and by sheet
    drawn: dict[str, Entry] = field(default_factory=dict)  # each row's first entry
    waiting: dict[str, Entry] = field(default_factory=dict)  # out on a sheet
    skipped: set[str] = field(default_factory=set)
    checked: set[str] = field(default_factory=set)  # given the same label twice running

    @property
    def revision(self) -> int:
        """The number of the latest change."""
        return self.entries[-1].change if self.entries else 0

    @property
    def has_open_classes(self) -> bool:
        """Whether labels gave the classes, or some of them, so that more may turn up."""
        first = list(takewhile(lambda entry: entry.change == 1, self.entries))
        named = {self.current(entry.value[0]) for entry in first if entry.action == "class"}
        is_open = any(entry.action == "start" and entry.value for entry in first)
        return is_open or any(name not in named for name, _ in self.classes.values())

    def after(self, entries: Sequence[Entry]) -> "Ledger":
        """A ledger with these entries too. This one stays as it is, for whoever is reading it."""
        if not entries:
            return self
        every = [*self.entries, *entries]
        if undone := {entry.value[0] for entry in entries if entry.action == "undo"}:
            ledger, entries = Ledger(undone=self.undone | undone), every
        else:
            ledger = Ledger(*(getattr(self, each.name).copy() for each in fields(self)))
        ledger.entries = every
        for entry in entries:
            if entry.action != "undo" and entry.change not in ledger.undone:
                _ACTIONS[entry.action](ledger, entry)
        return ledger

    def current(self, name: str) -> str:
        """A class as it is spelled now, after any renaming."""
        key = class_key(name)
        return self.classes[key][0] if key in self.classes else self.renamed.get(key, name)

    def as_now(self, names: Iterable[str]) -> Names:
        return tuple(sorted(set(map(self.current, names))))

    def _draw(self, entry: Entry) -> None:
        self.drawn.setdefault(entry.id, entry)
        self.waiting[entry.id] = entry

    def _skip(self, entry: Entry) -> None:
        self.drawn.setdefault(entry.id, entry)
        self.waiting.pop(entry.id, None)
        if entry.id not in self.labels:
            self.skipped.add(entry.id)

    def _label(self, entry: Entry) -> None:
        for name in self.as_now(entry.value):
            self.classes.setdefault(class_key(name), (name, ""))
        self._answer(entry)

    def _answer(self, entry: Entry) -> None:
        # A row was drawn once. No later entry turns a chosen row into a random one.
        drawn, names = self.drawn.setdefault(entry.id, entry).drawn, self.as_now(entry.value)
        self.waiting.pop(entry.id, None)
        self.skipped.discard(entry.id)
        if entry.id in self.labels and self.labels[entry.id].names == names:
            self.checked.add(entry.id)
        else:
            self.checked.discard(entry.id)
        label = Label(entry.id, entry.text, names, drawn, entry.who, entry.time, entry.fields)
        self.labels[entry.id] = label
        self.opinions[entry.id, entry.who] = names
        if entry.sheet:
            self.from_sheets[entry.id, entry.who, entry.sheet] = names

    def _class(self, entry: Entry) -> None:
        name, description = entry.value
        self.renamed.pop(key := class_key(name), None)
        self.classes[key] = self.current(name), description

    def _rename(self, entry: Entry) -> None:
        old, new = entry.value
        old_key, new_key = class_key(old), class_key(new)
        _, described = self.classes.pop(old_key, (old, ""))
        new, kept = self.classes.get(new_key, (new, ""))
        self.classes[new_key] = new, kept or described
        self.renamed = {
            key: new if class_key(name) == old_key else name
            for key, name in (self.renamed | {old_key: new}).items()
            if key != new_key
        }
        for given in (self.opinions, self.from_sheets):
            given.update({key: self.as_now(names) for key, names in given.items()})  # type: ignore[misc]
        for row, label in self.labels.items():
            self.labels[row] = replace(label, names=self.as_now(label.names))


_ACTIONS = {
    "draw": Ledger._draw,
    "start": lambda ledger, entry: None,
    "skip": Ledger._skip,
    "label": Ledger._label,
    "spans": Ledger._answer,
    "class": Ledger._class,
    "rename": Ledger._rename,
}
