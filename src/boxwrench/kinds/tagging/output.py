"""Tags as what users get: spans with character offsets."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.tags import OUTSIDE, Entities, type_names
from boxwrench.kinds.tagging.tokens import character_edges, nested
from boxwrench.metrics import top_classes
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints, Mask

_TOKENS_AT_ONCE = 100_000
_PROBABILITIES_AT_ONCE = 4_000_000


def span_columns(
    rows: Rows, entities: Entities, certainty: Floats, classes: Sequence[str]
) -> tuple[pl.Series, pl.Series]:
    """Each row's list of spans, and its confidence.

    The confidence of a span or a row is the `certainty` of its least certain token.
    """
    documents = entities.documents(rows.offsets)
    certainty = certainty.astype(np.float64).round(6)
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


def predicted_spans(
    rows: Rows, predict_proba: Callable[[Rows], Floats], classes: Sequence[str]
) -> pl.DataFrame:
    """The columns `prediction` and `confidence`, made for a bounded number of tokens at once."""
    added = []
    for some in map(rows.take, in_chunks(rows, len(classes))):
        probabilities = predict_proba(some)
        tags = valid_tags(probabilities, some.offsets)
        certainty = probabilities[np.arange(len(tags)), tags]
        columns = span_columns(some, Entities.of_tags(tags, some.offsets), certainty, classes)
        added.append(pl.DataFrame(columns, ["prediction", "confidence"]))
    return pl.concat(added)


def in_chunks(rows: Rows, n_tags: int) -> list[Ints]:
    """Runs of rows whose tokens × tags fit in memory."""
    most = min(_TOKENS_AT_ONCE, _PROBABILITIES_AT_ONCE // n_tags)
    return np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows.offsets[:-1] // most)) + 1)


def tied_tokens(probabilities: Floats) -> Mask:
    """Tokens × types: the types that share a token's lead, with each other or with O."""
    by_type = probabilities[:, 1::2] + probabilities[:, 2::2]
    top = top_classes(np.column_stack([probabilities[:, OUTSIDE], by_type]))
    return top[:, 1:] & (top.sum(axis=1, keepdims=True) > 1)


def _least(values: Floats, starts: Ints, stops: Ints) -> Floats:
    """The least value in each range, or NaN in an empty one."""
    edges = np.column_stack([starts, stops]).ravel()
    return np.where(starts < stops, np.minimum.reduceat(np.append(values, 1), edges)[::2], np.nan)
