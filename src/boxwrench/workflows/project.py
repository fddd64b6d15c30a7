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
    """The project that `init` made in `folder`.

    It follows the labels, the rules and the table as they change, here or elsewhere, and keeps what
    it has computed, so one long-lived `Project` is much faster than many new ones. Methods that
    need no model import none. `by` names a person, and is by default the login.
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
        """Draw a sheet of rows to label.

        It has the columns `id`, `text` and an empty `label`. No later sheet repeats its rows.

        Args:
            size: How many rows to draw.
            random_share: The share drawn at random. Only those rows give the score.
            out: Also write the sheet to this new file. An xlsx has a drop-down of the classes.
            context: Columns of the table to show too.
        """
        from boxwrench.project.handouts import next_sheet

        return next_sheet(self.live, size, random_share, out, context)

    def waiting(self, *, out: PathLike | None = None, context: Sequence[str] = ()) -> pl.DataFrame:
        """A sheet of the drawn rows that have not come back.

        Use it when a sheet was lost. `out` and `context` are as in `next`.
        """
        from boxwrench.project.handouts import waiting_sheet

        return waiting_sheet(self.live, out, context)

    def suspects(
        self, size: int = 25, *, out: PathLike | None = None, context: Sequence[str] = ()
    ) -> pl.DataFrame:
        """The labels that are most likely wrong.

        The columns are `id`, `text`, `label` and `suggestion`, and the likeliest mistake comes
        first. Random rows are left out, and so are labels that were given a second time.

        Args:
            size: The most rows to give.
            out: Also write a sheet whose `label` is empty, with the present one under `given`.
            context: Columns of the table to show too.
        """
        from boxwrench.project.handouts import suspect_sheet

        return suspect_sheet(self.live, size, out, context)

    def add(self, sheet: TableSource, *, by: str | None = None, drawn: Drawn = "chosen") -> Added:
        """Store the labels of a sheet.

        On an error, none is stored.

        Args:
            sheet: A file or frame, filled in part or whole. A table of texts and labels without ids
                will do too.
            by: Who gave the labels.
            drawn: How rows without ids were picked: only "random" ones count towards the score.
        """
        changes.check_drawn(drawn)
        return adding.add(self.live, sheet, by, drawn)

    def labels(self) -> pl.DataFrame:
        """A frame of the labelled texts, with `id`, `text` and `label`."""
        return exporting.labels(self.live.store.read()).select("id", "text", "label")

    def status(self) -> Status:
        """The score, the forecast, and advice on what to do next."""
        from boxwrench.project.status import status

        now = self.live.now()
        return self.live.keep("status", now, lambda: status(now))

    def train(self, out: PathLike | None = None, **options: Any) -> "WeakClassifier":
        """Train on all the labels and rules.

        Args:
            out: A folder to save the model in.
            options: The keywords of `boxwrench.train`: `rules`, `recipe`, `label_model`,
                `keep_texts`, `seed`, `end_model`, `encoder`, `metric`, `max_steps`,
                `end_model_options`, `classes` and `transfer`.
        """
        from boxwrench.workflows.training import train

        return train(self.folder, out=out, **options)

    def export(self, out: PathLike, *, whole_table: bool = True) -> pl.DataFrame:
        """Write the labels to a file.

        Args:
            out: The new file, whose ending sets the format.
            whole_table: Write a copy of the table with the labels in it. Otherwise write only the
                labels, with who gave each and when.
        """
        return exporting.export(self.live, out, whole_table)

    def choose(
        self,
        size: int = 25,
        random_share: float = 0.2,
        exclude: Collection[str] = (),
        at_random: bool = False,
    ) -> list[Row]:
        """The rows that `next` would give, without recording them.

        Args:
            size: How many rows to give.
            random_share: The share drawn at random.
            exclude: The ids of rows to leave out.
            at_random: Draw all of them at random, which needs neither an encoder nor a fit.
        """
        from boxwrench.project.drawing import next_rows, with_suggestions

        now = self.live.now()
        return with_suggestions(
            now, next_rows(now, size, 1 if at_random else random_share, exclude)
        )

    def label(
        self, row: Row, label: str | Iterable[str], by: str | None = None, was: changes.Was = ...
    ) -> int:
        """Store one label, and return the number of the change.

        Args:
            row: A row from `choose`.
            label: Its class, or its classes. Giving the same again confirms it.
            by: Who gave it.
            was: The names that the row had, or None. If given, a label that someone stored
                meanwhile is not replaced.
        """
        entry = changes.label_entry(self.live, row, label, self.classes())
        return changes.append_unless_outdated(self.live.store, entry, was, by)

    def skip(self, row: Row, by: str | None = None) -> int:
        """Leave `row` unlabelled, and never draw it again. `by` names who did it."""
        return changes.skip(self.live, row, by)

    def undo(self, number: int | None = None, by: str | None = None) -> str:
        """Take back the latest change, or the one with this `number`.

        Returns what it was, in words. The log keeps both. `by` names who did it.
        """
        return changes.undo(self.live.store, number, by)

    def add_class(self, name: str, description: str = "", by: str | None = None) -> int:
        """Add the class `name`, or give it a new `description`. `by` names who did it."""
        return changes.add_class(self.live, name, description, by)

    def rename_class(self, old: str, new: str, by: str | None = None) -> int:
        """Rename the class `old` or, if `new` exists, merge it into that.

        Labels and rules follow. `by` names who did it.
        """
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
        """The ids of all random rows. Whoever writes rules must not be shown them."""
        drawn = self.live.store.read().drawn
        return {row for row, entry in drawn.items() if entry.drawn == "random"}

    def revision(self) -> int:
        """A number that grows with each change to the store."""
        return self.live.store.read().revision

    def table(self) -> pl.DataFrame:
        """The distinct texts not marked test, with their ids and other columns."""
        texts = self.live.texts()
        rows = without_mixed(texts.rows.frame[texts.distinct["row"]])
        return texts.distinct.select("id").hstack(
            rows.rename({"id": "id in the table"}, strict=False)
        )

    def predictions(self) -> pl.DataFrame:
        """The model's `prediction` and `confidence` by `id`. A large table gives only a sample."""
        from boxwrench.project.drawing import predictions

        return predictions(self.live.now())

    def search(self, text: str = "", **filters: Any) -> pl.DataFrame:
        """Find texts that are not among the random rows.

        Returns their `id`, `text`, `label` and `rules`.

        Args:
            text: Words that must all occur, with any phrase in double quotes.
            filters: Any of the following.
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
        """What a rule would do, without saving it.

        Args:
            rule: A dict with the keys of a rule in a rules file.
            replacing: The name of a rule that it would take the place of.
        """
        now = self.live.now()
        return try_rule(corpus.Corpus(now, corpus.cast(now)), rule, replacing).preview

    def task(self) -> Task:
        """The project as a task, whose `valid` rows are its random labels."""
        return self.live.now().task

    def ids(self) -> list[str]:
        """The id of each row of `task`."""
        return self.live.now().ids.to_list()

    def workspace(self) -> "Workspace":
        """The features and votes that a recipe is handed."""
        return self.live.now().workspace

    def fitted(self) -> "Fitted | None":
        """The fit that `train` would save, or None while there is nothing to learn from."""
        return self.live.now().model.fitted
