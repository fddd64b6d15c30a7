"""A trained model, and the folder that holds it. Loading one runs no code from it."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec
import polars as pl

from boxwrench import __version__
from boxwrench.end_models.base import Classifier, EndModelSettings, Featurizer
from boxwrench.errors import BoxwrenchError, listed
from boxwrench.io.files import PathLike, atomic_folder
from boxwrench.io.tables import Columns, Table, read_table
from boxwrench.kinds.tagging.io.tables import documents_of
from boxwrench.kinds.tagging.output import predicted_spans
from boxwrench.study.kinds import kind_named
from boxwrench.study.records import read_stored
from boxwrench.study.training import Score
from boxwrench.task import Form, Rows
from boxwrench.votes import Floats

FORMAT = 1
CARD = "model.json"

_ROWS_AT_ONCE = 20_000


class ModelCard(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str = __version__
    kind: Literal["classification", "tagging"]
    form: Form
    classes: list[str]
    columns: Columns
    label_model: str
    end_model: EndModelSettings
    seed: int
    facts: dict[str, Any]
    scores: list[Score]
    values: dict[str, Any] = {}  # by class key: what `y` called the class, if not by its name
    joiners: str = ""  # in tagging: the punctuation that the training rows kept inside tokens
    files: list[str] = []


@dataclass(frozen=True)
class SavedModel:
    card: ModelCard
    featurizer: Featurizer
    classifier: Classifier

    def rows_of(self, table: Table, columns: Columns) -> Rows:
        if self.card.kind == "tagging":
            return documents_of(table, columns, self.card.joiners)
        rows = table.rows(columns)
        if self.card.form == "relation" and rows.form != "relation":
            raise BoxwrenchError(
                f"This model classifies relations, so {table.name} needs the columns entity1 and "
                f"entity2. It has {listed(table.frame.columns, 30)}."
            )
        return Rows(rows.frame, self.card.form)

    def probabilities(self, rows: Rows) -> Floats:
        return self.classifier.predict_proba(self.featurizer.transform(rows))

    def annotate(self, table: Table, columns: Columns) -> pl.DataFrame:
        """The columns that `predict` adds."""
        rows, names = self.rows_of(table, columns), pl.Series(self.card.classes)
        if self.card.kind == "tagging":
            return predicted_spans(rows, self.probabilities, self.card.classes)
        added = []
        for start in range(0, max(len(rows), 1), _ROWS_AT_ONCE):
            some = self.probabilities(Rows(rows.frame.slice(start, _ROWS_AT_ONCE), rows.form))
            best = {"prediction": names[some.argmax(axis=1)], "confidence": some.max(1).round(6)}
            added.append(pl.DataFrame(best))
        return pl.concat(added)

    def save(self, folder: PathLike) -> None:
        check_model_folder(folder)
        with atomic_folder(folder) as new:
            self.featurizer.save(new)
            self.classifier.save(new)
            card = msgspec.structs.replace(self.card, files=sorted(f.name for f in new.iterdir()))
            (new / CARD).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")

    @classmethod
    def load(cls, folder: PathLike) -> "SavedModel":
        path = Path(folder)
        if not (path / CARD).is_file():
            raise BoxwrenchError(f"{path} is not a model from `boxwrench train`: it has no {CARD}.")
        card = read_stored(path / CARD, ModelCard, FORMAT)
        learner = kind_named(card.kind).make_learner(card.end_model, len(card.classes), card.form)
        try:
            model = cls(card, *learner.load(path))
            model._check_parts()
        except BoxwrenchError:
            raise
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise BoxwrenchError(f"The model in {path} is damaged: {error}") from error
        return model

    def _check_parts(self) -> None:
        """Files from two models would fail later, or worse, give the classes wrong names."""
        probe = read_table(pl.DataFrame({"text": ["in the"], "entity1": "in", "entity2": "the"}))
        if self.probabilities(self.rows_of(probe, Columns())).shape[1] != len(self.card.classes):
            raise ValueError("its files do not belong together.")


def check_model_folder(folder: PathLike) -> None:
    """Saving replaces the whole folder, so it must hold nothing but an earlier model."""
    path = Path(folder)
    if not path.exists():
        return
    if not path.is_dir():
        raise BoxwrenchError(f"{path} is a file. A model is saved as a folder.")
    ours = {".DS_Store"}
    if (path / CARD).is_file():
        ours |= {CARD, *read_stored(path / CARD, ModelCard, FORMAT).files}
    if others := sorted({entry.name for entry in path.iterdir()} - ours):
        raise BoxwrenchError(
            f"{path} holds {listed(others, 3)}, which saving a model there would remove. "
            "Choose a new folder."
        )
