"""Answers that are one class."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.label_cells import Known, read_labels, warn_of_marks
from boxwrench.kinds.answers import Answers
from boxwrench.kinds.classification.predictor import PREDICTOR
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints, Mask


class ClassAnswers(Answers):
    predictor = PREDICTOR

    def labels(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        cells = read_labels(table, columns, Known(classes))
        warn_of_marks(table.name, cells.marks)
        return cells.names

    def items(self, answers: pl.Series) -> pl.DataFrame:
        return pl.DataFrame({"name": answers}).with_row_index("row").with_columns(place=0)

    def confidence(self, probabilities: Floats, offsets: Ints) -> Floats:
        return self.predictor.confidence(probabilities).round(6)

    def overruled(self, probabilities: Floats, ruled_in: Mask, ruled_out: Mask) -> Floats:
        """The model chooses among the classes left. Rules that leave none decide nothing."""
        left = (ruled_in | ~ruled_in.any(axis=1, keepdims=True)) & ~ruled_out
        decided = left.any(axis=1) & ~left.all(axis=1)
        kept = (probabilities[decided].astype(np.float64) + 1e-300) * left[decided]
        result = probabilities.copy()
        result[decided] = kept / kept.sum(axis=1, keepdims=True)
        return result


ANSWERS = ClassAnswers()
