"""The whole way from rules to a classifier, as a scikit-learn estimator."""

import pickle
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from boxwrench.end_models.registry import end_model_settings
from boxwrench.errors import BoxwrenchError
from boxwrench.io.files import PathLike
from boxwrench.io.tables import Columns, Table, is_frame, read_table
from boxwrench.io.tables.cells import column_from_python
from boxwrench.io.tables.label_cells import class_values
from boxwrench.io.tables.table import numbered
from boxwrench.kinds.targets import NUMBERS_AND_NAMES, Targets, as_list, targets_named, targets_of
from boxwrench.metrics import Score
from boxwrench.model.saved import SavedModel
from boxwrench.task import Rows
from boxwrench.votes import Floats

if TYPE_CHECKING:
    from boxwrench.loading.classes import ClassesSource
    from boxwrench.rules import RulesSource

_LABELS = "labels given to fit"


class _Rules(Enum):
    NOT_SAVED = "not saved"


class WeakClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn text classifier that learns from rules and from any clean labels.

    Args:
        rules: The rules, in any form that `load_rules` takes.
        classes: A list of class names, a mapping of names to descriptions, or a table of both.
        multi_label: Whether a row may have several classes, where `y` does not show it.
        recipe: "auto", "tuned", "paper" or your own. See `boxwrench.train`.
        label_model: What merges the votes: a name such as "majority" or "auto", a class, or an
            instance.
        end_model: "linear", "transformer", or a scikit-learn classifier.
        encoder: A Hugging Face model or a folder; "none" for n-grams alone.
        metric: What the model is tuned for. By default accuracy.
        max_steps: The most steps of any one training stage.
        end_model_options: The settings of the transformer or the classifier.
        text_column: Where `X` is a frame, its text column, or several to join.
        keep_texts: Keep the labelled texts in the model, so that `explain` can show the nearest.
        seed: The seed of every random draw.

    Attributes:
        classes_: The classes, sorted, in the order of `predict_proba`'s columns.
        scores_: What `boxwrench.train` measured on rows that the model had not learned from.
    """

    def __init__(
        self,
        rules: "RulesSource | None" = None,
        *,
        classes: "ClassesSource | None" = None,
        multi_label: bool = False,
        recipe: Any = "auto",
        label_model: Any = "majority",
        end_model: Any = "linear",
        encoder: str | None = None,
        metric: str | None = None,
        max_steps: int | None = None,
        end_model_options: Mapping[str, Any] | None = None,
        text_column: str | Sequence[str] | None = None,
        keep_texts: bool = False,
        seed: int = 0,
    ) -> None:
        self.rules = rules
        self.classes = classes
        self.multi_label = multi_label
        self.recipe = recipe
        self.label_model = label_model
        self.end_model = end_model
        self.encoder = encoder
        self.metric = metric
        self.max_steps = max_steps
        self.end_model_options = end_model_options
        self.text_column = text_column
        self.keep_texts = keep_texts
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the texts, the rules' votes on them, and any labels.

        Args:
            X: A list of texts, or a pandas or Polars frame.
            y: Class names, or indices into the classes that `classes` or the rules declare, with
                None, NaN, "" or -1 where a row has no label. Its cells mean what a table's do. For
                several classes a row it has lists or sets, or is an indicator matrix. For tagging
                it has lists of spans.
        """
        # Imported here, so that a loaded model predicts without what only training needs.
        from boxwrench.fitting.training import train_model
        from boxwrench.loading.classes import declaring, described, read_classes, type_of_names
        from boxwrench.loading.tables import task_from_table
        from boxwrench.rules import load_rules

        if self.rules is _Rules.NOT_SAVED:
            raise BoxwrenchError(
                "This model learned from rules, which a saved model does not hold in full. To fit "
                "it again, give them with set_params(rules=...), or rules=None to do without."
            )
        settings = end_model_settings(
            self.end_model, self.encoder, self.metric, self.max_steps, self.end_model_options
        )
        table, columns = _as_table(X, Columns.named(self.text_column))
        rules = None if self.rules is None else load_rules(self.rules)
        classes = None if self.classes is None else read_classes(self.classes)
        if classes is not None:
            rules = declaring(rules, classes)
        targets = targets_of(y, self.multi_label, rules)
        named = class_values(classes or (), type_of_names(self.classes))
        cells, form, of_matrix, values = targets.read(y, len(table), rules, named)
        if of_matrix:
            rules = declaring(rules, dict.fromkeys(of_matrix, ""))
        fields = table.rows(columns).frame.with_columns(cells.alias(_LABELS))
        labelled = Columns(label=_LABELS, multi_label=targets.multi_label)
        task = task_from_table("X", read_table(fields), labelled, rules)
        if values and not isinstance(first := next(iter(values.values())), str):
            values = class_values(task.classes, type(first)) | values
            if len(values) < len(task.classes):
                raise BoxwrenchError(NUMBERS_AND_NAMES)
        model = train_model(
            task if classes is None else described(task, classes),
            settings,
            label_model=self.label_model,
            end_model=self.end_model,
            recipe=self.recipe,
            seed=self.seed,
            columns=Columns.named(self.text_column),
            scored=False,
            keep_texts=self.keep_texts,
        )
        model.card.values = values
        if form is not None:
            model.card.facts["answers"] = form
        return self._adopt(model)

    def _adopt(self, model: SavedModel) -> Self:
        self.model_ = model
        self.classes_: NDArray[Any] = self._targets().classes(model)
        self.scores_: list[Score] = model.card.scores
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities of the texts `X`, as rows × `classes_`."""
        return self._targets().probabilities(self.model_, self._rows(X))

    def predict(self, X: Any) -> Any:
        """The class, classes or spans of each text of `X`, in the form that `y` had."""
        return self._targets().predict(self.model_, self._rows(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, micro-F1 of several classes, or strict entity F1, on the labelled rows.

        `X` and `y` are as in `fit`, and `sample_weight` has a weight for each row.
        """
        return self._targets().score(self.model_, self._rows(X), y, sample_weight)

    def _targets(self) -> Targets:
        check_is_fitted(self)
        return targets_named(self.model_.card.kind)

    def _rows(self, X: Any) -> Rows:
        return self.model_.rows_of(*_as_table(X, Columns(self.model_.card.columns.text)))

    def save(self, folder: PathLike) -> None:
        """Write the model to `folder`, for `load_model` and `boxwrench predict`."""
        check_is_fitted(self)
        self.model_.save(folder)

    def __getstate__(self) -> dict[str, Any]:
        """pickle finds a function by its name, which a lambda lacks and `@rule` has taken over."""
        import cloudpickle

        return super().__getstate__() | {"rules": cloudpickle.dumps(self.rules)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(state["rules"], bytes):
            self.rules = pickle.loads(state["rules"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = False
        tags.classifier_tags.multi_label = True
        return tags


def load_model(folder: PathLike) -> WeakClassifier:
    """Open the model that `train` or `save` wrote to `folder`."""
    model = SavedModel.load(folder)
    card, settings = model.card, model.card.end_model
    rules: Any = _Rules.NOT_SAVED if card.facts.get("rules") else None
    estimator = WeakClassifier(
        rules,
        classes=card.descriptions or None,
        recipe=card.facts["recipe"],
        label_model=card.label_model,
        end_model=settings.name,
        encoder=settings.encoder,
        metric=settings.metric,
        max_steps=settings.max_steps,
        end_model_options=settings.options or None,
        text_column=card.columns.text,
        keep_texts=bool(model.evidence and model.evidence.examples),
        seed=card.seed,
    )
    estimator._adopt(model)
    return estimator.set_params(multi_label=estimator._targets().multi_label)


def _as_table(X: Any, columns: Columns) -> tuple[Table, Columns]:
    if is_frame(X):
        return read_table(X), columns
    texts = as_list(X, "X must be a list of texts or a frame")
    if getattr(X, "ndim", 1) != 1 and X.shape[1:] != (1,):
        raise BoxwrenchError(f"X must have one text a row, but its shape is {X.shape}.")
    if all(isinstance(cell, list | tuple) and len(cell) == 1 for cell in texts):
        texts = [text for [text] in texts]
    if not texts:
        raise BoxwrenchError("X is empty: it has no rows.")
    return numbered("X", column_from_python("text", texts).to_frame()), Columns()
