"""Answers that are lists of spans."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from boxwrench.io.tables import Columns, Table
from boxwrench.kinds.answers import Answers
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.io.spans import TypeIndex
from boxwrench.kinds.tagging.io.tables import tags_of
from boxwrench.kinds.tagging.output import span_columns
from boxwrench.kinds.tagging.tags import OUTSIDE, Entities, tag_names
from boxwrench.task import UNKNOWN, Rows
from boxwrench.votes import Floats, Ints


class SpanAnswers(Answers):
    def labels(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        types = TypeIndex()
        tags = tags_of(table, columns, rows, types)
        entities = Entities.of_tags(tags.clip(OUTSIDE), rows.offsets)
        spans, _ = span_columns(rows, entities, np.ones(len(tags)), tag_names(types.names))
        has_tokens = np.diff(rows.offsets) > 0
        labelled = has_tokens & (np.append(tags, UNKNOWN)[rows.offsets[:-1]] != UNKNOWN)
        return pl.select(pl.when(pl.Series(labelled)).then(spans)).to_series()

    def items(self, answers: pl.Series) -> pl.DataFrame:
        spans = pl.DataFrame({"span": answers}).with_row_index("row").explode("span").drop_nulls()
        place = pl.format("{}-{}", "start", "end")
        return spans.unnest("span").select("row", name="label", place=place)

    def confidence(self, probabilities: Floats, offsets: Ints) -> Floats:
        tags = valid_tags(probabilities, offsets)
        certainty = probabilities[np.arange(len(tags)), tags].astype(np.float64)
        least = np.minimum.reduceat(np.append(certainty, 1), offsets[:-1])
        return np.where(np.diff(offsets) > 0, least, 0).round(6)

    def shown(self, answers: pl.Series) -> list[str]:
        return [
            ", ".join(f"{span['text']} ({span['label']})" for span in spans) or "no entity"
            for spans in answers.to_list()
        ]


ANSWERS = SpanAnswers()
