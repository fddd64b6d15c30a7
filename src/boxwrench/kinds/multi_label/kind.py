"""Several classes a row as a kind of task."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import warn_of_marks
from boxwrench.kinds.base import Kind
from boxwrench.kinds.classification import checks, sampling_check
from boxwrench.kinds.classification.reading import classified_rows
from boxwrench.kinds.label_summary import LabelSummary
from boxwrench.kinds.multi_label import labelling
from boxwrench.kinds.multi_label.analysis import SetAnalysis, analyze_sets
from boxwrench.kinds.multi_label.label_model import ByClass
from boxwrench.kinds.multi_label.predictor import SetPredictor
from boxwrench.kinds.multi_label.reading import set_indices
from boxwrench.kinds.multi_label.rules import SetRules
from boxwrench.metrics import Predictions
from boxwrench.rules import RuleSet
from boxwrench.task import Split, Task, class_key
from boxwrench.votes import Floats, Ints, Votes


class MultiLabel(SetPredictor, Kind):
    analysis_type = SetAnalysis

    def read_table(
        self, table: Table, columns: Columns, rules: RuleSet | None
    ) -> tuple[Split, tuple[str, ...]]:
        own = None if rules is None else SetRules.of(rules)
        return classified_rows(table, _several(columns), own, set_indices)

    def rules_for(self, task: Task, rules: RuleSet) -> RuleSet:
        return SetRules.of(rules)

    def make_label_model(self, choice: Any, n_classes: int, seed: int) -> ByClass:
        return ByClass(choice, n_classes, seed)

    def fit_label_model(self, model: ByClass, votes: Votes, offsets: Ints, labels: Ints) -> None:
        model.fit(votes, labels)

    def soft_labels(self, model: ByClass, votes: Votes, offsets: Ints) -> Floats:
        """NaN where no rule speaks of a class, as zero would be a vote against it."""
        return model.predict_proba(votes)

    def vote(self, model: ByClass, votes: Votes, offsets: Ints) -> Predictions:
        return self.decode(model.predict_proba(votes), offsets)

    def make_labeller(
        self,
        batches: Iterator[Table],
        rules: RuleSet,
        label_model: Any,
        columns: Columns,
        seed: int,
    ) -> labelling.SetLabeller:
        own = SetRules.of(rules)
        return labelling.make_labeller(batches, own, label_model, _several(columns), seed)

    def analyze(self, task: Task, split: str | None = None, **options: Any) -> SetAnalysis:
        return analyze_sets(task, split, **options)

    def check_taught(self, task: Task, taught: Ints) -> None:
        if not task.classes:
            raise BoxwrenchError(f"No label and no rule of {task.name} names a class.")
        if untaught := [task.classes[i] for i in np.setdiff1d(range(len(task.classes)), taught)]:
            warn(
                f"No label and no vote teaches {listed(untaught)}, so the model has at most a "
                "name to go by. Add rules or labels."
            )

    def warn_of_gaps(self, summary: LabelSummary, rules: RuleSet) -> None:
        warn_of_marks("The table", summary.marks)
        ruled = set(map(class_key, summary.voted_classes))
        known = rules.declared_classes or summary.clean_classes
        if without := [name for name in known if class_key(name) not in ruled]:
            warn(f"No rule votes for {listed(without)}.")

    def weaknesses(self, task: Task, metric: str) -> Iterator[str]:
        yield from checks.absent_classes(task)
        if unlike := sampling_check.unlike_pool(task.train.without_labels(), task.valid):
            yield unlike


def _several(columns: Columns) -> Columns:
    """The rules, or a saved model, may have said so in place of the user."""
    return msgspec.structs.replace(columns, multi_label=True)


KIND = MultiLabel()
