"""Tags as what users get: spans with character offsets."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boxwrench.tagging.tags import Entities, type_names
from boxwrench.tagging.tokens import character_edges, nested
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints


def span_columns(
    rows: Rows, tags: Ints, probabilities: Floats, classes: Sequence[str]
) -> tuple[pl.Series, pl.Series]:
    """Each row's list of spans, and its confidence.

    The confidence of a span or a row is the probability of its least certain token's tag.
    """
    entities = Entities.of_tags(tags, rows.offsets)
    documents = entities.documents(rows.offsets)
    certainty = probabilities[np.arange(len(tags)), tags].astype(np.float64).round(6)
    token_starts, token_stops = character_edges(rows)
    starts, ends = token_starts[entities.starts], token_stops[entities.stops - 1]
    texts = rows.texts
    spans = pl.DataFrame(
        {
            "start": starts,
            "end": ends,
            "label": pl.Series(type_names(classes), dtype=pl.String).gather(entities.types),
            "text": pl.Series(
                [texts[row][a:b] for row, a, b in zip(documents, starts, ends, strict=True)],
                dtype=pl.String,
            ),
            "confidence": _least(certainty, entities.starts, entities.stops),
        }
    )
    by_row = np.searchsorted(documents, np.arange(len(rows) + 1))
    overall = pl.Series(_least(certainty, rows.offsets[:-1], rows.offsets[1:])).fill_nan(None)
    return nested(spans.to_struct("spans").to_frame(), by_row)["spans"], overall


def _least(values: Floats, starts: Ints, stops: Ints) -> Floats:
    """The least value in each range, or NaN in an empty one."""
    edges = np.column_stack([starts, stops]).ravel()
    return np.where(starts < stops, np.minimum.reduceat(np.append(values, 1), edges)[::2], np.nan)
