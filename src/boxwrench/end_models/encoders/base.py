"""What all encoders share. A text's vector depends on that text alone, and is computed once."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from boxwrench import progress
from boxwrench.end_models.encoders.settings import EncoderSettings
from boxwrench.end_models.language import looks_english
from boxwrench.errors import warn
from boxwrench.io.cache import Store, digest
from boxwrench.votes import Floats, Mask

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_TEXTS_A_SAVE = 512
# No token is this long on average, so tokenizing more than this many characters a token is waste.
_CHARACTERS_A_TOKEN = 100
_ENGLISH_BERT_VOCABULARIES = range(28_000, 31_000)


class Encoded(NamedTuple):
    vectors: Floats  # unit length
    cut: Mask  # the text was longer than the token limit


def warn_if_foreign(encoder: str, vocabulary_size: int, texts: Sequence[str]) -> None:
    if vocabulary_size in _ENGLISH_BERT_VOCABULARIES and not looks_english(texts):
        warn(
            f"The encoder {encoder} knows only English, and many of these texts seem not "
            f"to be English. Try --encoder {MULTILINGUAL_ENCODER}."
        )


class SentenceEncoder(ABC):
    name: str
    settings: EncoderSettings
    identity: str  # a hash of its files and settings, under any versions of the libraries
    format_1_identity: str  # the hash that models of format 1 hold
    libraries: tuple[str, ...]  # whose versions change a vector's last digits
    token_limit: int
    vocabulary_size: int

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.settings)

    @abstractmethod
    def compute(self, texts: Sequence[str]) -> Encoded:
        """Encode without the cache."""

    def encode(self, texts: Sequence[str]) -> Encoded:
        if not texts:
            return Encoded(self.compute([""]).vectors[:0], np.zeros(0, dtype=bool))
        warn_if_foreign(self.name, self.vocabulary_size, texts)
        store = Store("embeddings", self._cache_key())
        keys = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
        stored = store.get(keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in stored}
        if missing:
            stored |= self._compute_into(store, missing)
        table = np.frombuffer(b"".join(stored[key] for key in keys), dtype="<f4")
        table = table.reshape(len(keys), -1)
        return Encoded(np.ascontiguousarray(table[:, :-1]), table[:, -1] > 0)

    def _cache_key(self) -> str:
        return digest(self.identity, [version(library) for library in self.libraries])

    def _compute_into(self, store: Store, texts: dict[str, str]) -> dict[str, bytes]:
        keys = list(texts)
        computed: dict[str, bytes] = {}
        with progress.step("Encoding texts", len(keys)) as advance:
            for start in range(0, len(keys), _TEXTS_A_SAVE):
                some = keys[start : start + _TEXTS_A_SAVE]
                table = np.column_stack(self.compute([texts[key] for key in some])).astype("<f4")
                values = {key: row.tobytes() for key, row in zip(some, table, strict=True)}
                store.put(values)
                computed |= values
                advance(len(some))
        return computed

    def _shortened(self, text: str) -> str:
        return text[: self.token_limit * _CHARACTERS_A_TOKEN]
