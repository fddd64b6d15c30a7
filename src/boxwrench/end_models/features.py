"""The linear model's features: a sentence embedding, and n-grams of each view of a row."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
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
from boxwrench.end_models.ngrams import FactoredMatrix, Vocabulary
from boxwrench.end_models.views import FIRST_LAYOUTS, LAYOUTS, Layout, view
from boxwrench.errors import BoxwrenchWarning, ignoring
from boxwrench.io.cache import digest
from boxwrench.task import Rows
from boxwrench.votes import Floats, Ints, Mask

NO_ENCODER = "none"
_ENCODER_FOLDER = "encoder"
_WORTH_A_THREAD = 10_000_000  # multiplications


@dataclass(frozen=True)
class Features:
    """A rows × features matrix, held as dense, sparse and factored blocks side by side.

    `emphasis` scales what the embedding, and the n-grams, add to a row's similarity to another,
    and so to the weights that are fitted. Those weights apply to the features as they are.
    """

    dense: Floats
    words: sparse.csr_array
    characters: FactoredMatrix
    cut: Mask
    emphasis: tuple[float, float] = (1.0, 1.0)

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return self.dense.shape[1] + self.words.shape[1] + self.characters.right.shape[1]

    def take(self, rows: Ints) -> "Features":
        characters = self.characters.take(rows)
        return Features(
            self.dense[rows], self.words[rows], characters, self.cut[rows], self.emphasis
        )

    def emphasised(self, emphasis: tuple[float, float]) -> "Features":
        return self if emphasis == self.emphasis else replace(self, emphasis=emphasis)

    def followed_by(self, other: "Features") -> "Features":
        """These rows and then `other`, which the same featurizer made."""
        lefts, right = [self.characters.left, other.characters.left], self.characters.right
        if other.characters.right is right:
            characters = FactoredMatrix(sparse.vstack(lefts, "csr"), right)
        else:
            right = sparse.vstack([right, other.characters.right], "csr")
            characters = FactoredMatrix(sparse.block_diag(lefts, "csr"), right)
        return Features(
            np.vstack([self.dense, other.dense]),
            sparse.vstack([self.words, other.words], "csr"),
            characters,
            np.concatenate([self.cut, other.cut]),
            self.emphasis,
        )

    @cached_property
    def _words(self) -> sparse.sparray:
        # Stored by column, a large block gives the same products in half the time.
        return self.words.tocsc() if self.words.nnz > 1_000_000 else self.words

    @cached_property
    def by_column(self) -> "Features":
        """The same, in the form that repays its making after a few products."""
        left, right = self.characters.left.tocsc(), self.characters.right.tocsc()
        return replace(self, words=self._words.tocsc(), characters=FactoredMatrix(left, right))

    def times(self, weights: Floats) -> Floats:
        """X @ weights."""
        dense, words, characters = self._split(weights)
        left, right = self.characters.left, self.characters.right
        by_words = _begin_product(self._words, words)
        by_dense, by_characters = self.dense @ dense, left @ (right @ characters)
        return by_dense + by_words() + by_characters

    def transposed_times(self, values: Floats) -> Floats:
        """X.T @ values."""
        return np.vstack(self._transposed_parts(values))

    def add_transposed_times(self, values: Floats, weights: Floats) -> None:
        """weights += X.T @ values, without a copy of that size."""
        for part, change in zip(self._split(weights), self._transposed_parts(values), strict=True):
            part += change

    def _transposed_parts(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        left, right = self.characters.left, self.characters.right
        for_dense, for_ngrams = (np.ascontiguousarray(part * values) for part in self.emphasis)
        by_words = _begin_product(self._words.T, for_ngrams)
        by_dense, by_characters = self.dense.T @ for_dense, right.T @ (left.T @ for_ngrams)
        return by_dense, by_words(), by_characters

    def _split(self, weights: Floats) -> list[Floats]:
        return np.split(weights, np.cumsum([self.dense.shape[1], self.words.shape[1]]))

    def kernel(self, values: Floats) -> Floats:
        """X @ X.T @ values."""
        values, words = np.ascontiguousarray(values), self.by_column.words
        left, right = self.by_column.characters.left, self.by_column.characters.right
        # Block by block, so that the weights in between are never stacked.
        product = self.dense @ (self.emphasis[0] * (self.dense.T @ values))
        values = values if self.emphasis[1] == 1 else self.emphasis[1] * values
        product += words @ (words.T @ values)
        product += left @ (right @ (right.T @ (left.T @ values)))
        return product

    def matrix(self) -> sparse.csr_array:
        """X, multiplied out, with the 32-bit indices that scikit-learn needs."""
        blocks = [
            sparse.csr_array(self.dense),
            self.words,
            self.characters.left @ self.characters.right,
        ]
        whole = sparse.hstack(blocks, "csr", np.float32).sorted_indices()
        places = whole.indices.astype(np.int32), whole.indptr.astype(np.int32)
        return sparse.csr_array((whole.data, *places), whole.shape)

    def digest(self) -> str:
        blocks = (self.words, self.characters.left, self.characters.right)
        parts = [part for block in blocks for part in (block.data, block.indices, block.indptr)]
        return digest(self.dense, self.width, self.emphasis, *parts)

    def similarities(self) -> Floats:
        """X @ X.T."""
        by_embedding, by_ngrams = self.similarities_by_group()
        return self.emphasis[0] * by_embedding + self.emphasis[1] * by_ngrams

    def similarities_by_group(self) -> tuple[Floats, Floats]:
        terms = sparse.hstack([self.words, self.characters.left @ self.characters.right], "csr")
        # Multiplying the frequent terms' columns as dense ones is several times faster.
        is_frequent = np.bincount(terms.indices, minlength=terms.shape[1]) > len(self) / 25
        frequent, rare = terms[:, is_frequent].toarray(), terms[:, ~is_frequent]
        return self.dense @ self.dense.T, frequent @ frequent.T + (rare @ rare.T).toarray()


def _begin_product(block: sparse.sparray, values: Floats) -> Callable[[], Floats]:
    """A function that gives `block @ values`. A large one is computed meanwhile, on a thread."""
    if block.nnz * values.shape[1] < _WORTH_A_THREAD:
        return lambda: block @ values
    thread = ThreadPoolExecutor(1)
    product = thread.submit(block.__matmul__, values)
    thread.shutdown(wait=False)
    return product.result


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
