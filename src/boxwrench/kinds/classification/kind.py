"""Classification as a kind of task."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io import wrench_export
from boxwrench.kinds.base import Kind
from boxwrench.kinds.classification import checks, labelling, reading, sampling_check
from boxwrench.kinds.classification.predictor import ClassPredictor
from boxwrench.label_models import LabelModel, make_label_model
from boxwrench.metrics import Predictions, top_classes
from boxwrench.rules import RuleSet
from boxwrench.rules.analysis import Analysis, analyze_task
from boxwrench.task import Task
from boxwrench.votes import Floats, Ints, Votes


class Classification(ClassPredictor, Kind):
    analysis_type = Analysis
    analyze = staticmethod(analyze_task)
    read_table = staticmethod(reading.classified_rows)
    make_labeller = staticmethod(labelling.make_labeller)
    warn_of_gaps = staticmethod(labelling.warn_of_gaps)
    passed_over = staticmethod(sampling_check.passed_over)
    write_wrench = staticmethod(wrench_export.write_classified)

    def rules_for(self, task: Task, rules: RuleSet) -> RuleSet:
        if rules.kind not in (None, self.name):
            raise BoxwrenchError(
                f'The rules say kind = "{rules.kind}", and {task.name} has one class a row.'
            )
        return rules

    def make_label_model(self, choice: Any, n_classes: int, seed: int) -> LabelModel:
        return make_label_model(choice, n_classes, seed)

    def fit_label_model(self, model: LabelModel, votes: Votes, offsets: Ints, labels: Ints) -> None:
        model.fit(votes, labels)

    def soft_labels(self, model: LabelModel, votes: Votes, offsets: Ints) -> Floats:
        soft = model.predict_proba(votes)
        answered = votes.covered | (model.labels_uncovered & ~top_classes(soft).all(axis=1))
        return (soft * answered[:, None]).astype(np.float32)

    def vote(self, model: LabelModel, votes: Votes, offsets: Ints) -> Predictions:
        return Predictions.of(model.predict_proba(votes))

    def check_taught(self, task: Task, taught: Ints) -> None:
        if taught.size == 1:
            raise BoxwrenchError(
                f"The labels and rules of {task.name} name only the class "
                f"{task.classes[taught[0]]!r}. Add rules or labels for another, or a default "
                'class: default = "other".'
            )
        if untaught := [task.classes[i] for i in np.setdiff1d(range(len(task.classes)), taught)]:
            them = "them" if len(untaught) > 1 else "it"
            warn(
                f"No label and no vote teaches {listed(untaught)}, so the model knows little of "
                f"{them}, and takes {them} to be rare. Add rules or labels for {them}."
            )

    def weaknesses(self, task: Task, metric: str) -> Iterator[str]:
        yield from checks.class_weaknesses(task, metric)
        if unlike := sampling_check.unlike_pool(task.train.without_labels(), task.valid):
            yield unlike


KIND = Classification()
