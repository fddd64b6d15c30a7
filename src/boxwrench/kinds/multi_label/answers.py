"""Answers that are any number of classes. One is right only if all of them are."""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from boxwrench.io.tables import Columns, Table
from boxwrench.kinds.classification.answers import ClassAnswers
from boxwrench.kinds.multi_label.predictor import PREDICTOR
from boxwrench.task import JOINER, NONE, Rows
from boxwrench.votes import Floats, Mask


class SetAnswers(ClassAnswers):
    predictor = PREDICTOR

    def labels(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        several = msgspec.structs.replace(columns, multi_label=True)
        return super().labels(table, several, rows, classes)

    def items(self, answers: pl.Series) -> pl.DataFrame:
        names = super().items(answers.str.split(JOINER)).explode("name", empty_as_null=False)
        return names.filter(pl.col("name") != NONE)

    def overruled(self, probabilities: Floats, ruled_in: Mask, ruled_out: Mask) -> Floats:
        """Where rules disagree on a class, the model decides."""
        return np.where(ruled_in != ruled_out, ruled_in, probabilities)


ANSWERS = SetAnswers()
