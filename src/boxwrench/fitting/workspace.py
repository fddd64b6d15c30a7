"""A task made ready to fit, any number of times. It holds no label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxwrench.end_models.base import Classifier, EndModelSettings, Examples, Featurizer, Learner
from boxwrench.errors import BoxwrenchError, collecting_warnings
from boxwrench.fitting.encoded import EncodedRows
from boxwrench.fitting.labels import Labels
from boxwrench.hashing import scramble, sum_hashes
from boxwrench.io.tables.limits import MAX_TRAINED_CLASSES
from boxwrench.kinds import Kind, kind_named
from boxwrench.label_models import ClassWithoutRuleWarning
from boxwrench.metrics import Predictions
from boxwrench.task import UNKNOWN, Task
from boxwrench.votes import Floats, Ints, Votes, ranges


class WeakLabels(NamedTuple):
    """A fitted label model, the pool with its soft labels, and what the fit warned of."""

    model: Any
    pool: Examples
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Workspace:
    """Features and the graph, which follow the texts, and votes, which follow the rules.

    Rows are numbered as in the task's table. A copy with other votes or another label model shares
    `encoded`, so nothing is encoded twice. `featurizer` is None in a copy that is sent to workers,
    which need no encoder.
    """

    kind: Kind
    classes: tuple[str, ...]
    settings: EndModelSettings
    learner: Learner
    featurizer: Featurizer | None
    encoded: EncodedRows
    offsets: Ints
    votes: Votes
    label_model: Any = "majority"

    @classmethod
    def of(
        cls, task: Task, settings: EndModelSettings, label_model: Any = "majority"
    ) -> "Workspace":
        if len(task.classes) > MAX_TRAINED_CLASSES:
            raise BoxwrenchError(
                f"{task.name} has {len(task.classes):,} classes, and the limit for training is "
                f"{MAX_TRAINED_CLASSES:,}. Merge the rare ones, or check --label-column."
            )
        kind, rows = kind_named(task.kind), task.whole.rows
        learner = kind.make_learner(settings, len(task.classes), rows.form)
        encoded, featurizer = EncodedRows.of(task, learner)
        parts = (learner, featurizer, encoded, rows.offsets, task.whole.votes)
        return cls(kind, task.classes, settings, *parts, label_model)

    def with_votes(self, votes: Votes) -> "Workspace":
        return replace(self, votes=votes)

    def without_rules(self) -> "Workspace":
        return self.with_votes(Votes.from_entries([], [], [], len(self.votes), []))

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def pool(self) -> Ints:
        return self.encoded.pool

    @cached_property
    def pool_votes(self) -> Votes:
        return self.votes_on(self.pool)

    @property
    def has_rules(self) -> bool:
        """Whether any rule fires on the pool."""
        return bool(self.pool_votes.rows.size)

    @cached_property
    def uses_labels(self) -> bool:
        """Whether clean labels can change the soft labels."""
        return self.kind.make_label_model(self.label_model, self.n_classes, 0).uses_labels

    def votes_on(self, rows: Ints) -> Votes:
        return self.votes.take(ranges(self.offsets[rows], self.offsets[rows + 1]))

    def offsets_of(self, rows: Ints) -> Ints:
        return np.append(0, np.cumsum(self.offsets[rows + 1] - self.offsets[rows]))

    def arranged(self, labels: Labels) -> Labels:
        """The labels as a fit takes them: in an order that only their content decides."""
        if not self.has_rules:
            labels = labels.unflattered()
        owners = np.repeat(np.arange(len(labels)), np.diff(labels.offsets))
        values = sum_hashes(owners, scramble(labels.values), len(labels))
        return labels.take(np.lexsort((labels.origins, values, self.encoded.ranks[labels.rows])))

    def examples(self, labels: Labels) -> Examples:
        labels = self.arranged(labels)
        targets = np.zeros((len(labels.values), self.n_classes), dtype=np.float32)
        targets[np.arange(len(targets)), labels.values] = 1
        rows = labels.rows
        inputs, groups = self.encoded.take(rows), self.encoded.groups[rows]
        return Examples(inputs, targets, self.votes_on(rows), groups, labels.origins)

    def weakly_label(self, labels: Labels, seed: int) -> WeakLabels:
        """Fit the label model to the pool's votes, and to these labels if it uses any."""
        model = self.kind.make_label_model(self.label_model, self.n_classes, seed)
        rows, known = self.pool, np.full(len(self.pool_votes), UNKNOWN)
        if model.uses_labels:
            labels = self.arranged(labels)
            rows, known = np.append(rows, labels.rows), np.append(known, labels.values)
        with collecting_warnings() as raised:
            self.kind.fit_label_model(model, self.votes_on(rows), self.offsets_of(rows), known)
        targets = self.kind.soft_labels(model, self.pool_votes, self.offsets_of(self.pool))
        # Classes without a rule are named once for the task, not by each fit.
        warnings = [str(each) for each in raised if not isinstance(each, ClassWithoutRuleWarning)]
        pool = Examples(self.encoded.pool_inputs, targets, self.pool_votes)
        return WeakLabels(model, pool, tuple(warnings))

    def probabilities(self, classifier: Classifier, rows: Ints) -> Floats:
        return classifier.predict_proba(self.encoded.take(rows))

    def predict(self, classifier: Classifier, rows: Ints) -> Predictions:
        return self.kind.decode(self.probabilities(classifier, rows), self.offsets_of(rows))
