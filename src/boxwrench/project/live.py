"""A project kept in memory, which redoes only what a new label, rule or table depends on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.kinds import kind_named, supports
from boxwrench.loading.source import Source
from boxwrench.project import tasks
from boxwrench.project.ledger import Ledger
from boxwrench.project.records import Label
from boxwrench.project.settings import SETTINGS_FILE, STORE_FILE, Settings, read_settings
from boxwrench.project.spans import tagged_task
from boxwrench.project.store import Store
from boxwrench.project.texts import Texts
from boxwrench.rules import RuleSet
from boxwrench.task import Task

if TYPE_CHECKING:
    from boxwrench.fitting.workspace import Workspace
    from boxwrench.project.model import Model

T = TypeVar("T")


class Live:
    """`given_rules` replace the project's own."""

    def __init__(self, folder: Path, given_rules: RuleSet | None = None) -> None:
        self.folder = folder
        self.store = Store(folder / STORE_FILE)
        self.given_rules = given_rules
        self._kept: dict[str, tuple[object, Any]] = {}

    @property
    def settings(self) -> Settings:
        saved = stamp(self.folder / SETTINGS_FILE)
        return self.keep("settings", saved, lambda: read_settings(self.folder))

    def keep(self, name: str, key: object, make: Callable[[], T]) -> T:
        """The latest value of this name, which is made anew when its key changes."""
        if (kept := self._kept.get(name)) is None or kept[0] != key:
            kept = self._kept[name] = key, make()
        return kept[1]

    def texts(self) -> Texts:
        settings = self.settings
        path = self.folder / settings.table
        if not path.exists():
            raise BoxwrenchError(
                f"The project's table, {path}, is missing. Put it back, or give its new path in "
                f"{self.folder / SETTINGS_FILE}."
            )
        key = stamp(path), msgspec.structs.replace(settings, seed=0)
        read = self.keep("table", key, lambda: Texts.read(path, settings))
        return self.keep("texts", (read, settings), lambda: replace(read, seed=settings.seed))

    def rules(self) -> RuleSet:
        if self.given_rules is not None:
            return self.given_rules
        path = self.folder / self.settings.rules
        return self.keep("rules", stamp(path), lambda: tasks.read_rules(path))

    def as_source(self) -> Source:
        """The table and the rules, without the labels."""
        settings, rules = self.settings, tasks.following(self.rules(), self.store.read())
        return Source(self.folder / settings.table, rules, settings.columns, settings.encoding)

    def now(self) -> "Snapshot":
        parts = self.settings, self.store.read(), self.texts(), self.rules()
        return self.keep("now", parts, lambda: Snapshot(self, *parts))


def stamp(path: Path) -> object:
    files = sorted(path.rglob("*")) if path.is_dir() else [path] if path.exists() else []
    return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in map(Path.stat, files)]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The labels, the table and the rules at one moment, and what follows from them."""

    live: Live
    settings: Settings
    ledger: Ledger
    texts: Texts
    rules: RuleSet

    @cached_property
    def _places(self) -> tuple[dict[str, int], tuple[str, ...]]:
        """The task's row for each label that may be trained on, and the ids that the table lost."""
        ids = [each for each in self.ledger.labels if each not in self.texts.test_ids]
        found = self.texts.rows_of(ids)
        gone = tuple(sorted(each for each in ids if each not in found))
        found |= {each: row for row, each in enumerate(gone, len(self.texts.ids))}
        return {each: found[each] for each in ids}, gone

    @cached_property
    def labels(self) -> dict[int, Label]:
        """By the task's rows, in the order in which they were labelled."""
        return {row: self.ledger.labels[each] for each, row in self._places[0].items()}

    @cached_property
    def ids(self) -> pl.Series:
        """Of each of the task's rows."""
        return pl.concat([self.texts.ids, pl.Series("id", self._places[1], dtype=pl.String)])

    @cached_property
    def _unlabelled(self) -> tuple[Task, pl.Series]:
        classes = tasks.classes_of(self.ledger, self.rules, self.settings.multi_label)
        gone = self._places[1]

        def make() -> tuple[Task, pl.Series]:
            tested = tasks.tested_cells(self.texts, self.settings, self.ledger)
            lost = [self.ledger.labels[each] for each in gone]
            return tasks.unlabelled_task(self.texts, tested, lost, classes, self.settings), tested

        return self.live.keep(
            "unlabelled", (self.texts.table, classes, self.ledger.renamed, gone), make
        )

    @cached_property
    def _voted(self) -> Task:
        task = self._unlabelled[0]

        def make() -> Task:
            rules = tasks.following(self.rules, self.ledger)
            return kind_named(task.kind).rules_for(task, rules).apply_to(task)

        return self.live.keep("voted", (task, self.rules), make)

    @cached_property
    def task(self) -> Task:
        if not supports(self.settings.kind, "sheets"):
            return tagged_task(self)
        tested = self._unlabelled[1]
        task = tasks.with_labels(self._voted, tested, self.labels, self.rules.development)
        return replace(task, open_classes=self.ledger.has_open_classes)

    @cached_property
    def workspace(self) -> "Workspace":
        # Imported here, so that adding labels does not wait for scikit-learn.
        from boxwrench.end_models.registry import end_model_settings
        from boxwrench.fitting.workspace import Workspace

        settings = end_model_settings(encoder=self.settings.encoder).for_task(self.task)
        if not supports(self.settings.kind, "sheets"):
            return Workspace.of(self.task, settings)
        voted, key = self._voted, (self._unlabelled[0], self.task.classes)
        first = self.live.keep("encoded", key, lambda: Workspace.of(self.task, settings))
        return self.live.keep("workspace", voted, lambda: first.with_votes(voted.whole.votes))

    @cached_property
    def model(self) -> "Model":
        from boxwrench.project.model import Model

        task, key = self.task, (self.workspace, self.labels, self.rules, self.settings)
        return self.live.keep("model", key, lambda: Model.of(task, key[0], self.settings.seed))
