"""Judging a saved model on a labelled table."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from boxwrench.errors import BoxwrenchError
from boxwrench.io.conll import table_source
from boxwrench.io.files import PathLike, check_page, guarding
from boxwrench.io.tables import Columns, TableSource, read_table
from boxwrench.model.evaluation import Evaluation, evaluation
from boxwrench.model.trial import try_on
from boxwrench.workflows.prediction import saved_model

if TYPE_CHECKING:
    from boxwrench.workflows.estimator import WeakClassifier


def evaluate(
    model: "WeakClassifier | PathLike",
    table: TableSource,
    *,
    against: "WeakClassifier | PathLike | None" = None,
    html: PathLike | None = None,
    examples: int = 10,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Evaluation:
    """Score a model on a table's labelled rows, except those whose labels it was trained on.

    Args:
        model: A fitted model, or its folder.
        table: A file, or a pandas or Polars frame.
        against: A second model, to compare with on the rows that neither was trained on.
        html: Where to write the result as a web page too.
        examples: How many of the most confident errors to list.
        text_column: The text column, or several to join. By default as in training.
        label_column: By default as in training, or else `label`.
        encoding: The table's text encoding. By default it is detected.
        sheet: A workbook's sheet. By default the one that has the text column.
    """
    if examples < 0:
        raise BoxwrenchError(f"--examples takes a whole number from 0 up, not {examples!r}.")
    if html is not None:
        check_page(html)
    given = {"the model": model} | ({} if against is None else {"the other model": against})
    names = [str(m) if isinstance(m, str | os.PathLike) else role for role, m in given.items()]
    with guarding(html):
        models = [
            (
                saved,
                Columns.named(text_column or saved.card.columns.text, label_column, None, sheet),
            )
            for saved in map(saved_model, given.values())
        ]
        rows = read_table(table_source(table, encoding), encoding, models[0][1])
    found = evaluation(try_on(rows, models), names, examples)
    if html is not None:
        from boxwrench.report.evaluation_page import write_evaluation_page  # Matplotlib is slow

        write_evaluation_page(found, html)
    return found
