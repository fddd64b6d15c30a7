"""The columns that `predict` and `serve` give, with those that their options add."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from boxwrench import progress
from boxwrench.end_models.linear import LinearClassifier
from boxwrench.errors import BoxwrenchError, BoxwrenchWarning, ignoring
from boxwrench.io.tables import Columns, Table
from boxwrench.io.tables.cut_texts import follows_text, refuse_cut_texts
from boxwrench.kinds import supports
from boxwrench.model.saved import SavedModel
from boxwrench.model.words import top_words
from boxwrench.task import Rows
from boxwrench.votes import Floats

_ROWS_AT_ONCE = 500  # each may be compared with every labelled text
_NEAREST = 3


@dataclass(frozen=True)
class Decider:
    """Called with a table, it gives the added columns. A row's depend on that row alone."""

    model: SavedModel
    novelty: bool = False
    top: int | None = None
    explain: bool = False
    threshold: float | None = None  # the least confidence that is accepted

    def __post_init__(self) -> None:
        top, evidence = self.top, self.model.evidence
        if top is not None and (not isinstance(top, Integral) or top < 1):
            raise BoxwrenchError(f"--top takes a whole number from 1 up, not {top!r}.")
        if self._asks_more and not supports(self.model.card.kind, "class probabilities"):
            raise BoxwrenchError(
                "--novelty, --top and --explain need classes for whole rows, and this is a tagger."
            )
        if self.novelty and evidence is None:
            raise BoxwrenchError("This model is too old for --novelty. Train it again.")
        if self.novelty and evidence and not evidence.on_topic.any():
            raise BoxwrenchError("--novelty needs the linear end model, and rows of its classes.")

    @property
    def _asks_more(self) -> bool:
        return bool(self.novelty or self.top or self.explain)

    def __call__(self, table: Table, columns: Columns) -> pl.DataFrame:
        model = self.model
        rows = model.rows_of(table, columns)
        if (label := table.find("label")) and follows_text(table, label, columns):
            refuse_cut_texts(table, label, model.named_classes)
        if self._asks_more:
            added = pl.concat(map(self._in_full, rows.batches(_ROWS_AT_ONCE)))
        else:
            added = model.answers_to(rows)
        if self.threshold is not None:
            accepted = (added["confidence"] >= self.threshold).fill_null(False)
            if model.off_topic is not None:
                accepted &= added["prediction"] != model.card.classes[model.off_topic]
            added.insert_column(2, accepted.alias("accepted"))
        return added.with_columns(model.typed(added["prediction"]))

    def _in_full(self, rows: Rows) -> pl.DataFrame:
        model = self.model
        inputs = model.inputs(rows)
        unruled = model.classifier.predict_proba(inputs)
        probabilities = model.overruled(rows, unruled)
        added = model.predictor.annotate(rows, lambda _: probabilities, model.card.classes)
        more: list[pl.Series] = []
        if self.novelty and model.evidence:
            on_topic = np.arange(unruled.shape[1]) != model.off_topic
            likeliest = unruled.max(axis=1, where=on_topic, initial=0)
            more.append(pl.Series("novelty", model.evidence.novelty(inputs, likeliest).round(6)))
        ranked = np.argsort(-probabilities, axis=1, kind="stable")[:, : self.top or 0]
        for rank, classes in enumerate(ranked.T, 1):
            more.append(model.typed(pl.Series(f"top_{rank}", model.card.classes).gather(classes)))
            chances = probabilities[np.arange(len(rows)), classes].round(6)
            more.append(pl.Series(f"top_{rank}_probability", chances))
        if self.explain:
            more += self._reasons(rows, inputs, probabilities)
        return added.hstack(more)

    def _reasons(self, rows: Rows, inputs: Any, probabilities: Floats) -> list[pl.Series]:
        model, texts = self.model, pl.List(pl.String)
        asked = model
        if isinstance(model.classifier, LinearClassifier):  # its cap on confidence hides effects
            asked = replace(model, classifier=replace(model.classifier, label_noise=0))
        # Each row is encoded anew, and a list of single words is no sample of a language.
        with progress.listening(None), ignoring(BoxwrenchWarning):
            given = model.predictor.chosen(probabilities)
            words = top_words(rows, given, asked.probabilities, asked.unruled)
        reasons = [pl.Series("top_words", words, texts)]
        if model.rules is not None:
            reasons.append(pl.Series("rules_fired", model.rules.fired(rows), texts))
        if model.evidence and model.evidence.examples:
            reasons.append(pl.Series("nearest", model.evidence.nearest(inputs, _NEAREST)))
        return reasons
