"""What the study and `train` need of an end model. It sees rows and targets, never a task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

import msgspec
import numpy as np

from boxwrench.errors import BoxwrenchError
from boxwrench.folds import assign_folds
from boxwrench.task import Origin, Rows, Task
from boxwrench.votes import Floats, Ints, Mask, Votes

Settings = TypeVar("Settings", bound=msgspec.Struct)


class EndModelSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Everything that determines an end model, besides its data and seed."""

    name: str = "linear"
    encoder: str | None = None  # None: the end model's own default
    metric: str = "accuracy"
    max_steps: int | None = None
    options: dict[str, Any] = {}  # particular to the end model, which validates them

    def for_task(self, task: Task) -> "EndModelSettings":
        """An empty `metric` stands for the task's own."""
        return msgspec.structs.replace(self, metric=self.metric or task.metric)


def make_settings(kind: type[Settings], **given: Any) -> Settings:
    """Settings from a caller's arguments, as plain values that can be stored with the results."""
    try:
        return msgspec.convert(msgspec.to_builtins(given, enc_hook=_plain), kind)
    except (msgspec.ValidationError, TypeError) as error:
        if isinstance(error.__cause__, BoxwrenchError):
            raise error.__cause__ from None
        raise BoxwrenchError(f"A setting has the wrong type: {error}.") from error


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r:.80} cannot be stored")


class Inputs(Protocol):
    """Rows in the form that one end model reads: features, or token ids. Must pickle."""

    def __len__(self) -> int: ...

    def take(self, rows: Ints) -> Self: ...


@dataclass(frozen=True)
class Examples:
    """Inputs, with a distribution over the classes for each target; all zeros if unlabelled."""

    inputs: Any
    targets: Floats
    votes: Votes | None = None
    groups: Ints | None = None  # rows with equal texts share one; by default, none do
    origins: Ints | None = None  # each row's `Origin`; by default, all are random

    @property
    def random(self) -> Mask:
        """The rows that may judge a setting or set a temperature."""
        if self.origins is None:
            return np.ones(len(self.inputs), dtype=bool)
        return self.origins == Origin.RANDOM

    @property
    def class_counts(self) -> Floats:
        """With one target a row: the labels that tell how common each class is."""
        typical = slice(None) if self.origins is None else self.origins != Origin.CHOSEN
        return self.targets[typical].sum(axis=0)

    def folds(self, n_folds: int, strata: Ints | None = None) -> Ints:
        groups = np.arange(len(self.inputs)) if self.groups is None else self.groups
        return assign_folds(groups, n_folds, strata)


class Featurizer(Protocol):
    def transform(self, rows: Rows) -> Inputs:
        """Each row's result depends on that row alone."""

    def describe(self, inputs: Any) -> dict[str, Any]:
        """Facts for the record, such as `encoder`, `token_limit` and `share_cut`."""

    def save(self, folder: Path) -> None: ...


class Classifier(Protocol):
    def predict_proba(self, inputs: Any) -> Floats:
        """Targets × classes."""

    def save(self, folder: Path) -> None: ...


class Learner(Protocol):
    """An end model, built as `Learner(settings, n_classes)`. No fit changes another. It pickles."""

    def fit_featurizer(self, rows: Rows) -> Featurizer: ...

    def fit_clean(self, clean: Examples, seed: int, start: Any = None) -> Classifier:
        """Learn from clean labels: from nothing, or onward from a weak classifier (CFT)."""

    def fit_weak(
        self, pool: Examples, budgets: Sequence[Examples], seed: int
    ) -> Iterator[Classifier]:
        """Train once on soft labels, and yield the classifier that each budget selects.

        A budget's labels only stop or select, and affect no other budget's classifier. A budget
        may be empty.
        """

    def load(self, folder: Path) -> tuple[Featurizer, Classifier]:
        """Read back what both saved into `folder`."""


@runtime_checkable
class StopsEarly(Protocol):
    """A learner whose fixed schedule for a few clean labels would be too short for the oracle."""

    def fit_gold(self, gold: Examples, valid: Examples, seed: int) -> Classifier:
        """Learn from gold training labels, and stop early on `valid`."""
