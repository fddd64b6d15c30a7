"""A trained model, and the folder that holds it. Loading one runs no code from it."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from boxwrench import __version__
from boxwrench.end_models.base import Classifier, EndModelSettings, Featurizer
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import storing_nothing
from boxwrench.io.files import PathLike, as_input, atomic_folder, check_own_folder
from boxwrench.io.stored import read_stored
from boxwrench.io.tables import Columns, Table, read_table
from boxwrench.io.tables.label_cells import in_type
from boxwrench.kinds import Predictor, predictor_named
from boxwrench.metrics import Score
from boxwrench.task import Form, KindName, Rows
from boxwrench.votes import Floats

FORMAT = 2  # format 1 has no copy of its sentence encoder
CARD = "model.json"
WITHOUT_RULES = ", without the rules"  # ends the `method` of a score that is not the model's own


class ModelCard(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    version: str = __version__
    kind: KindName
    form: Form
    classes: list[str]
    columns: Columns
    label_model: str
    end_model: EndModelSettings
    seed: int
    facts: dict[str, Any]
    scores: list[Score]
    values: dict[str, Any] = {}  # by class key: what `y` called the class, if not by its name
    descriptions: dict[str, str] = {}  # by name, in order: every class, if `classes` was given
    joiners: str = ""  # in tagging: the punctuation that the training rows kept inside tokens
    files: list[str] = []


@dataclass(frozen=True)
class SavedModel:
    card: ModelCard
    featurizer: Featurizer
    classifier: Classifier

    @property
    def predictor(self) -> Predictor:
        return predictor_named(self.card.kind)

    def rows_of(self, table: Table, columns: Columns) -> Rows:
        return self.predictor.rows_of(table, columns, self.card.form, self.card.joiners)

    def probabilities(self, rows: Rows) -> Floats:
        with storing_nothing():
            return self.classifier.predict_proba(self.featurizer.transform(rows))

    def annotate(self, table: Table, columns: Columns) -> pl.DataFrame:
        """The columns that `predict` adds."""
        rows = self.rows_of(table, columns)
        added = self.predictor.annotate(rows, self.probabilities, self.card.classes)
        kind = next(map(type, self.card.values.values()), str)
        return added.with_columns(in_type(added["prediction"], self.card.classes, kind))

    def save(self, folder: PathLike) -> None:
        check_model_folder(folder)
        with atomic_folder(folder) as new:
            self.featurizer.save(new)
            self.classifier.save(new)
            files = sorted(file.name for file in new.iterdir())
            card = msgspec.structs.replace(self.card, format=FORMAT, files=files)
            (new / CARD).write_bytes(msgspec.json.format(msgspec.json.encode(card)) + b"\n")

    @classmethod
    def load(cls, folder: PathLike) -> "SavedModel":
        path = Path(folder)
        if not (path / CARD).is_file():
            raise BoxwrenchError(f"{path} is not a model from `boxwrench train`: it has no {CARD}.")
        card = read_stored(path / CARD, ModelCard, FORMAT)
        for name in (CARD, *card.files):
            as_input(path / name)
        predictor = predictor_named(card.kind)
        learner = predictor.make_learner(card.end_model, len(card.classes), card.form)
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
    check_own_folder(folder, _files_of_model)


def _files_of_model(folder: Path) -> list[str]:
    card = folder / CARD
    return [CARD, *read_stored(card, ModelCard, FORMAT).files] if card.is_file() else []
