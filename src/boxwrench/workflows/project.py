"""A project in Python: what `next`, `add`, `status` and the workbench call."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike
from boxwrench.io.tables import TableSource
from boxwrench.io.tables.cells import without_mixed
from boxwrench.project import adding, changes, corpus, exporting, search, tasks
from boxwrench.project.live import Live
from boxwrench.project.preview import Preview, try_rule
from boxwrench.project.records import Added, Drawn, Label, Row, Status
from boxwrench.rules import RuleSet
from boxwrench.rules.editing import Table
from boxwrench.rules.toml_file import convert
from boxwrench.task import Task

if TYPE_CHECKING:
    from boxwrench.fitting.base import Fitted
    from boxwrench.fitting.workspace import Workspace
    from boxwrench.workflows.estimator import WeakClassifier


class Project:
    """The folder that `boxwrench.init` made.

    It follows the labels, the rules and the table as they change, here or elsewhere, and keeps
    what it has computed, so one long-lived `Project` is much faster than many new ones. Methods
    that need no model import none. `by` names a person, and is by default the login.
    """

    def __init__(self, folder: PathLike) -> None:
        self.live = Live(Path(folder))
        self.folder, self.settings = self.live.folder, self.live.settings
        self.rules_path = self.folder / self.settings.rules

    def __reduce__(self) -> tuple[type["Project"], tuple[Path]]:
        return Project, (self.folder,)

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    def next(
        self,
        size: int = 25,
        random_share: float = 0.2,
        *,
        out: PathLike | None = None,
        context: Sequence[str] = (),
    ) -> pl.DataFrame:
        """A sheet of rows to label, with the columns `id`, `text` and an empty `label`.

        No later sheet repeats them.

        Args:
            random_share: The share drawn at random. Only those rows give the score.
            out: Also write the sheet to this new file. An xlsx has a drop-down of the classes.
            context: Columns of the table to show too.
        """
        from boxwrench.project.handouts import next_sheet

        return next_sheet(self.live, size, random_share, out, context)

    def waiting(self, *, out: PathLike | None = None, context: Sequence[str] = ()) -> pl.DataFrame:
        """A sheet of the rows that were drawn and have not come back, as when a sheet was lost."""
        from boxwrench.project.handouts import waiting_sheet

        return waiting_sheet(self.live, out, context)

    def suspects(
        self, size: int = 25, *, out: PathLike | None = None, context: Sequence[str] = ()
    ) -> pl.DataFrame:
        """Labels that are likely wrong, the likeliest first: `id`, `text`, `label`, `suggestion`.

        Random rows are left out, and so are labels that were given a second time. `out` gets a
        sheet whose `label` is empty, with the present one under `given`.
        """
        from boxwrench.project.handouts import suspect_sheet

        return suspect_sheet(self.live, size, out, context)

    def add(self, sheet: TableSource, *, by: str | None = None, drawn: Drawn = "chosen") -> Added:
        """Store the labels of a sheet, filled in part or whole: all of them or, on an error, none.

        A table of texts and labels without ids will do too. `drawn` says how such rows were
        picked, if not by `next`: only "random" ones count towards the score.
        """
        changes.check_drawn(drawn)
        return adding.add(self.live, sheet, by, drawn)

    def labels(self) -> pl.DataFrame:
        """`id`, `text` and `label`, with one row for each labelled text."""
        return exporting.labels(self.live.store.read()).select("id", "text", "label")

    def status(self) -> Status:
        """The score from the random rows, what rules and more labels are worth, and advice."""
        from boxwrench.project.status import status

        now = self.live.now()
        return self.live.keep("status", now, lambda: status(now))

    def train(self, out: PathLike | None = None, **options: Any) -> "WeakClassifier":
        """The model of all the labels and rules. `boxwrench.train` explains the options."""
        from boxwrench.workflows.training import train

        return train(self.folder, out=out, **options)

    def export(self, out: PathLike, *, whole_table: bool = True) -> pl.DataFrame:
        """Write a copy of the table with the labels, or else only the labels, with who and when."""
        return exporting.export(self.live, out, whole_table)

    def choose(
        self,
        size: int = 25,
        random_share: float = 0.2,
        exclude: Collection[str] = (),
        at_random: bool = False,
    ) -> list[Row]:
        """The rows that `next` would give, other than these ids. Nothing is recorded.

        `at_random` is a share of 1, which needs neither an encoder nor a fit.
        """
        from boxwrench.project.drawing import next_rows, with_suggestions

        now = self.live.now()
        return with_suggestions(
            now, next_rows(now, size, 1 if at_random else random_share, exclude)
        )

    def label(
        self, row: Row, label: str | Iterable[str], by: str | None = None, was: changes.Was = ...
    ) -> int:
        """Store one label, and return the number of the change. Giving it again confirms it.

        With `was`, the names that the row had or None, a label given meanwhile is not replaced.
        """
        entry = changes.label_entry(self.live, row, label, self.classes())
        return changes.append_unless_outdated(self.live.store, entry, was, by)

    def skip(self, row: Row, by: str | None = None) -> int:
        """Leave a row unlabelled, and never draw it again."""
        return changes.skip(self.live, row, by)

    def undo(self, number: int | None = None, by: str | None = None) -> str:
        """Take back a change, by default the latest, and say what it was. The log keeps both."""
        return changes.undo(self.live.store, number, by)

    def add_class(self, name: str, description: str = "", by: str | None = None) -> int:
        """Add a class, or describe one anew."""
        return changes.add_class(self.live, name, description, by)

    def rename_class(self, old: str, new: str, by: str | None = None) -> int:
        """Rename a class or, if `new` exists, merge it into that. Labels and rules follow."""
        return changes.rename_class(self.live, old, new, self.classes(), by)

    def classes(self) -> dict[str, str]:
        """Each class with its description. Python rules are not run to find theirs."""
        rules = RuleSet(())
        if self.rules_path.suffix.lower() != ".py":
            with suppress(BoxwrenchError):  # a rule that is half written must not stop labelling
                rules = self.live.rules()
        return tasks.classes_of(self.live.store.read(), rules, self.settings.multi_label)

    def labelled(self) -> dict[str, Label]:
        """Each labelled row's latest label, by id."""
        return dict(self.live.store.read().labels)

    def scoring_ids(self) -> set[str]:
        """The random rows, labelled or not yet. Whoever writes rules must not be shown them."""
        drawn = self.live.store.read().drawn
        return {row for row, entry in drawn.items() if entry.drawn == "random"}

    def revision(self) -> int:
        """A number that grows with each change to the store."""
        return self.live.store.read().revision

    def table(self) -> pl.DataFrame:
        """`id`, `text` and the other columns, for each distinct text that is not marked test."""
        texts = self.live.texts()
        rows = without_mixed(texts.rows.frame[texts.distinct["row"]])
        return texts.distinct.select("id").hstack(
            rows.rename({"id": "id in the table"}, strict=False)
        )

    def predictions(self) -> pl.DataFrame:
        """`id`, `prediction` and `confidence`. Of a large table, for the encoded sample only."""
        from boxwrench.project.drawing import predictions

        return predictions(self.live.now())

    def search(self, text: str = "", **filters: Any) -> pl.DataFrame:
        """`id`, `text`, `label` and `rules` of the texts found. No random row is among them.

        Args:
            text: Words that must all occur, with any phrase in double quotes.
            by: Take `text` as "words", as a "regex", or for its "meaning", the nearest first.
            label: Only rows labelled with this class.
            labelled: Only rows with a label or, if false, without.
            prediction: Only rows that the model gives this class.
            rule: Only rows on which the rule of this name votes.
            votes: Only rows where rules are in "conflict", or where "none" votes.
            ids: Only these rows.
        """
        query, now = convert({"text": text, **filters}, search.Query), self.live.now()
        predictions = None if query.prediction is None else self.predictions()
        seen = corpus.Corpus(now, corpus.cast(now), predictions)
        return search.as_frame(seen, search.find(seen, query).rows)

    def preview(self, rule: Table, replacing: str | None = None) -> Preview:
        """What a rule would do, given as a dict with the keys of a rules file. Nothing is saved.

        `replacing` names a rule that it would take the place of.
        """
        now = self.live.now()
        return try_rule(corpus.Corpus(now, corpus.cast(now)), rule, replacing).preview

    def task(self) -> Task:
        """Random labels are `valid`, and the others are `development` rows."""
        return self.live.now().task

    def ids(self) -> list[str]:
        """The id of each row of `task`."""
        return self.live.now().ids.to_list()

    def workspace(self) -> "Workspace":
        return self.live.now().workspace

    def fitted(self) -> "Fitted | None":
        """The model that `train` would save, or None while there is nothing to learn from."""
        return self.live.now().model.fitted
