"""The whole way from rules to a classifier, as a scikit-learn estimator."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from boxwrench.end_models.registry import end_model_settings
from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike
from boxwrench.io.tables import Columns, Table, is_frame, read_table
from boxwrench.io.tables.cells import as_names, column_of
from boxwrench.kinds import supports
from boxwrench.kinds.tagging.io.spans import holds_tags
from boxwrench.kinds.tagging.scoring import entity_f1
from boxwrench.metrics import Score
from boxwrench.model.saved import SavedModel
from boxwrench.task import class_key
from boxwrench.votes import ABSTAIN, Floats

if TYPE_CHECKING:
    from boxwrench.loading.classes import ClassesSource
    from boxwrench.rules import RulesSource

_LABELS = "labels given to fit"


class WeakClassifier(ClassifierMixin, BaseEstimator):
    """A text classifier that learns from rules, and from whatever clean labels there are.

    `X` is a list of texts, or a pandas or Polars frame. `y` has class names, or indices into the
    classes that `classes` or the rules declare, with None, NaN, "" or -1 where a row has no label.
    `boxwrench.train` explains the settings.

    Attributes:
        classes_: The classes, sorted, in the order of `predict_proba`'s columns.
        scores_: What `boxwrench.train` measured on rows that the model had not learned from.
    """

    def __init__(
        self,
        rules: "RulesSource | None" = None,
        *,
        classes: "ClassesSource | None" = None,
        recipe: str = "auto",
        label_model: Any = "majority",
        end_model: str = "linear",
        encoder: str | None = None,
        metric: str | None = None,
        max_steps: int | None = None,
        end_model_options: Mapping[str, Any] | None = None,
        text_column: str | Sequence[str] | None = None,
        seed: int = 0,
    ) -> None:
        self.rules = rules
        self.classes = classes
        self.recipe = recipe
        self.label_model = label_model
        self.end_model = end_model
        self.encoder = encoder
        self.metric = metric
        self.max_steps = max_steps
        self.end_model_options = end_model_options
        self.text_column = text_column
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        # Imported here, so that a loaded model predicts without what only training needs.
        from boxwrench.fitting.training import train_model
        from boxwrench.loading.classes import declaring, described, read_classes
        from boxwrench.loading.tables import task_from_table
        from boxwrench.rules import load_rules

        settings = end_model_settings(
            self.end_model, self.encoder, self.metric, self.max_steps, self.end_model_options
        )
        table, columns = _as_table(X, Columns.named(self.text_column))
        rules = None if self.rules is None else load_rules(self.rules)
        classes = None if self.classes is None else read_classes(self.classes)
        if classes is not None:
            rules = declaring(rules, classes)
        declared = (rules is not None and rules.declared_classes) or ()
        names, values = (_spans if _holds_spans(y) else _names)(y, len(table), declared)
        fields = table.rows(columns).frame.with_columns(names.alias(_LABELS))
        task = task_from_table("X", read_table(fields), Columns(label=_LABELS), rules)
        values = _values_of_classes(task.classes, values)
        model = train_model(
            task if classes is None else described(task, classes),
            settings,
            label_model=self.label_model,
            recipe=self.recipe,
            seed=self.seed,
            columns=Columns.named(self.text_column),
            scored=False,
        )
        model.card.values = values
        return self._adopt(model)

    def _adopt(self, model: SavedModel) -> Self:
        values = [model.card.values.get(class_key(name), name) for name in model.card.classes]
        self.model_, self._order = model, np.argsort(values)
        self.classes_: NDArray[Any] = np.array(values)[self._order]
        self.scores_: list[Score] = model.card.scores
        return self

    def predict_proba(self, X: Any) -> Floats:
        if self._is_tagger():
            raise BoxwrenchError(
                "A tagger has no class for a whole row. Use predict for its spans."
            )
        return self._probabilities(X)[:, self._order]

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class or, from a tagger, its list of spans."""
        if self._is_tagger():
            added = self.model_.annotate(*_as_table(X, Columns(self.model_.card.columns.text)))
            return np.fromiter(added["prediction"].to_list(), dtype=object)
        best = self._probabilities(X).argmax(axis=1)
        return self.classes_[np.argsort(self._order)[best]]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or, from a tagger, strict entity F1, on the rows that have a label."""
        if not self._is_tagger():
            return _accuracy(y, self.predict(X), sample_weight)
        table, columns = _as_table(X, Columns(self.model_.card.columns.text))
        rows, spans = self.model_.rows_of(table, columns), _spans(y, len(table), ())[0]
        probabilities = self.model_.probabilities(rows)
        return entity_f1(rows, spans, probabilities, self.model_.card.classes, sample_weight)

    def _is_tagger(self) -> bool:
        check_is_fitted(self)
        return not supports(self.model_.card.kind, "class probabilities")

    def _probabilities(self, X: Any) -> Floats:
        table, columns = _as_table(X, Columns(self.model_.card.columns.text))
        return self.model_.probabilities(self.model_.rows_of(table, columns))

    def save(self, folder: PathLike) -> None:
        """Write a folder for `boxwrench.load_model` and `boxwrench predict`."""
        check_is_fitted(self)
        self.model_.save(folder)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = False
        return tags


def load_model(folder: PathLike) -> WeakClassifier:
    """The model that `train` or `save` wrote."""
    model = SavedModel.load(folder)
    card, settings = model.card, model.card.end_model
    estimator = WeakClassifier(
        recipe=card.facts["recipe"],
        label_model=card.label_model,
        end_model=settings.name,
        encoder=settings.encoder,
        metric=settings.metric,
        max_steps=settings.max_steps,
        end_model_options=settings.options or None,
        text_column=card.columns.text,
        seed=card.seed,
    )
    return estimator._adopt(model)


def _values_of_classes(classes: Sequence[str], values: dict[str, Any]) -> dict[str, Any]:
    """What `y` calls each class, also those that only a rule names."""
    if (types := set(map(type, values.values()))) in ({int}, {float}):
        [number] = types
        whole = filter(re.compile(r"0|-?[1-9][0-9]*").fullmatch, map(class_key, classes))
        values = {key: number(key) for key in whole} | values
    if len({type(values.get(class_key(name), name)) for name in classes}) > 1:
        raise BoxwrenchError(
            "y has numbers, but the rules vote for names. Give y as names, or declare the "
            "classes in order at the top of the rules: classes = [...]"
        )
    return values


def _as_table(X: Any, columns: Columns) -> tuple[Table, Columns]:
    if is_frame(X):
        return read_table(X), columns
    if isinstance(X, str | bytes | Path) or not hasattr(X, "__len__"):
        raise BoxwrenchError(f"X must be a list of texts or a frame, not one {type(X).__name__}.")
    texts = np.asarray(X, dtype=object)
    if texts.ndim != 1 and texts.shape[1:] != (1,):
        raise BoxwrenchError(f"X must have one text a row, but its shape is {texts.shape}.")
    return read_table(pl.DataFrame(column_of("text", _with_gaps(texts.ravel())))), Columns()


def _with_gaps(values: NDArray[Any]) -> list[Any]:
    """Python values, with None for each library's mark of a missing one."""
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [v if isinstance(v, str | int | float) and v == v else None for v in plain]


