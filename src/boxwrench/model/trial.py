"""Models' answers beside the labels of a table, on the rows that none of them learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.errors import BoxwrenchError, listed, warn
from boxwrench.io.tables import Columns, Table
from boxwrench.metrics import Outcomes
from boxwrench.model.precision import Judged
from boxwrench.model.saved import SavedModel
from boxwrench.task import NONE, Rows, class_key
from boxwrench.votes import Floats, Mask


class Sample(NamedTuple):
    """The rows that are scored, and counts of those that were left out."""

    table: Table
    unlabelled: int
    trained_on: int | None


@dataclass(frozen=True, eq=False)
class Trial:
    """`classes` are those of the first model of a comparison, and then any others that occur."""

    model: SavedModel
    sample: Sample
    rows: Rows
    labels: pl.Series
    answers: pl.DataFrame
    classes: list[str]

    def _items(self, answers: pl.Series) -> pl.DataFrame:
        items = self.model.predictor.answer_items(answers)
        index = {class_key(name): number for number, name in enumerate(self.classes)}
        numbers = [index[class_key(name)] for name in items["name"]]
        return items.select("row", "place", pl.Series("class", numbers, pl.Int64))

    @cached_property
    def gold(self) -> pl.DataFrame:
        return self._items(self.labels)

    @cached_property
    def predicted(self) -> pl.DataFrame:
        return self._items(self.answers["prediction"])

    @cached_property
    def outcomes(self) -> Outcomes:
        hits = self.gold.join(self.predicted, self.gold.columns, "semi")
        shape = (len(self.rows), len(self.classes))
        return Outcomes(
            *(
                sparse.csr_array((np.ones(len(items)), (items["row"], items["class"])), shape)
                for items in (hits, self.predicted, self.gold)
            )
        )

    @cached_property
    def right(self) -> Mask:
        return wholly_right(self.outcomes)

    @cached_property
    def confidence(self) -> Floats:
        return self.answers["confidence"].to_numpy()

    @cached_property
    def _is_unknown(self) -> Mask:
        return np.arange(len(self.classes)) >= len(self.model.named_classes)

    @property
    def unknown_classes(self) -> list[str]:
        labelled = self.outcomes.totals().gold > 0
        return [self.classes[i] for i in np.flatnonzero(labelled & self._is_unknown)]

    def on_known_classes(self) -> Outcomes | None:
        kept, all_rows = self.outcomes.gold @ self._is_unknown == 0, self.outcomes
        parts = (all_rows.hits, all_rows.predicted, all_rows.gold)
        return Outcomes(*(part[kept] for part in parts)) if kept.any() else None

    def judged(self) -> Judged:
        return judged_by(self.outcomes, self.confidence, self.model.off_topic)


def wholly_right(outcomes: Outcomes) -> Mask:
    hits, predicted, gold = (
        m.sum(axis=1) for m in (outcomes.hits, outcomes.predicted, outcomes.gold)
    )
    return (hits == predicted) & (hits == gold)


def judged_by(outcomes: Outcomes, confidence: Floats, off_topic: int | None) -> Judged:
    """An answer of the class (none) is never accepted, so it has no part in a threshold."""
    kept = outcomes.predicted @ (np.arange(outcomes.gold.shape[1]) == off_topic) == 0
    return Judged(confidence[kept], wholly_right(outcomes)[kept])


def try_on(table: Table, models: Sequence[tuple[SavedModel, Columns]]) -> list[Trial]:
    """Each model reads the table by its own columns. The first one reads the labels."""
    first, columns = models[0]
    if any(model.card.kind != first.card.kind for model, _ in models):
        raise BoxwrenchError("The two models are of different kinds, and cannot be compared.")
    if columns.label is None and (trained := first.card.columns.label) and table.find(trained):
        columns = msgspec.structs.replace(columns, label=trained)
    rows = [model.rows_of(table, Columns(own.text, columns.label)) for model, own in models]
    labels = first.predictor.gold_answers(table, columns, rows[0], first.card.classes)
    if not (labelled := labels.is_not_null().to_numpy()).any():
        raise BoxwrenchError(
            f"{table.name} has no labelled row. Its columns are {listed(table.frame.columns, 30)}; "
            "see --label-column."
        )
    learned = np.zeros(len(table), dtype=bool)
    for (model, _), own_rows in zip(models, rows, strict=True):
        if model.evidence is not None:
            learned |= model.evidence.learned_from(own_rows) & labelled
    if not (kept := labelled & ~learned).any():
        raise BoxwrenchError(
            f"All {learned.sum():,} labelled rows of {table.name} were trained on, so none can "
            "judge the model. Label other rows."
        )
    if not (can_tell := all(model.evidence is not None for model, _ in models)):
        warn("This model is too old to know which rows it was trained on, so none are left out.")
    trained_on = int(learned.sum()) if can_tell else None
    sample = Sample(table.filter(pl.Series(kept)), int((~labelled).sum()), trained_on)
    labels = labels.filter(kept)
    classes = _classes([model for model, _ in models], labels, table.name)
    scored = [own_rows.take(np.flatnonzero(kept)) for own_rows in rows]
    return [
        Trial(model, sample, own_rows, labels, model.answers_to(own_rows), classes)
        for (model, _), own_rows in zip(models, scored, strict=True)
    ]


def _classes(models: list[SavedModel], labels: pl.Series, source: str) -> list[str]:
    known = {class_key(name): name for name in models[0].named_classes}
    labelled = models[0].predictor.answer_items(labels)["name"].unique().sort()
    unknown = {class_key(name): name for name in labelled if class_key(name) not in known}
    if strange := [name for key, name in unknown.items() if key != NONE]:
        warn(f"{source} has labels that the model never gives: {listed(strange)}.")
    of_others = {class_key(name): name for model in models[1:] for name in model.named_classes}
    return [*known.values(), *(n for key, n in (of_others | unknown).items() if key not in known)]
