"""What judging and overruling a saved model's answers need to know of its kind."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import polars as pl

from boxwrench.io.tables import Columns, Table
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints, Mask


class Answers(ABC):
    """An answer is a cell of the column `prediction`, with each class under its name."""

    @abstractmethod
    def labels(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        """Each row's label as an answer, or null. It may name classes besides these."""

    @abstractmethod
    def items(self, answers: pl.Series) -> pl.DataFrame:
        """What is right or wrong by itself, as `row`, `place` in that row, and a class's `name`."""

    @abstractmethod
    def confidence(self, probabilities: Floats, offsets: Ints) -> Floats:
        """Each row's, as the column `confidence` has it."""

    def overruled(self, probabilities: Floats, ruled_in: Mask, ruled_out: Mask) -> Floats:
        """Rows × classes, after rules have decided for some classes and against others."""
        raise NotImplementedError

    def shown(self, answers: pl.Series) -> list[str]:
        return answers.to_list()
