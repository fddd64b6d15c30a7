"""What a trained tagger needs to answer."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from boxwrench.end_models.base import EndModelSettings, Learner
from boxwrench.end_models.registry import check_settings
from boxwrench.io.tables import Columns, Table
from boxwrench.kinds.base import Predictor
from boxwrench.kinds.tagging.chain import valid_tags
from boxwrench.kinds.tagging.io.tables import documents_of
from boxwrench.kinds.tagging.linear import LinearTagger
from boxwrench.kinds.tagging.output import predicted_spans
from boxwrench.kinds.tagging.tags import METRIC, entity_outcomes, type_names
from boxwrench.metrics import Outcomes, Predictions
from boxwrench.task import Form, Rows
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


PREDICTOR = SpanPredictor()