def _accuracy(y: Any, predicted: NDArray[Any], weights: Any) -> float:
    truth, guesses = (
        np.array([class_key(name or "") for name in _names(labels, len(predicted), ())[0]])
        for labels in (y, predicted)
    )
    if not (known := truth != "").any():
        raise BoxwrenchError("y has no label to score on.")
    return float(np.average(truth == guesses, weights=known * (1 if weights is None else weights)))


def _holds_spans(y: Any) -> bool:
    lists = (cell for cell in (y if isinstance(y, Iterable) else ()) if isinstance(cell, list))
    return any(cell and not holds_tags(cell) for cell in lists)


def _spans(y: Any, n_rows: int, declared: Sequence[str]) -> tuple[pl.Series, dict[str, Any]]:
    if len(y) != n_rows:
        raise BoxwrenchError(f"X has {n_rows:,} rows, but y has {len(y):,}.")
    return column_of("y", [cell if isinstance(cell, list | str) else None for cell in y]), {}


def _names(y: Any, n_rows: int, declared: Sequence[str]) -> tuple[pl.Series, dict[str, Any]]:
    """Each row's class name, and the value by which `y` calls each class."""
    values = _with_gaps(np.asarray([None] * n_rows if y is None else y, dtype=object).ravel())
    if len(values) != n_rows:
        raise BoxwrenchError(f"X has {n_rows:,} rows, but y has {len(values):,}.")
    values = [None if value in (ABSTAIN, "") else value for value in values]
    names = as_names(column_of("y", values))
    spellings = Counter(zip(names, values, strict=True)).most_common()
    given = {class_key(n): v for (n, v), _ in reversed(spellings) if v is not None and n.strip()}
    are_indices = all(value in range(len(declared)) for value in given.values())
    if given and are_indices and not given.keys() <= set(map(class_key, declared)):
        names = pl.Series([None if v is None else declared[int(v)] for v in values])
        given = {class_key(name): index for index, name in enumerate(declared)}
    return names, given
