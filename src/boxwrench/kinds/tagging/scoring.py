"""A saved tagger's score against spans of characters."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boxwrench.io.tables import Columns, Table
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.io.spans import TypeIndex
from boxwrench.kinds.tagging.io.tables import tags_of
from boxwrench.kinds.tagging.tags import METRIC, OUTSIDE, entity_outcomes, type_names
from boxwrench.metrics import METRICS
from boxwrench.task import UNKNOWN, Rows
from boxwrench.votes import Floats


def entity_f1(
    rows: Rows,
    spans: pl.Series,
    probabilities: Floats,
    classes: Sequence[str],
    weights: Floats | None,
) -> float:
    """A tagger's score against each row's spans of characters. Rows without a list do not count."""
    table = Table("y", spans.alias("spans").to_frame(), np.arange(1, len(rows) + 1))
    gold = tags_of(table, Columns(), rows, TypeIndex(type_names(classes)))
    tags = np.where(gold == UNKNOWN, OUTSIDE, valid_tags(probabilities, rows.offsets))
    outcomes = entity_outcomes(gold.clip(OUTSIDE), tags, rows.offsets, len(classes))
    return float(METRICS[METRIC](outcomes.totals(None if weights is None else np.asarray(weights))))
