"""The forms in which Python holds several classes a row: lists, sets, or an indicator matrix."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns, is_frame
from boxwrench.io.tables.cells import column_from_python
from boxwrench.io.tables.label_cells import Known, read_labels
from boxwrench.io.tables.table import numbered
from boxwrench.kinds.multi_label.predictor import PREDICTOR
from boxwrench.kinds.multi_label.reading import set_indices
from boxwrench.kinds.targets import Given
from boxwrench.metrics import METRICS, Outcomes
from boxwrench.task import NONE, class_key, has_label, indicator, label_sets, label_texts
from boxwrench.votes import Floats

Form = Literal["lists", "sets", "texts", "matrix", "sparse"]
MATRICES = ("matrix", "sparse")
_SEVERAL = (list, tuple, set, frozenset, np.ndarray)


def holds_sets(y: Any) -> bool:
    """Lists of one class each are how annotation tools export one class a row."""
    if _matrix(y) is not None:
        return True
    cells = [cell for cell in _cells(y) if cell is not None and not isinstance(cell, Real)]
    return (
        all(isinstance(cell, _SEVERAL) for cell in cells)
        and not any(isinstance(item, list | tuple | dict) for cell in cells for item in cell)
        and any(len(cell) > 1 or isinstance(cell, set | frozenset) for cell in cells)
    )


def read_sets(y: Any, n_rows: int, declared: Sequence[str], known: Sequence[str] = ()) -> Given:
    """Numbers are indices into the `declared` classes, unless those are numbers themselves."""
    matrix = _matrix(y)
    cells = [None] * n_rows if y is None else _cells(y) if matrix is None else matrix
    if len(cells) != n_rows:
        raise BoxwrenchError(f"X has {n_rows:,} rows, but y has {len(cells):,}.")
    if matrix is not None:
        return _read_matrix(y, matrix, declared)
    items = [item for cell in cells if isinstance(cell, _SEVERAL) for item in cell]
    values: dict[str, Any] = {}
    name: Any = str
    if items and all(isinstance(item, Integral) and not isinstance(item, bool) for item in items):
        numbers = set(map(int, items))
        values = {str(number): number for number in numbers}
        if numbers <= set(range(len(declared))) and not values.keys() <= set(declared):
            name, values = declared.__getitem__, {class_key(n): i for i, n in enumerate(declared)}
    lists = [
        sorted(map(name, cell)) or [NONE] if isinstance(cell, _SEVERAL) else cell for cell in cells
    ]
    table = numbered("y", column_from_python("label", lists).to_frame())
    names = read_labels(
        table, Columns(multi_label=True), Known(known or declared, declared or None)
    )
    form: Form = "sets" if any(isinstance(cell, set | frozenset) for cell in cells) else "lists"
    if not items and any(isinstance(cell, str) and cell for cell in cells):
        form = "texts"
    return Given(names.names, form, (), values)


def _read_matrix(y: Any, matrix: Floats, declared: Sequence[str]) -> Given:
    width = matrix.shape[1]
    named = is_frame(y) and all(isinstance(name, str) for name in y.columns)
    classes = list(y.columns) if named else list(declared or map(str, range(width)))
    if len(classes) != width:
        raise BoxwrenchError(f"y has {width:,} columns, but there are {len(classes):,} classes.")
    unlabelled = (np.isnan(matrix) | (matrix == -1)).all(axis=1)
    if (bad := np.flatnonzero(~unlabelled & ~np.isin(matrix, (0, 1)).all(axis=1))).size:
        raise BoxwrenchError(
            f"y, row {bad[0] + 1}: an indicator matrix holds 0 and 1, or a whole row of -1 or NaN "
            "where there is no label."
        )
    cells = pl.Series(label_texts(label_sets(matrix == 1), classes), dtype=pl.String)
    columns = {class_key(name): column for column, name in enumerate(classes)}
    form: Form = "sparse" if sparse.issparse(y) else "matrix"
    return Given(cells.scatter(np.flatnonzero(unlabelled), None), form, classes, columns)


def _cells(y: Any) -> list[Any]:
    if is_frame(y):
        return np.asarray(y, dtype=object)[:, 0].tolist()
    is_one = isinstance(y, str | bytes | dict | set) or not isinstance(y, Iterable)
    return [] if is_one else y.to_list() if isinstance(y, pl.Series) else list(y)


def _matrix(y: Any) -> Floats | None:
    """As in scikit-learn, lists of 0 and 1 that are all as long are a matrix."""
    try:
        matrix = np.asarray(y.toarray() if sparse.issparse(y) else y)
        if matrix.ndim != 2 or matrix.shape[1] < 2 or matrix.dtype.kind in "US":
            return None
        matrix = matrix.astype(np.float32)
    except (TypeError, ValueError):
        return None
    is_indicator = hasattr(y, "shape") or np.isin(np.nan_to_num(matrix), (-1, 0, 1)).all()
    return matrix if is_indicator else None


def in_form(probabilities: Floats, classes: Sequence[Any], form: Form) -> Any:
    """The predicted classes, in the form that `y` had."""
    has = PREDICTOR.chosen(probabilities)
    if form in MATRICES:
        return sparse.csr_array(has, dtype=int) if form == "sparse" else has.astype(int)
    if form == "texts":
        return label_texts(label_sets(has), list(map(str, classes)))
    collect = set if form == "sets" else list
    return [collect(classes[i] for i in own if i >= 0) for own in label_sets(has).tolist()]


def micro_f1(y: Any, probabilities: Floats, classes: Sequence[Any], weights: Any) -> float:
    """On the rows that have a label. A class that the model lacks is one that it misses."""
    names, matrix = list(map(str, classes)), _matrix(y)
    cells = read_sets(y, len(probabilities), () if matrix is None else names, names).cells
    if not cells.count():
        raise BoxwrenchError("y has no label to score on.")
    keys = set(map(class_key, [*names, NONE]))
    found = cells.drop_nulls().str.split("|").explode(empty_as_null=False).unique()
    names += [name for name in found if class_key(name) not in keys]
    gold = set_indices(cells, names)
    predicted = np.pad(PREDICTOR.chosen(probabilities), ((0, 0), (0, len(names) - len(classes))))
    outcomes = Outcomes.of_sets(indicator(gold, len(names)), predicted)
    counted = has_label(gold) * (1.0 if weights is None else np.asarray(weights, dtype=float))
    return float(METRICS["micro_f1"](outcomes.totals(counted)))
