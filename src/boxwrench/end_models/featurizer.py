"""What makes the linear model's features from rows, and how a saved model keeps it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from scipy import sparse

from boxwrench.end_models.encoders import (
    Encoded,
    EncoderSettings,
    SentenceEncoder,
    choose_encoder,
    load_encoder,
    open_copy,
    restore_encoder,
    save_encoder,
    without_path,
)
from boxwrench.end_models.features import Features
from boxwrench.end_models.ngrams import FactoredMatrix, Vocabulary
from boxwrench.end_models.views import FIRST_LAYOUTS, LAYOUTS, Layout, view
from boxwrench.errors import BoxwrenchWarning, ignoring
from boxwrench.task import Rows
from boxwrench.votes import Floats, Mask

NO_ENCODER = "none"
_ENCODER_FOLDER = "encoder"


class _Embedding(msgspec.Struct, frozen=True):
    """An encoder, and the centre and scale of its vectors on the training texts."""

    encoder: str
    identity: str
    token_limit: int
    centre: list[float]
    scale: float = msgspec.field(name="spread")
    settings: EncoderSettings | None = None  # format 1 has none


class _Saved(msgspec.Struct, array_like=True):
    embedding: _Embedding | None
    views: dict[str, list[dict[str, Any]]]
    characters_read: int | None = 20_000  # what models that do not say were trained on
    layout: Layout | None = None


@dataclass(frozen=True)
class TextFeaturizer:
    embedding: _Embedding | None
    vocabularies: dict[str, Vocabulary]
    encoder: SentenceEncoder | None
    layout: Layout
    characters_read: int | None = None  # of each text, for n-grams; None is all

    @classmethod
    def fit(cls, rows: Rows, encoder_name: str | None) -> "TextFeaturizer":
        """Without an encoder's name, the texts' language chooses one."""
        layout, encoder = LAYOUTS[rows.form], None
        with ThreadPoolExecutor(1) as thread:
            fitted = thread.map(lambda name: Vocabulary.fit(view(rows, name)), layout.ngrams)
            if encoder_name != NO_ENCODER:
                encoder = load_encoder(encoder_name) if encoder_name else choose_encoder(rows.texts)
        ngrams_alone = cls(None, dict(zip(layout.ngrams, fitted, strict=True)), None, layout)
        return ngrams_alone.with_encoder(encoder, layout, rows) if encoder else ngrams_alone

    def with_encoder(
        self, encoder: SentenceEncoder, layout: Layout, rows: Rows
    ) -> "TextFeaturizer":
        """The same n-grams beside this encoder's vectors, which are centred on these rows."""
        centre = _encode(encoder, rows, layout).vectors.mean(axis=0, dtype=np.float64)
        scale = float(np.sqrt(max(1 - centre @ centre, 0.1)))
        described = encoder.name, encoder.identity, encoder.token_limit
        embedding = _Embedding(*described, centre.tolist(), scale, encoder.settings)
        return replace(self, embedding=embedding, encoder=encoder, layout=layout)

    def transform(self, rows: Rows) -> Features:
        parts = self.layout.ngrams
        embedding_part = self.layout.embedding if self.embedding else 0.0
        whole = embedding_part + sum(map(sum, parts.values()))
        words, lefts, rights = [], [], []
        for name in parts:
            texts = view(rows, name)
            by_word, by_character = self.vocabularies[name].transform(
                texts.str.slice(0, self.characters_read) if self.characters_read else texts
            )
            word_scale, character_scale = ((part / whole) ** 0.5 for part in parts[name])
            by_word.data *= word_scale
            by_character.right.data *= character_scale
            words.append(by_word)
            lefts.append(by_character.left)
            rights.append(by_character.right)
        vectors, cut = self._embed(rows)
        dense = vectors * (embedding_part / whole) ** 0.5
        if len(parts) == 1:  # stacking takes as long as encoding a text
            return Features(dense, words[0], FactoredMatrix(lefts[0], rights[0]), cut)
        return Features(
            dense,
            sparse.hstack(words, "csr"),
            FactoredMatrix(sparse.hstack(lefts, "csr"), sparse.block_diag(rights, "csr")),
            cut,
        )

    def _embed(self, rows: Rows) -> tuple[Floats, Mask]:
        if self.embedding is None or self.encoder is None:
            return np.zeros((len(rows), 0), dtype=np.float32), np.zeros(len(rows), dtype=bool)
        vectors, cut = _encode(self.encoder, rows, self.layout)
        centre = np.array(self.embedding.centre, dtype=np.float32)
        return (vectors - centre) / self.embedding.scale, cut

    def describe(self, inputs: Features) -> dict[str, Any]:
        if self.embedding is None:
            return {"encoder": NO_ENCODER}
        return {
            "encoder": self.embedding.encoder,
            "encoder_hash": self.embedding.identity,
            "token_limit": self.embedding.token_limit * self.layout.most_pieces,
            "share_cut": float(inputs.cut.mean()),
        }

    def save(self, folder: Path) -> None:
        views = {
            name: [frame.to_dict(as_series=False) for frame in (terms.words, terms.ngrams)]
            for name, terms in self.vocabularies.items()
        }
        embedding = self.embedding
        if embedding and self.encoder:
            identity = save_encoder(self.encoder, folder / _ENCODER_FOLDER)
            settings = embedding.settings or self.encoder.settings
            embedding = msgspec.structs.replace(
                embedding,
                encoder=without_path(embedding.encoder),
                identity=identity,
                settings=msgspec.structs.replace(settings, source=without_path(settings.source)),
            )
        saved = _Saved(embedding, views, self.characters_read, self.layout)
        (folder / "features.json").write_bytes(msgspec.json.encode(saved))

    @classmethod
    def load(cls, folder: Path) -> "TextFeaturizer":
        saved = msgspec.json.decode((folder / "features.json").read_bytes(), type=_Saved)
        embedding, views, characters_read, layout = msgspec.structs.astuple(saved)
        layout = layout or FIRST_LAYOUTS["relation" if "between" in views else "text"]
        if set(layout.ngrams) != set(views):
            raise ValueError("its features do not fit together.")
        schema = pl.Schema({"term": pl.String, "idf": pl.Float32})
        vocabularies = {
            name: Vocabulary(pl.DataFrame(words, schema), pl.DataFrame(ngrams, schema))
            for name, (words, ngrams) in views.items()
        }
        if embedding is None:
            return cls(None, vocabularies, None, layout, characters_read)
        if embedding.settings is None:
            encoder = restore_encoder(embedding.encoder, embedding.identity, embedding.token_limit)
        else:
            encoder = open_copy(embedding.encoder, embedding.settings, folder / _ENCODER_FOLDER)
            if encoder.identity != embedding.identity:
                raise ValueError("its encoder is not the one that it was trained with.")
        return cls(embedding, vocabularies, encoder, layout, characters_read)


def _encode(encoder: SentenceEncoder, rows: Rows, layout: Layout) -> Encoded:
    """The vectors of the embedded views side by side, with a length of 1 in all."""
    vectors, cut = encoder.encode(view(rows, layout.embedded_view).to_list(), layout.most_pieces)
    parts = [vectors * (1 - sum(layout.also_embedded.values())) ** 0.5]
    for name, share in layout.also_embedded.items():
        with ignoring(BoxwrenchWarning):  # names are no sample of the texts' language
            parts.append(encoder.encode(view(rows, name).to_list()).vectors * share**0.5)
    return Encoded(np.hstack(parts), cut)
