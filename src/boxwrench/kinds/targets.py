"""A scikit-learn estimator's `y`, and its answers in the same form, for each kind of task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Sized
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import is_frame
from boxwrench.io.tables.cells import column_from_python
from boxwrench.task import Rows, class_key
from boxwrench.votes import Floats, Ints

if TYPE_CHECKING:
    from boxwrench.model.saved import SavedModel
    from boxwrench.rules import RuleSet

NUMBERS_AND_NAMES = (
    "y has numbers, but the rules vote for names. Give y as names, or declare the classes in order "
    "at the top of the rules: classes = [...]"
)


class Given(NamedTuple):
    """What `y` says: a cell for each row, as a table has it.

    `form` is the form to answer in, where a kind has several. `classes` are a matrix's columns.
    `values` has, by class key, what `y` calls each class, if not by its name.
    """

    cells: pl.Series
    form: str | None = None
    classes: Sequence[str] = ()
    values: dict[str, Any] = {}  # noqa: RUF012


class Targets(ABC):
    multi_label = False

    @abstractmethod
    def read(self, y: Any, n_rows: int, rules: RuleSet | None, named: Mapping[str, Any]) -> Given:
        """`named` has the values of the classes that the user named, by class key."""

    @abstractmethod
    def predict(self, model: SavedModel, rows: Rows) -> Any: ...

    @abstractmethod
    def score(self, model: SavedModel, rows: Rows, y: Any, weights: Any) -> float: ...

    def probabilities(self, model: SavedModel, rows: Rows) -> Floats:
        return model.probabilities(rows)[:, self.order(model)]

    def values(self, model: SavedModel) -> NDArray[Any]:
        """What `y` calls each of the model's classes."""
        card = model.card
        return np.array([card.values.get(class_key(name), name) for name in card.classes])

    def order(self, model: SavedModel) -> Ints:
        return np.argsort(self.values(model))

    def classes(self, model: SavedModel) -> NDArray[Any]:
        return self.values(model)[self.order(model)]


def targets_named(kind: str) -> Targets:
    return import_module(f"boxwrench.kinds.{kind}.targets").TARGETS


def targets_of(y: Any, multi_label: bool, rules: RuleSet | None) -> Targets:
    """What reads this `y`. With no label at all, any kind's would do."""
    from boxwrench.kinds.multi_label.forms import holds_sets
    from boxwrench.kinds.tagging.targets import holds_spans

    if multi_label or holds_sets(y) or (rules is not None and rules.kind == "multi_label"):
        return targets_named("multi_label")
    return targets_named("tagging" if holds_spans(y) else "classification")


def as_list(given: Any, must: str) -> list[Any]:
    if is_frame(given):
        given = np.asarray(given, dtype=object)
    if isinstance(given, str | bytes | Mapping | set) or not isinstance(given, Sized):
        raise BoxwrenchError(f"{must}, not one {type(given).__name__}.")
    convert = getattr(given, "to_list", None) or getattr(given, "tolist", None)
    return convert() if convert else list(cast("Iterable[Any]", given))


def label_column(y: Any, n_rows: int) -> pl.Series:
    cells = [None] * n_rows if y is None else as_list(y, "y must be a list of labels")
    if len(cells) != n_rows:
        raise BoxwrenchError(f"X has {n_rows:,} rows, but y has {len(cells):,}.")
    return column_from_python("label", cells)
