"""A task made ready to fit, any number of times. It holds no label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import sparse

from boxwrench.end_models.base import Classifier, EndModelSettings, Examples, Featurizer, Learner
from boxwrench.end_models.features import Features
from boxwrench.end_models.own import OwnLearner, as_distributions
from boxwrench.errors import BoxwrenchError, collecting_warnings, warn
from boxwrench.fitting.encoded import EncodedRows, Reading
from boxwrench.fitting.labels import Labels
from boxwrench.hashing import scramble, sum_hashes
from boxwrench.io.tables.limits import MAX_TRAINED_CLASSES
from boxwrench.kinds import Kind, kind_named, supports
from boxwrench.label_models import ClassWithoutRuleWarning
from boxwrench.label_models.own import OwnModel, ReadingModel
from boxwrench.own_code import is_plug_in
from boxwrench.task import UNKNOWN, Rows, Task, concat_labels, indicator
from boxwrench.votes import Floats, Ints, Mask, Votes, ranges

_MOST_LONE = 0.6


class WeakLabels(NamedTuple):
    """A fitted label model, pool rows with their soft labels, and what the fit warned of."""

    model: Any
    pool: Examples
    warnings: tuple[str, ...]


class Trained(NamedTuple):
    """An end model. Called with rows, it gives their probabilities."""

    workspace: "Workspace"
    classifier: Classifier

    def __call__(self, rows: ArrayLike) -> Floats:
        return self.workspace.probabilities(self.classifier, np.asarray(rows))


@dataclass(frozen=True, eq=False)
class Workspace:
    """What a recipe learns from: texts, features and votes, but no label.

    Rows are numbered as in the task's table. A copy with other votes or another label model shares
    `encoded`, so nothing is encoded twice.

    Stable, for a recipe of your own: `classes`, `n_classes`, `pool`, `texts`, `fields`, `features`,
    `embeddings`, `vote_matrix`, `soft_labels` and `train`.

    Attributes:
        kind: One class a row, several, or spans.
        classes: The classes' names.
        settings: The end model's settings.
        learner: What trains the end model.
        featurizer: What encodes new texts. None in a copy for workers that need no encoder.
        encoded: The rows' features and the neighbour graph, which follow the texts.
        rows: The texts and their other fields.
        votes: The votes, which follow the rules.
        label_model: The choice of label model.
        kept_rules: The rules whose votes a model may read; None for all.
        open_classes: Whether new rows may have classes besides these.
    """

    kind: Kind
    classes: tuple[str, ...]
    settings: EndModelSettings
    learner: Learner
    featurizer: Featurizer | None
    encoded: EncodedRows
    rows: Rows
    votes: Votes
    label_model: Any = "majority"
    kept_rules: tuple[Any, ...] | None = None
    open_classes: bool = False

    @classmethod
    def of(
        cls,
        task: Task,
        settings: EndModelSettings,
        label_model: Any = "majority",
        end_model: Any = None,
        lazily: bool = True,
    ) -> "Workspace":
        """Encode `task` for an end model with these `settings`, and for this `label_model`.

        `end_model` is what the user gave, which settings can hold only if it is a name. With
        `lazily`, the rows that `auto` does not read are encoded only when they are asked for.
        """
        if len(task.classes) > MAX_TRAINED_CLASSES:
            raise BoxwrenchError(
                f"{task.name} has {len(task.classes):,} classes, and the limit for training is "
                f"{MAX_TRAINED_CLASSES:,}. Merge the rare ones, or check --label-column."
            )
        kind, rows = kind_named(task.kind), task.whole.rows.for_models()
        choice = settings.name if end_model is None else end_model
        if not is_plug_in(choice):
            learner = kind.make_learner(settings, len(task.classes), rows.form)
        elif supports(task.kind, "plug-ins"):
            learner = OwnLearner(choice, settings, len(task.classes))
        else:
            raise BoxwrenchError(f"The end model {settings.name} cannot do {task.kind}.")
        encoded, featurizer = EncodedRows.of(task, learner, lazily and choice == "linear")
        parts = (learner, featurizer, encoded, rows, task.whole.votes)
        return cls(kind, task.classes, settings, *parts, label_model, task.kept_rules)

    def with_votes(self, votes: Votes) -> "Workspace":
        """A copy with these `votes`."""
        return replace(self, votes=votes)

    def without_rules(self) -> "Workspace":
        """A copy with no votes."""
        return self.with_votes(Votes.empty(len(self.votes)))

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def pool(self) -> Ints:
        """The rows that rules label, in an order that makes any prefix a random sample."""
        return self.encoded.pool.copy()  # a plug-in may shuffle it

    def texts(self, rows: ArrayLike) -> list[str]:
        """The texts of these `rows`, as a list."""
        return self.fields(rows)["text"].to_list()

    def fields(self, rows: ArrayLike) -> pl.DataFrame:
        """A Polars frame of these `rows`, with the text and any entities and their spans."""
        return self.rows.frame[self._numbers(rows)]

    def features(self, rows: ArrayLike) -> sparse.csr_array:
        """The sparse features of these `rows`: the embedding, then word and character n-grams."""
        return self._linear_inputs(rows).matrix()

    def embeddings(self, rows: ArrayLike) -> Floats:
        """The sentence embeddings of these `rows`, centred and scaled."""
        if not (dense := self._linear_inputs(rows).dense).shape[1]:
            raise BoxwrenchError("There are no embeddings with --encoder none.")
        return dense

    def vote_matrix(self, rows: ArrayLike) -> Ints:
        """The votes on these `rows`, as rows × rules, with −1 for abstain."""
        return self.votes_on(self._numbers(rows)).to_dense()

    def soft_labels(self, labels: Labels, seed: int) -> Floats:
        """The label model's probabilities, as pool × classes.

        It is fitted with these clean `labels` and this `seed`. A row is all zeros where it has no
        answer.
        """
        _, pool, warnings = self.weakly_label(labels, seed)
        for message in warnings:
            warn(message)
        return pool.targets

    def train(self, rows: ArrayLike, targets: ArrayLike, labels: Labels, seed: int) -> Trained:
        """Train the end model on `rows` with `targets`, and then on the clean `labels`.

        The targets are classes or soft labels, and `seed` is the run's. Call the result with rows
        for their probabilities.
        """
        rows, classifier = self._numbers(rows), None
        soft = as_distributions(targets, (len(rows), self.n_classes), "The targets of train")
        if soft.any():
            weak = Examples(self.encoded.take(rows), soft.astype(np.float32), self.votes_on(rows))
            [classifier] = self.learner.fit_weak(weak, [self.examples(labels.random)], seed)
        if len(labels):
            classifier = self.learner.fit_clean(self.examples(labels), seed, start=classifier)
        if classifier is None:
            raise BoxwrenchError("train has nothing to learn from: no target and no clean label.")
        return Trained(self, classifier)

    def _numbers(self, rows: ArrayLike) -> Ints:
        """A mask would pass for the rows 0 and 1."""
        numbers = np.asarray(rows)
        if numbers.size and (numbers.ndim != 1 or numbers.dtype.kind not in "iu"):
            raise BoxwrenchError("Rows are given by their numbers, as in workspace.pool[mask].")
        return numbers.astype(np.int64)

    def _linear_inputs(self, rows: ArrayLike) -> Features:
        if not isinstance(self.encoded.inputs, Features):
            raise BoxwrenchError(f"The end model {self.settings.name} has no features to share.")
        return self.encoded.take(self._numbers(rows))

    @property
    def offsets(self) -> Ints:
        return self.rows.offsets

    @cached_property
    def pool_votes(self) -> Votes:
        return self.votes_on(self.pool)

    @cached_property
    def reading(self) -> Reading:
        return self.encoded.reading(self.pool_votes)

    @property
    def has_rules(self) -> bool:
        """Whether any rule fires on the pool."""
        return bool(self.pool_votes.rows.size)

    @cached_property
    def uses_labels(self) -> bool:
        """Whether clean labels can change the soft labels."""
        return self.kind.make_label_model(self.label_model, self.n_classes, 0).uses_labels

    def lone_classes(self, labels: Labels) -> Mask:
        """The classes that the model would lack but for one of these `labels`.

        Held out, that label's row stands for new rows of the classes that it does lack (Good 1953).
        """
        if not self.open_classes or not supports(self.kind.name, "exclusive classes"):
            return np.zeros(self.n_classes, dtype=bool)
        lone = np.bincount(labels.values, minlength=self.n_classes) == 1
        lone[self.pool_votes.labels] = False
        # Where few labels repeat a class, they were picked to show each once, and are no sample.
        return lone & (lone.sum() < _MOST_LONE * len(labels))

    def votes_on(self, rows: Ints) -> Votes:
        """The votes on these `rows` or, in tagging, on their tokens."""
        return self.votes.take(ranges(self.offsets[rows], self.offsets[rows + 1]))

    def offsets_of(self, rows: Ints) -> Ints:
        """Where the votes of each of these `rows` begin in `votes_on(rows)`."""
        return np.append(0, np.cumsum(self.offsets[rows + 1] - self.offsets[rows]))

    def arranged(self, labels: Labels) -> Labels:
        """The `labels` as a fit takes them: in an order that only their content decides."""
        if not self.has_rules:
            labels = labels.seen_as_random()
        owners = np.repeat(np.arange(len(labels)), np.diff(labels.offsets))
        hashes = np.atleast_2d((scramble(labels.values) * (labels.values >= 0)).T).sum(axis=0)
        values = sum_hashes(owners, hashes, len(labels))
        return labels.take(np.lexsort((labels.origins, values, self.encoded.ranks[labels.rows])))

    def examples(self, labels: Labels) -> Examples:
        """The `labels` with their rows' inputs, as a learner takes them."""
        labels = self.arranged(labels)
        targets = indicator(labels.values, self.n_classes).astype(np.float32)
        rows = labels.rows
        inputs, groups = self.encoded.take(rows), self.encoded.groups[rows]
        return Examples(inputs, targets, self.votes_on(rows), groups, labels.origins)

    def weakly_label(self, labels: Labels, seed: int, only: Ints | None = None) -> WeakLabels:
        """Fit the label model to the pool's votes with this `seed`, and to `labels` if it uses any.

        It then labels the pool, or `only` these rows.
        """
        model = self.kind.make_label_model(self.label_model, self.n_classes, seed)
        rows, known = self.pool, np.full(len(self.pool_votes), UNKNOWN)
        if model.uses_labels:
            labels = self.arranged(labels)
            rows, known = np.append(rows, labels.rows), concat_labels([known, labels.values])
        with collecting_warnings() as raised:
            votes = self.votes_on(rows) if model.uses_labels else self.pool_votes
            self.kind.fit_label_model(self.shown(model, rows), votes, self.offsets_of(rows), known)
        rows, votes = (self.pool, self.pool_votes) if only is None else (only, self.votes_on(only))
        targets = self.kind.soft_labels(self.shown(model, rows), votes, self.offsets_of(rows))
        # Classes without a rule are named once for the task, not by each fit.
        warnings = [str(each) for each in raised if not isinstance(each, ClassWithoutRuleWarning)]
        is_whole = len(rows) == len(self.encoded.pool)
        inputs = self.encoded.pool_inputs if is_whole else self.encoded.take(rows)
        return WeakLabels(model, Examples(inputs, targets, votes), tuple(warnings))

    def shown(self, model: Any, rows: Ints) -> Any:
        """The label `model`, with whatever else than votes it asks to read of these `rows`."""
        if isinstance(model, OwnModel) and model.reads:
            return ReadingModel(model, lambda what: getattr(self, what)(rows))
        return model

    def probabilities(self, classifier: Classifier, rows: Ints) -> Floats:
        """What `classifier` gives each class on these `rows`."""
        return classifier.predict_proba(self.encoded.take(rows))
