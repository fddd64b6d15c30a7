"""Predicting with a saved model. Nothing here imports what only training needs."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Unpack

from boxwrench.errors import BoxwrenchError
from boxwrench.io.conll import table_source
from boxwrench.io.files import PathLike, guarding
from boxwrench.io.tables import Columns, TableSource, check_writable, read_table
from boxwrench.io.tables.streaming import add_columns
from boxwrench.model.decisions import Decider
from boxwrench.model.precision import check_precision, required_threshold
from boxwrench.model.saved import SavedModel
from boxwrench.model.trial import try_on
from boxwrench.workflows.keywords import checking_keywords

if TYPE_CHECKING:
    from boxwrench.workflows.estimator import WeakClassifier


class DecisionOptions(TypedDict, total=False):
    """The columns to add besides `prediction` and `confidence`."""

    precision: Annotated[
        float | None,
        "Adds `accepted`. With 90% confidence, at least this share of the accepted rows is right, "
        "on texts like the labelled ones.",
    ]
    calibration: Annotated[
        TableSource | None,
        "A table of labelled real traffic, which sets the threshold for `precision` in place of "
        "the training labels.",
    ]
    novelty: Annotated[bool, "Adds `novelty`, from 0 to 1, higher for a text unlike any class."]
    top: Annotated[
        int | None, "Adds this many of the likeliest classes: `top_1`, `top_1_probability`, ..."
    ]
    explain: Annotated[
        bool, "Adds `top_words`. A model with rules or texts adds `rules_fired` or `nearest`."
    ]


@checking_keywords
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
    **decisions: Unpack[DecisionOptions],
) -> Any:
    """Add `prediction` and `confidence` to a table or frame.

    Without `out`, returns a frame of the same kind, in the same order and with the same index (a
    Polars frame for a file). With `out`, returns counts.

    Args:
        model: A fitted model, or its folder.
        table: A file, or a pandas or Polars frame.
        out: Stream the table to this file, whose ending sets the format.
        text_column: The text column, or several to join. By default as in training.
        encoding: The table's text encoding. By default it is detected.
        sheet: A workbook's sheet. By default the one that has the text column.
        prefix: Put this before the added columns' names.
        verbatim: In CSV, do not guard cells that a spreadsheet would run as formulas.
        jobs: The number of local processes to run in.
        cluster: The address of a Dask scheduler to run on.
    """
    check_writable(out)
    with guarding(out):
        saved = saved_model(model)
        columns = Columns.named(text_column or saved.card.columns.text, sheet=sheet)
        return add_columns(
            table_source(table, encoding),
            partial(make_decider(saved, columns.text, decisions), columns=columns),
            columns=columns,
            out=out,
            prefix=prefix,
            encoding=encoding,
            verbatim=verbatim,
            description="Predicting",
            jobs=jobs,
            cluster=cluster,
        )


def saved_model(model: "WeakClassifier | PathLike") -> SavedModel:
    if isinstance(model, str | os.PathLike):
        return SavedModel.load(model)
    if not hasattr(model, "model_"):
        raise BoxwrenchError("A model is a fitted WeakClassifier, or a folder from `train`.")
    return model.model_


def make_decider(model: SavedModel, text: tuple[str, ...], options: DecisionOptions) -> Decider:
    """`text` names the text columns of any table to calibrate on."""
    precision, traffic = options.get("precision"), options.get("calibration")
    decider = Decider(
        model, options.get("novelty", False), options.get("top"), options.get("explain", False)
    )
    if precision is None:
        if traffic is not None:
            raise BoxwrenchError("--calibration sets the threshold for --precision. Give that too.")
        return decider
    check_precision(precision)
    if traffic is not None:
        table = read_table(table_source(traffic, None), None, Columns(text))
        [trial] = try_on(table, [(model, Columns(text))])
        judged, source = trial.judged(), table.name
    elif model.evidence is not None and model.evidence.out_of_fold is not None:
        judged, source = model.evidence.out_of_fold, "the model"
    else:
        raise BoxwrenchError(
            "--precision needs cross-validated rows, which `fit` and earlier releases do not keep. "
            "Use `train`, or give labelled traffic with --calibration."
        )
    return replace(decider, threshold=required_threshold(judged, precision, source))
