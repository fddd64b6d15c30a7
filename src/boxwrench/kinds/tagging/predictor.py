"""What a trained tagger needs to answer."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from boxwrench.end_models.base import EndModelSettings, Learner
from boxwrench.end_models.registry import check_settings
from boxwrench.io.tables import Columns, Table
from boxwrench.kinds.base import Predictor
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.io.spans import TypeIndex
from boxwrench.kinds.tagging.io.tables import documents_of, tags_of
from boxwrench.kinds.tagging.linear import LinearTagger
from boxwrench.kinds.tagging.output import predicted_spans, span_columns
from boxwrench.kinds.tagging.tags import (
    METRIC,
    OUTSIDE,
    Entities,
    entity_outcomes,
    tag_names,
    type_names,
)
from boxwrench.metrics import Outcomes, Predictions
from boxwrench.task import UNKNOWN, Form, Rows
from boxwrench.votes import Floats, Ints


class SpanPredictor(Predictor):
    name = "tagging"
    unit = "labelled document"
    default_metric = METRIC

    def make_learner(self, settings: EndModelSettings, n_classes: int, form: Form) -> Learner:
        check_settings(settings)
        if settings.name == "linear":
            return LinearTagger(settings, n_classes)
        from boxwrench.kinds.tagging.transformer import TransformerTagger

        return TransformerTagger(settings, n_classes, form)

    def rows_of(self, table: Table, columns: Columns, form: Form, joiners: str) -> Rows:
        return documents_of(table, columns, joiners)

    def annotate(
        self, rows: Rows, predict_proba: Callable[[Rows], Floats], classes: Sequence[str]
    ) -> pl.DataFrame:
        return predicted_spans(rows, predict_proba, classes)

    def decode(self, probabilities: Floats, offsets: Ints) -> Predictions:
        return Predictions(valid_tags(probabilities, offsets).tolist())

    def outcomes(
        self, gold: Ints, predictions: Predictions, offsets: Ints, n_classes: int
    ) -> Outcomes:
        return entity_outcomes(gold, np.array(predictions.labels, dtype=int), offsets, n_classes)

    def metrics(self, classes: Sequence[str]) -> tuple[str, ...]:
        """Both count entities: `macro_f1` is the mean of each type's entity F1."""
        return (METRIC, "macro_f1")

    def scored_classes(self, classes: Sequence[str]) -> Sequence[str]:
        return type_names(classes)

    def gold_answers(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        types = TypeIndex()
        tags = tags_of(table, columns, rows, types)
        entities = Entities.of_tags(tags.clip(OUTSIDE), rows.offsets)
        spans, _ = span_columns(rows, entities, np.ones(len(tags)), tag_names(types.names))
        has_tokens = np.diff(rows.offsets) > 0
        labelled = has_tokens & (np.append(tags, UNKNOWN)[rows.offsets[:-1]] != UNKNOWN)
        return pl.select(pl.when(pl.Series(labelled)).then(spans)).to_series()

    def answer_items(self, answers: pl.Series) -> pl.DataFrame:
        spans = pl.DataFrame({"span": answers}).with_row_index("row").explode("span").drop_nulls()
        place = pl.format("{}-{}", "start", "end")
        return spans.unnest("span").select("row", name="label", place=place)

    def row_confidence(self, probabilities: Floats, offsets: Ints) -> Floats:
        tags = valid_tags(probabilities, offsets)
        certainty = probabilities[np.arange(len(tags)), tags].astype(np.float64)
        least = np.minimum.reduceat(np.append(certainty, 1), offsets[:-1])
        return np.where(np.diff(offsets) > 0, least, 0).round(6)

    def shown(self, answers: pl.Series) -> list[str]:
        return [
            ", ".join(f"{span['text']} ({span['label']})" for span in spans) or "no entity"
            for spans in answers.to_list()
        ]


PREDICTOR = SpanPredictor()
