"""What differs between kinds of task. Nothing outside `kinds` asks which one it has.

Throughout, row i owns the targets from `offsets[i]` up to `offsets[i + 1]`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from boxwrench.io.tables.labels import label_indices

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

    from boxwrench.end_models.base import EndModelSettings, Learner
    from boxwrench.io.tables import Columns, Table
    from boxwrench.kinds.label_summary import LabelSummary
    from boxwrench.metrics import Outcomes, Predictions
    from boxwrench.rules import RuleSet
    from boxwrench.task import Form, KindName, Rows, Split, Task
    from boxwrench.votes import Floats, Ints, Mask, Votes

    Labeller = Callable[[Table], tuple[pl.DataFrame, LabelSummary]]


class Predictor(ABC):
    """What a trained model needs: to read rows, and to turn probabilities into answers."""

    name: KindName
    unit: str  # what a budget counts, in the singular
    default_metric: str

    @abstractmethod
    def make_learner(self, settings: EndModelSettings, n_classes: int, form: Form) -> Learner: ...

    @abstractmethod
    def rows_of(self, table: Table, columns: Columns, form: Form, joiners: str) -> Rows:
        """A table's rows, for a model that was trained on this form with these `joiners`."""

    @abstractmethod
    def annotate(
        self, rows: Rows, predict_proba: Callable[[Rows], Floats], classes: Sequence[str]
    ) -> pl.DataFrame:
        """The columns `prediction` and `confidence`, made in bounded memory."""

    @abstractmethod
    def decode(self, probabilities: Floats, offsets: Ints) -> Predictions: ...

    @abstractmethod
    def outcomes(
        self, gold: Ints, predictions: Predictions, offsets: Ints, n_classes: int
    ) -> Outcomes: ...

    @abstractmethod
    def metrics(self, classes: Sequence[str]) -> tuple[str, ...]: ...

    @abstractmethod
    def gold_answers(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        """Each row's label in the form of `prediction`, or null. It may name other classes."""

    @abstractmethod
    def answer_items(self, answers: pl.Series) -> pl.DataFrame:
        """What is right or wrong by itself, as `row`, `place` in that row, and a class's `name`."""

    def row_confidence(self, probabilities: Floats, offsets: Ints) -> Floats:
        """Each row's, as the column `confidence` has it."""
        return self.confidence(probabilities).round(6)

    def overruled(self, probabilities: Floats, ruled_in: Mask, ruled_out: Mask) -> Floats:
        """Rows × classes, after rules have decided for some classes and against others."""
        raise NotImplementedError

    def shown(self, answers: pl.Series) -> list[str]:
        return answers.to_list()

    def label_indices(self, names: pl.Series, classes: Sequence[str]) -> Ints:
        """Labels as a `Split` has them, from the names that `read_labels` gives."""
        return label_indices(names, classes)

    def chosen(self, probabilities: Floats) -> Mask:
        """Targets × classes: the classes that are predicted."""
        return probabilities.argmax(axis=1)[:, None] == np.arange(probabilities.shape[1])

    def confidence(self, probabilities: Floats) -> Floats:
        """The chance that each target's whole answer is right."""
        return probabilities.max(axis=1)

    def margin(self, probabilities: Floats) -> Floats:
        """From 0 to 1: how far each target is from getting another answer."""
        second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
        return first - second

    def likelihood(self, probabilities: Floats, labels: Ints) -> Floats:
        """The probability of each target's given label. The lowest are the likeliest mistakes."""
        return probabilities[np.arange(len(labels)), labels]

    def scored_classes(self, classes: Sequence[str]) -> Sequence[str]:
        """The classes as users name them, which are the columns of `outcomes`."""
        return classes

    def trivial_answers(self, gold: Ints) -> dict[str, Predictions]:
        """Answers that take no learning, by name, for a study to show as level lines."""
        return {}


class Kind(Predictor):
    """What training adds: labels, rules and label models."""

    analysis_type: Any  # the record that `analyze` returns

    @abstractmethod
    def read_table(
        self, table: Table, columns: Columns, rules: RuleSet | None
    ) -> tuple[Split, tuple[str, ...]]:
        """All rows with their labels and votes, and the classes."""

    @abstractmethod
    def rules_for(self, task: Task, rules: RuleSet) -> RuleSet:
        """The rules as this kind reads them."""

    @abstractmethod
    def make_label_model(self, choice: Any, n_classes: int, seed: int) -> Any:
        """An unfitted label model, with the attribute `uses_labels`."""

    @abstractmethod
    def fit_label_model(self, model: Any, votes: Votes, offsets: Ints, labels: Ints) -> None: ...

    @abstractmethod
    def soft_labels(self, model: Any, votes: Votes, offsets: Ints) -> Floats:
        """What the end model learns from: all zeros for a target that the rules leave out."""

    @abstractmethod
    def vote(self, model: Any, votes: Votes, offsets: Ints) -> Predictions:
        """The label model's own predictions."""

    @abstractmethod
    def make_labeller(
        self,
        batches: Iterator[Table],
        rules: RuleSet,
        label_model: Any,
        columns: Columns,
        seed: int,
    ) -> Labeller:
        """What `label` calls on each batch. It reads only as many `batches` as it needs."""

    @abstractmethod
    def analyze(self, task: Task, split: str | None = None, **options: Any) -> Any: ...

    @abstractmethod
    def check_taught(self, task: Task, taught: Ints) -> None:
        """Refuse, or warn, if the classes that labels and votes name are too few to learn from."""

    def warn_of_gaps(self, summary: LabelSummary, rules: RuleSet) -> None:
        """After `label`: what the rules leave out."""

    def weaknesses(self, task: Task, metric: str) -> Iterator[str]:
        """What weakens a study's answer."""
        return iter(())

    def passed_over(
        self, pool: Votes, labelled: Votes, labels: Ints, n_classes: int
    ) -> dict[int, Ints]:
        """The classes that labelling skipped, each with the pool rows that rules give it."""
        return {}

    def units(self, labels: Ints, offsets: Ints) -> dict[str, int]:
        """What these labels cost, in any units besides rows."""
        return {}

    def write_wrench(self, task: Task, folder: Path) -> None:
        """For a kind that supports "export"."""
        raise NotImplementedError

    def joiners(self, task: Task) -> str:
        """The punctuation that the task's rows keep inside tokens."""
        return ""
