"""An estimator's `y` with one class a row: names, numbers, or indices into declared classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns
from boxwrench.io.tables.cells import as_names, column_from_python
from boxwrench.io.tables.label_cells import (
    Known,
    class_values,
    label_type,
    read_labels,
    warn_of_marks,
)
from boxwrench.io.tables.table import numbered
from boxwrench.kinds.targets import NUMBERS_AND_NAMES, Given, Targets, label_column
from boxwrench.task import Rows, class_key

if TYPE_CHECKING:
    from boxwrench.model.saved import SavedModel
    from boxwrench.rules import RuleSet


class ClassTargets(Targets):
    def read(self, y: Any, n_rows: int, rules: RuleSet | None, named: Mapping[str, Any]) -> Given:
        known = Known() if rules is None else rules
        table = numbered("y", label_column(y, n_rows).to_frame())
        cells = read_labels(table, Columns(), known, from_fit=True)
        warn_of_marks("y", cells.marks)
        kind = label_type(table, Columns())
        values = class_values(cells.counts, kind)
        declared = known.declared_classes or ()
        are_indices = values and all(value in range(len(declared)) for value in values.values())
        if are_indices and not values.keys() <= set(map(class_key, declared)):
            of_index = {name: declared[int(values[class_key(name)])] for name in cells.counts}
            indices = {class_key(name): index for index, name in enumerate(declared)}
            return Given(cells.names.replace(of_index), values=indices)
        if values and known.class_names and not class_values(known.class_names, kind):
            raise BoxwrenchError(NUMBERS_AND_NAMES)
        spelt = {class_key(name): name for name in cells.counts}
        return Given(cells.names, values=values or spelt or dict(named))

    def predict(self, model: SavedModel, rows: Rows) -> NDArray[Any]:
        return self.values(model)[model.probabilities(rows).argmax(axis=1)]

    def score(self, model: SavedModel, rows: Rows, y: Any, weights: Any) -> float:
        known = Known(as_names(column_from_python("", self.classes(model))).to_list())
        columns = (label_column(cells, len(rows)) for cells in (y, self.predict(model, rows)))
        tables = (numbered("y", column.to_frame()) for column in columns)
        names = (read_labels(table, Columns(), known, from_fit=True).names for table in tables)
        truth, guesses = (np.array([class_key(name or "") for name in each]) for each in names)
        if not (scored := truth != "").any():
            raise BoxwrenchError("y has no label to score on.")
        counted = scored * (1 if weights is None else weights)
        return float(np.average(truth == guesses, weights=counted))


TARGETS = ClassTargets()
