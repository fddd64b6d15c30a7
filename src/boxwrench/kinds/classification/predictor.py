"""What a trained classifier needs to answer."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from boxwrench.end_models.base import EndModelSettings, Learner
from boxwrench.end_models.registry import make_learner
from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import Known, read_labels, warn_of_marks
from boxwrench.kinds.base import Predictor
from boxwrench.metrics import Outcomes, Predictions
from boxwrench.task import Form, KindName, Rows
from boxwrench.votes import Floats, Ints, Mask

_ROWS_AT_ONCE = 20_000


class ClassPredictor(Predictor):
    name: KindName = "classification"
    unit = "clean label"
    default_metric = "accuracy"

    def make_learner(self, settings: EndModelSettings, n_classes: int, form: Form) -> Learner:
        return make_learner(settings, n_classes, form)

    def rows_of(self, table: Table, columns: Columns, form: Form, joiners: str) -> Rows:
        rows = table.rows(columns)
        if form == "relation" and rows.form != "relation":
            raise BoxwrenchError(
                f"This model classifies relations, so {table.name} needs the columns entity1 and "
                f"entity2. It has {listed(table.frame.columns, 30)}."
            )
        return Rows(rows.frame, form)

    def annotate(
        self, rows: Rows, predict_proba: Callable[[Rows], Floats], classes: Sequence[str]
    ) -> pl.DataFrame:
        return pl.concat(
            pl.DataFrame(
                {
                    "prediction": self._names(some, classes),
                    "confidence": self.confidence(some).round(6),
                }
            )
            for some in map(predict_proba, rows.batches(_ROWS_AT_ONCE))
        )

    def _names(self, probabilities: Floats, classes: Sequence[str]) -> pl.Series:
        return pl.Series(classes)[probabilities.argmax(axis=1)]

    def decode(self, probabilities: Floats, offsets: Ints) -> Predictions:
        return Predictions.of(probabilities)

    def outcomes(
        self, gold: Ints, predictions: Predictions, offsets: Ints, n_classes: int
    ) -> Outcomes:
        return Outcomes.of_choices(gold, predictions.chosen(n_classes))

    def metrics(self, classes: Sequence[str]) -> tuple[str, ...]:
        binary = ("binary_f1",) if len(classes) == 2 else ()
        return ("accuracy", "micro_f1", "macro_f1", "weighted_f1", *binary)

    def trivial_answers(self, gold: Ints) -> dict[str, Predictions]:
        return {"largest_class": Predictions([int(np.bincount(gold).argmax())] * len(gold))}

    def gold_answers(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        cells = read_labels(table, columns, Known(classes))
        warn_of_marks(table.name, cells.marks)
        return cells.names

    def answer_items(self, answers: pl.Series) -> pl.DataFrame:
        return pl.DataFrame({"name": answers}).with_row_index("row").with_columns(place=0)

    def overruled(self, probabilities: Floats, ruled_in: Mask, ruled_out: Mask) -> Floats:
        """The model chooses among the classes left. Rules that leave none decide nothing."""
        left = (ruled_in | ~ruled_in.any(axis=1, keepdims=True)) & ~ruled_out
        decided = left.any(axis=1) & ~left.all(axis=1)
        kept = (probabilities[decided].astype(np.float64) + 1e-300) * left[decided]
        result = probabilities.copy()
        result[decided] = kept / kept.sum(axis=1, keepdims=True)
        return result


PREDICTOR = ClassPredictor()
