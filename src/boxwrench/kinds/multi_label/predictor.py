"""What a trained model of several classes a row needs to answer."""

from collections.abc import Sequence
from itertools import chain

import msgspec
import numpy as np
import polars as pl

from boxwrench.end_models.base import EndModelSettings, Learner
from boxwrench.end_models.registry import check_settings
from boxwrench.errors import BoxwrenchError
from boxwrench.io.tables import Columns, Table
from boxwrench.kinds.classification.predictor import ClassPredictor
from boxwrench.kinds.multi_label.learner import SigmoidLearner
from boxwrench.kinds.multi_label.reading import set_indices
from boxwrench.metrics import Outcomes, Predictions
from boxwrench.task import JOINER, NONE, Form, Rows, indicator, label_sets, label_texts
from boxwrench.votes import Floats, Ints, Mask


class SetPredictor(ClassPredictor):
    name = "multi_label"
    default_metric = "micro_f1"

    def make_learner(self, settings: EndModelSettings, n_classes: int, form: Form) -> Learner:
        if settings.name == "transformer":
            raise BoxwrenchError("--end-model transformer needs one class a row, or spans.")
        check_settings(settings)
        return SigmoidLearner(settings, n_classes)

    def _names(self, probabilities: Floats, classes: Sequence[str]) -> pl.Series:
        return pl.Series(
            label_texts(label_sets(self.chosen(probabilities)), classes), dtype=pl.String
        )

    def decode(self, probabilities: Floats, offsets: Ints) -> Predictions:
        labels = label_sets(self.chosen(probabilities)).tolist()
        return Predictions([[label for label in own if label >= 0] for own in labels])

    def label_indices(self, names: pl.Series, classes: Sequence[str]) -> Ints:
        return set_indices(names, classes)

    def chosen(self, probabilities: Floats) -> Mask:
        return probabilities > 0.5

    def confidence(self, probabilities: Floats) -> Floats:
        """As if the classes were independent."""
        return np.maximum(probabilities, 1 - probabilities).prod(axis=1)

    def margin(self, probabilities: Floats) -> Floats:
        return np.abs(2 * probabilities - 1).min(axis=1)

    def likelihood(self, probabilities: Floats, labels: Ints) -> Floats:
        """That of its least likely part, so that a row with many classes is no more suspect."""
        has = indicator(labels, probabilities.shape[1])
        return np.where(has, probabilities, 1 - probabilities).min(axis=1)

    def outcomes(
        self, gold: Ints, predictions: Predictions, offsets: Ints, n_classes: int
    ) -> Outcomes:
        rows = np.repeat(np.arange(len(gold)), list(map(len, predictions.labels)))
        labels = np.fromiter(chain.from_iterable(predictions.labels), dtype=np.int64)
        has = np.zeros((len(gold), n_classes), dtype=bool)
        has[rows[labels >= 0], labels[labels >= 0]] = True
        return Outcomes.of_sets(indicator(gold, n_classes), has)

    def metrics(self, classes: Sequence[str]) -> tuple[str, ...]:
        return ("micro_f1", "macro_f1", "weighted_f1")

    def trivial_answers(self, gold: Ints) -> dict[str, Predictions]:
        largest = int(np.bincount(gold[gold >= 0], minlength=1).argmax())
        return {"largest_class": Predictions([[largest]] * len(gold))}

    def gold_answers(
        self, table: Table, columns: Columns, rows: Rows, classes: Sequence[str]
    ) -> pl.Series:
        several = msgspec.structs.replace(columns, multi_label=True)
        return super().gold_answers(table, several, rows, classes)

    def answer_items(self, answers: pl.Series) -> pl.DataFrame:
        names = super().answer_items(answers.str.split(JOINER)).explode("name", empty_as_null=False)
        return names.filter(pl.col("name") != NONE)

    def overruled(self, probabilities: Floats, ruled_in: Mask, ruled_out: Mask) -> Floats:
        """Where rules disagree on a class, the model decides."""
        return np.where(ruled_in != ruled_out, ruled_in, probabilities)


PREDICTOR = SetPredictor()
