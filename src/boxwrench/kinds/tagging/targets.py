"""An estimator's `y` with a list of spans for each row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns
from boxwrench.io.tables.table import numbered
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.io.spans import TypeIndex, holds_tags
from boxwrench.kinds.tagging.io.tables import tags_of
from boxwrench.kinds.tagging.tags import METRIC, OUTSIDE, entity_outcomes, type_names
from boxwrench.kinds.targets import Given, Targets, label_column
from boxwrench.metrics import METRICS
from boxwrench.task import UNKNOWN, Rows
from boxwrench.votes import ABSTAIN, Floats

if TYPE_CHECKING:
    from boxwrench.model.saved import SavedModel
    from boxwrench.rules import RuleSet


class SpanTargets(Targets):
    def read(self, y: Any, n_rows: int, rules: RuleSet | None, named: Mapping[str, Any]) -> Given:
        return Given(_spans(y, n_rows))

    def probabilities(self, model: SavedModel, rows: Rows) -> Floats:
        raise BoxwrenchError("A tagger has no class for a whole row. Use predict for its spans.")

    def predict(self, model: SavedModel, rows: Rows) -> NDArray[Any]:
        return np.fromiter(model.answers_to(rows)["prediction"].to_list(), dtype=object)

    def score(self, model: SavedModel, rows: Rows, y: Any, weights: Any) -> float:
        """Strict entity F1. Rows without a list of spans do not count."""
        table, classes = numbered("y", _spans(y, len(rows)).to_frame("spans")), model.card.classes
        gold = tags_of(table, Columns(), rows, TypeIndex(type_names(classes)))
        tags = np.where(
            gold == UNKNOWN, OUTSIDE, valid_tags(model.probabilities(rows), rows.offsets)
        )
        outcomes = entity_outcomes(gold.clip(OUTSIDE), tags, rows.offsets, len(classes))
        counted = None if weights is None else np.asarray(weights)
        return float(METRICS[METRIC](outcomes.totals(counted)))


def holds_spans(y: Any) -> bool:
    lists = (cell for cell in (y if isinstance(y, Iterable) else ()) if isinstance(cell, list))
    return any(cell and not holds_tags(cell) for cell in lists)


def _spans(y: Any, n_rows: int) -> pl.Series:
    return label_column([None if cell == ABSTAIN else cell for cell in y], n_rows)


TARGETS = SpanTargets()
