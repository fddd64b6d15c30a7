"""Predicting with a saved model. Nothing here imports what only training needs."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from boxwrench.io.files import PathLike, guarding
from boxwrench.io.tables import Columns, TableSource, check_writable
from boxwrench.io.tables.streaming import add_columns
from boxwrench.kinds.tagging.io.conll import table_source
from boxwrench.model.saved import SavedModel

if TYPE_CHECKING:
    from boxwrench.workflows.estimator import WeakClassifier


def predict(
    model: "WeakClassifier | PathLike",
    table: TableSource,
    *,
    out: PathLike | None = None,
    text_column: str | Sequence[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    prefix: str = "",
    verbatim: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
) -> Any:
    """Add `prediction` and `confidence` to a table or frame, with a model or its folder.

    Without `out`, returns a frame of the same kind, in the same order and with the same index (a
    Polars frame for a file). With `out`, streams the table to that file and returns counts.
    The text columns are those that the model was trained on, unless `text_column` names others.
    """
    check_writable(out)
    with guarding(out):
        saved = SavedModel.load(model) if isinstance(model, str | os.PathLike) else model.model_
        columns = Columns.named(text_column or saved.card.columns.text, sheet=sheet)
        return add_columns(
            table_source(table, encoding),
            partial(saved.annotate, columns=columns),
            columns=columns,
            out=out,
            prefix=prefix,
            encoding=encoding,
            verbatim=verbatim,
            description="Predicting",
            jobs=jobs,
            cluster=cluster,
        )
