"""A trained model, and the folder that holds it. Loading one runs no code from it."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from boxwrench import __version__, progress
from boxwrench.end_models.base import Classifier, EndModelSettings, Featurizer
from boxwrench.end_models.encoders import without_path
from boxwrench.errors import BoxwrenchError
from boxwrench.io.cache import storing_nothing
from boxwrench.io.files import PathLike, as_input, atomic_folder, check_own_folder
from boxwrench.io.stored import read_stored
from boxwrench.io.tables import Columns, Table, read_table
from boxwrench.io.tables.label_cells import in_type
from boxwrench.kinds import Predictor, predictor_named, supports
from boxwrench.metrics import Score
from boxwrench.model.description import describe
from boxwrench.model.evidence import Evidence
from boxwrench.task import NONE, Form, KindName, Rows, class_key
from boxwrench.votes import Floats

if TYPE_CHECKING:
    from boxwrench.model.rules import ModelRules

FORMAT = 2  # format 1 has no copy of its sentence encoder
CARD = "model.json"
DESCRIPTION = "README.md"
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
    label_counts: dict[str, int] = {}
    data_hash: str = ""  # of the texts, labels and votes that it learned from
    packages: dict[str, str] = {}  # their versions at training
    files: list[str] = []


@dataclass(frozen=True)
class SavedModel:
    card: ModelCard
    featurizer: Featurizer
    classifier: Classifier
    evidence: Evidence | None = None
    rules: "ModelRules | None" = None  # a tagger's are part of its featurizer

    @property
    def predictor(self) -> Predictor:
        return predictor_named(self.card.kind)

    @property
    def named_classes(self) -> list[str]:
        return list(self.predictor.scored_classes(self.card.classes))

    @cached_property
    def off_topic(self) -> int | None:
        return off_topic(self.card.classes)

    def rows_of(self, table: Table, columns: Columns) -> Rows:
        return self.predictor.rows_of(table, columns, self.card.form, self.card.joiners)

    def inputs(self, rows: Rows) -> Any:
        with storing_nothing():
            return self.featurizer.transform(rows)

    def unruled(self, rows: Rows) -> Floats:
        """The classifier's own probabilities."""
        return self.classifier.predict_proba(self.inputs(rows))

    def overruled(self, rows: Rows, probabilities: Floats) -> Floats:
        if self.rules is None:
            return probabilities
        return self.rules.overrule(rows, probabilities, self.predictor)

    def probabilities(self, rows: Rows) -> Floats:
        return self.overruled(rows, self.unruled(rows))

    def answers_to(self, rows: Rows) -> pl.DataFrame:
        """The columns `prediction`, with classes by name, and `confidence`."""
        return self.predictor.annotate(rows, self.probabilities, self.card.classes)

    def typed(self, names: pl.Series) -> pl.Series:
        """Classes as the training labels had them: numbers, say."""
        kind = next(map(type, self.card.values.values()), str)
        return in_type(names, self.card.classes, kind)

    def save(self, folder: PathLike) -> None:
        check_model_folder(folder)
        card = _without_paths(self.card)
        with atomic_folder(folder) as new:
            self.featurizer.save(new)
            self.classifier.save(new)
            if self.evidence is not None:
                self.evidence.save(new, self.card.data_hash)
            if self.rules is not None:
                self.rules.kept.save(new)
            (new / DESCRIPTION).write_text(describe(replace(self, card=card)), encoding="utf-8")
            files = sorted(file.name for file in new.iterdir())
            card = msgspec.structs.replace(card, format=FORMAT, files=files)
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
            evidence = Evidence.load(path, card.files, card.data_hash)
            model = cls(card, *learner.load(path), evidence, _load_rules(path, card))
            model._check_parts()
        except BoxwrenchError:
            raise
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise BoxwrenchError(f"The model in {path} is damaged: {error}") from error
        return model

    def _check_parts(self) -> None:
        """Files from two models would fail later, or worse, give the classes wrong names."""
        probe = read_table(pl.DataFrame({"text": ["in the"], "entity1": "in", "entity2": "the"}))
        classes = tuple(self.card.classes)
        with progress.listening(None):
            width = self.unruled(self.rows_of(probe, Columns())).shape[1]
        if width != len(classes) or (self.rules and self.rules.kept.classes != classes):
            raise ValueError("its files do not belong together.")


def _without_paths(card: ModelCard) -> ModelCard:
    given = card.end_model.encoder
    settings = msgspec.structs.replace(card.end_model, encoder=given and without_path(given))
    facts = card.facts | {"encoder": without_path(card.facts.get("encoder", "none"))}
    return msgspec.structs.replace(card, end_model=settings, facts=facts)


def off_topic(classes: Sequence[str]) -> int | None:
    """The index of the class (none), if it is one."""
    return next((index for index, name in enumerate(classes) if class_key(name) == NONE), None)


def _load_rules(folder: Path, card: ModelCard) -> "ModelRules | None":
    if "rules.json" not in card.files or not supports(card.kind, "class probabilities"):
        return None
    from boxwrench.model.rules import KeptRules, ModelRules  # slow, and many models have none

    return ModelRules(KeptRules.load(folder))


def check_model_folder(folder: PathLike) -> None:
    check_own_folder(folder, _files_of_model)


def _files_of_model(folder: Path) -> list[str]:
    card = folder / CARD
    return [CARD, *read_stored(card, ModelCard, FORMAT).files] if card.is_file() else []
