"""What all encoders share. A text's vector depends on that text alone, and is computed once."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Sized
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from boxwrench import progress
from boxwrench.end_models.encoders.settings import EncoderSettings
from boxwrench.end_models.language import looks_english
from boxwrench.errors import warn
from boxwrench.io.cache import Store, digest, is_storing
from boxwrench.votes import Floats, Mask

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_TEXTS_A_SAVE = 512
# No token is this long on average, so tokenizing more than this many characters a token is waste.
_CHARACTERS_A_TOKEN = 100
_SPECIAL_TOKENS = 2  # that mark a text's ends
_ENGLISH_BERT_VOCABULARIES = range(28_000, 31_000)

_version = cache(version)  # reading one takes longer than encoding a text


class Encoded(NamedTuple):
    vectors: Floats  # unit length
    cut: Mask  # some of the text was not read


class _Rest(NamedTuple):
    pieces: list[str]
    weights: list[float]  # a full piece has 1
    cut: bool


def warn_if_foreign(
    encoder: str, vocabulary_size: int, texts: Sequence[str], tokenize: Callable[[str], Sized]
) -> None:
    if vocabulary_size in _ENGLISH_BERT_VOCABULARIES and not looks_english(texts, tokenize):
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

    @abstractmethod
    def token_starts(self, text: str) -> list[int]:
        """Where in the text each of its tokens begins, however many they are."""

    def encode(self, texts: Sequence[str], most_pieces: int = 1) -> Encoded:
        """A text beyond the token limit gets the mean of its pieces, weighted by their lengths."""
        if not texts:
            return Encoded(self.compute([""]).vectors[:0], np.zeros(0, dtype=bool))
        warn_if_foreign(self.name, self.vocabulary_size, texts, self.token_starts)
        vectors, cut = self._through_cache(texts)
        long = np.flatnonzero(cut).tolist() if most_pieces > 1 else []
        rests = [self._rest(texts[row], most_pieces - 1) for row in long]
        if pieces := [piece for rest in rests for piece in rest.pieces]:
            further = iter(self._through_cache(pieces).vectors)
            for row, rest in zip(long, rests, strict=True):
                total = sum((weight * next(further) for weight in rest.weights), vectors[row])
                vectors[row], cut[row] = total / np.linalg.norm(total), rest.cut
        return Encoded(vectors, cut)

    def _rest(self, text: str, most_pieces: int) -> _Rest:
        """What follows the first piece. Of too many, some are kept, evenly up to the last."""
        prompt = len(self.token_starts(self.settings.prompt or ""))
        room = max(self.token_limit - prompt - _SPECIAL_TOKENS, 1)
        short = self._shortened(text, most_pieces)
        starts = self.token_starts(short)
        edges = [*starts[::room], len(short)]
        last = len(edges) - 2
        kept = np.linspace(0, last, min(last, most_pieces) + 1).round().astype(int)[1:].tolist()
        return _Rest(
            [short[edges[piece] : edges[piece + 1]] for piece in kept],
            [min(len(starts) / room - piece, 1.0) for piece in kept],
            cut=last > most_pieces or len(short) < len(text),
        )

    def _through_cache(self, texts: Sequence[str]) -> Encoded:
        # A single text to predict is seldom in the cache, which is slow to open.
        if len(texts) == 1 and not is_storing():
            vectors, cut = self.compute(texts)
            return Encoded(vectors.astype(np.float32), cut)
        store = Store("embeddings", self._cache_key())
        keys = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
        stored = store.get(keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in stored}
        if missing:
            stored |= self._compute_into(store, missing)
        table = np.frombuffer(b"".join(stored[key] for key in keys), dtype="<f4")
        table = table.reshape(len(keys), -1)
        return Encoded(table[:, :-1].copy(), table[:, -1] > 0)

    def _cache_key(self) -> str:
        return digest(self.identity, [_version(library) for library in self.libraries])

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

    def _shortened(self, text: str, pieces: int = 1) -> str:
        return text[: pieces * self.token_limit * _CHARACTERS_A_TOKEN]
